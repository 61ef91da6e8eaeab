"""The only server that Claude Code is told of: the Messages API and our tools over MCP, on loopback, for one token.

It has no key and runs no tool. The worker's own thread takes each call from it, and gives it the answers.
"""

import hmac
import secrets
import threading
from collections.abc import Sequence
from contextlib import suppress
from dataclasses import dataclass, field
from http.server import BaseHTTPRequestHandler
from queue import Empty, SimpleQueue
from socketserver import ThreadingTCPServer

import msgspec

from opensrcer.agent.calls import LONGEST_RESULT
from opensrcer.agent.claude.bodies import SERVER, TOOL_PREFIX
from opensrcer.agent.providers.messages_api import Json
from opensrcer.agent.providers.protocol import ToolSpec
from opensrcer.events.conversation import ToolResult

Answer = tuple[int, str, bytes]
"""A status, a content type and a body."""
_JSON = "application/json"
_GREETING = {
    "protocolVersion": "2025-06-18",
    "capabilities": {"tools": {}},
    "serverInfo": {"name": SERVER, "version": "1"},
}
# Without this, Claude Code puts a long result in a file, which the model has no tool to read.
_WHOLE_RESULTS = {"anthropic/maxResultSizeChars": 2 * LONGEST_RESULT}


@dataclass
class Call:
    """A request for the model, whose connection stays open until it has an answer."""

    body: Json
    betas: str
    answer: SimpleQueue[Answer] = field(default_factory=SimpleQueue)


class Relay(ThreadingTCPServer):
    daemon_threads = True

    def __init__(self, tools: Sequence[ToolSpec], idle_s: float) -> None:
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_address[1]}"
        self.token = secrets.token_urlsafe()
        self.calls: SimpleQueue[Call | None] = SimpleQueue()
        """None says that no more will come."""
        self._tools, self._idle_s = tools, idle_s
        self._open: list[Call] = []
        self._held: tuple[Call, Answer] | None = None
        self._results: dict[str, ToolResult] = {}
        threading.Thread(target=self.serve_forever, args=(0.05,), daemon=True).start()

    def next_call(self) -> Call | None:
        with suppress(Empty):
            return self.calls.get(timeout=self._idle_s)
        return None

    def reject(self, call: Call, reason: str) -> Call | None:
        call.answer.put(_error(400, reason))
        return self.next_call()

    def hold(self, call: Call, events: list[Json]) -> None:
        stream = b"".join(b"event: %s\ndata: %s\n\n" % (e["type"].encode(), msgspec.json.encode(e)) for e in events)
        self._held = call, (200, "text/event-stream", stream)

    def hand_over(self, results: list[ToolResult]) -> Call | None:
        """Send the held reply, and offer its results. The next call counts only if they were all fetched."""
        if self._held is None:
            return None
        (call, answer), self._held = self._held, None
        self._results = {result.id: result for result in results}
        call.answer.put(answer)
        following = self.next_call()
        return None if self._results else following

    def close(self) -> None:
        self.shutdown()
        self.server_close()
        for call in list(self._open):
            call.answer.put(_error(400, "The run has ended."))

    def messages(self, body: Json, betas: str) -> Answer:
        offered = {tool.get("name") for tool in body.get("tools", [])}
        if not offered or not offered <= {TOOL_PREFIX + tool.name for tool in self._tools}:
            return _error(400, "Only calls that offer opensrcer's tools, and no others, are relayed.")
        call = Call(body, betas)
        self._open.append(call)
        self.calls.put(call)
        answer = call.answer.get()
        self._open.remove(call)
        return answer

    def mcp(self, message: Json) -> Answer:
        if "id" not in message:
            return 202, _JSON, b""
        result = self._result(message)
        outcome = {"result": result} if result else {"error": {"code": -32601, "message": "Not offered."}}
        return 200, _JSON, msgspec.json.encode({"jsonrpc": "2.0", "id": message["id"], **outcome})

    def _result(self, message: Json) -> Json | None:
        match message:
            case {"method": "initialize"}:
                return _GREETING
            case {"method": "tools/list"}:
                return {"tools": [_listed(tool) for tool in self._tools]}
            case {"method": "tools/call", "params": {"_meta": {"claudecode/toolUseId": str(id)}}}:
                if result := self._results.pop(id, None):
                    return {"content": [{"type": "text", "text": result.text}], "isError": result.error}
        return None


class _Handler(BaseHTTPRequestHandler):
    server: Relay
    disable_nagle_algorithm = True

    def do_GET(self) -> None:
        self._send(_error(405, "There is no stream to listen to."))

    def do_POST(self) -> None:
        self._send(self._answer())

    def _answer(self) -> Answer:
        if not hmac.compare_digest(self.headers.get("x-api-key", "").encode(), self.server.token.encode()):
            return _error(401, "That is not this run's token.")
        try:
            body = msgspec.json.decode(self.rfile.read(int(self.headers.get("content-length", 0))), type=Json)
        except ValueError as error:
            return _error(400, str(error))
        match self.path.partition("?")[0]:
            case "/v1/messages":
                return self.server.messages(body, self.headers.get("anthropic-beta", ""))
            case "/mcp":
                return self.server.mcp(body)
        return _error(404, "That is not relayed.")

    def _send(self, answer: Answer) -> None:
        status, kind, body = answer
        with suppress(ConnectionError):
            self.send_response_only(status)
            self.send_header("content-type", kind)
            self.send_header("content-length", str(len(body)))
            self.end_headers()
            self.wfile.write(body)


def _listed(tool: ToolSpec) -> Json:
    return {
        "name": tool.name,
        "description": tool.description,
        "inputSchema": tool.input_schema,
        "_meta": _WHOLE_RESULTS,
    }


def _error(status: int, text: str) -> Answer:
    error = {"type": "invalid_request_error", "message": text}
    return status, _JSON, msgspec.json.encode({"type": "error", "error": error})
