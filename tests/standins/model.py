"""A model service on loopback. It speaks the Messages API and chat completions, rejects what they reject, and bills.

with ModelServer([call("read_file", path="a.py"), call("finish", summary="Done")]) as model:
    ...  # --base-url model.url, with KEY as the key
    assert model.bill <= budget
"""

import socket
import threading
import time
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import msgspec

from tests.standins.model_chat import Chat
from tests.standins.model_core import Fault, Rejected, Request, Say, call, endless
from tests.standins.model_messages import Messages

__all__ = ["KEY", "PRICES", "Fault", "ModelServer", "Request", "Say", "call", "endless"]

KEY = "dummy-model-key-0123456789"
DIALECTS = {"/v1/messages": Messages, "/v1/chat/completions": Chat}
# Dollars for a million tokens: input, cache read, cache write, output.
PRICES = {
    "claude-sonnet-5-6": (2, 0.1, 2.5, 10),
    "claude-opus-5-6": (4, 0.2, 5, 20),
    "claude-haiku-5-5": (0.1, 0.01, 0.125, 0.5),
    "claude-haiku-4-5": (1, 0.1, 1.25, 5),
    "gpt-5": (1.25, 0.125, 1.25, 10),
    "gemini-2.5-pro": (1.5, 0.15, 1.5, 7.5),
    "local": (0, 0, 0, 0),
}
STREAM_ERRORS = {"stream_error": (529, "Overloaded"), "stream_invalid": (400, "Output blocked by content filtering")}


class ModelServer:
    """`script` answers requests that offer tools, and `ask` those that don't.

    Each is a reply (a `Say`, a `Fault` or text), a function from the `Request` to one, or a list of those, which is
    indexed by the assistant turns in the request and so survives a resume. `faults` are by request number, from 0.
    """

    def __init__(self, script=(), *, ask="OK", faults=None, key=KEY, window=1_000_000, bytes_per_token=4, prices=None):
        self.script, self.ask, self.faults, self.key = script, ask, dict(faults or {}), key
        self.window, self.bytes_per_token, self.prices = window, bytes_per_token, PRICES | (prices or {})
        self.requests: list[Request] = []
        self.cache = {}
        self.lock = threading.Lock()
        self.closing = threading.Event()
        self._http = _Server(("127.0.0.1", 0), _Handler)
        self._http.model = self
        self.url = f"http://127.0.0.1:{self._http.server_port}"
        threading.Thread(target=self._http.serve_forever, args=(0.02,), daemon=True).start()

    def __enter__(self):
        return self

    def __exit__(self, *_):
        self.close()

    def close(self):
        self.closing.set()
        self._http.shutdown()
        self._http.server_close()

    @property
    def bill(self):
        return round(sum(request.usd for request in self.requests), 9)

    @property
    def rejected(self):
        """Why requests were turned away, scripted faults aside."""
        return [request.rejection for request in self.requests if request.rejection]

    def reply_to(self, request):
        reply = self.script if request.tools else self.ask
        if isinstance(reply, list | tuple):
            reply = reply[request.turn] if request.turn < len(reply) else "The script has ended."
        if callable(reply):
            reply = reply(request)
        return Say(reply) if isinstance(reply, str) else reply


class _Server(ThreadingHTTPServer):
    request_queue_size = 128


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True
    wbufsize = 1 << 16

    def log_message(self, *_):
        pass

    def handle(self):
        with suppress(ConnectionError):
            super().handle()

    def finish(self):
        with suppress(ConnectionError):
            super().finish()

    def do_POST(self):
        model, arrived, length = self.server.model, time.monotonic(), int(self.headers.get("content-length", 0))
        raw = self.rfile.read(length)
        dialect = DIALECTS.get(self.path.partition("?")[0])
        if dialect is None or len(raw) < length:
            return self._json(404, {"type": "error", "error": {"type": "not_found_error", "message": "Not found"}})
        with model.lock:
            request = Request(len(model.requests), arrived, {k.lower(): v for k, v in self.headers.items()}, raw)
            model.requests.append(request)
        exchange = dialect(model, request)
        try:
            exchange.accept()
        except Rejected as error:
            request.rejection = error.message
            self._json(error.status, exchange.error(error.status, error.message))
        else:
            self._answer(exchange, model.faults.get(request.number))
        request.done = time.monotonic()
        return None

    def _answer(self, exchange, fault):
        model, request = exchange.server, exchange.request
        if fault is None or not fault.status:
            say = model.reply_to(request)
            if isinstance(say, Fault):
                fault, say = say, Say("A reply that is never finished.")
        if fault and fault.status:
            headers = {} if fault.retry_after is None else {"retry-after": fault.retry_after}
            return self._json(*exchange.fault(fault), headers)
        kind = fault.kind if fault else ""
        exchange.charge(Say(stop="refusal") if kind == "refusal" else say)
        model.closing.wait(say.delay)
        if not request.body.get("stream"):
            return self._json(200, exchange.whole())
        return self._stream(exchange, kind, say.pace)

    def _stream(self, exchange, kind, pace):
        events, closing = list(exchange.events()), exchange.server.closing
        if kind in ("cut", "dropped", "silent", *STREAM_ERRORS):
            events = events[: exchange.BEFORE_THE_END]
        if kind in STREAM_ERRORS:
            events.append(exchange.event(exchange.error(*STREAM_ERRORS[kind])))
        self._head(200, {"content-type": "text/event-stream", "transfer-encoding": "chunked"})
        for event in events if pace else [b"".join(events)]:
            self.wfile.write(b"%x\r\n%s\r\n" % (len(event), event))
            if pace or kind:
                self.wfile.flush()
                closing.wait(pace)
        if kind == "silent":
            closing.wait()
        if kind in ("silent", "dropped"):
            self.close_connection = True
            with suppress(OSError):
                self.connection.shutdown(socket.SHUT_RDWR)
        else:
            self.wfile.write(b"0\r\n\r\n")

    def _json(self, status, value, headers=None):
        body = msgspec.json.encode(value)
        self._head(status, {"content-type": "application/json", "content-length": len(body)} | (headers or {}))
        self.wfile.write(body)

    def _head(self, status, headers):
        self.send_response_only(status)
        for name, value in headers.items():
            self.send_header(name, str(value))
        self.end_headers()
