"""The proxy that is one command's only way out."""

import re
import select
import socket
import threading
from collections.abc import Callable, Iterable
from contextlib import closing, suppress
from http.client import HTTPException
from http.server import BaseHTTPRequestHandler

import httpx2

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.certificates import Authority
from opensrcer.sandbox.clients.found import without_login
from opensrcer.sandbox.gate import Gate, onward
from opensrcer.sandbox.upstream import TIMEOUT_S, Upstream

_HOP = re.compile(r"(?i)connection|keep-alive|proxy-.*|te|trailer|transfer-encoding|upgrade|host|set-cookie|expect")
# These would keep an index from being read whole, or make a GET into something else.
_NOT_FOR_INDEX = re.compile(r"(?i)if-.*|range|accept-encoding")
_OVERRIDE = re.compile(r"(?i)x-(http-)?method(-override)?")
_MOST_BYTES = 32 << 20
_MOST_CONNECTIONS = 256
_MOST_REDIRECTS = 5


class Proxy:
    def __init__(self, gate: Gate, upstream: Upstream, authority: Authority) -> None:
        self.gate = gate
        self.upstream = upstream
        self.authority = authority
        self.problems: dict[str, str] = {}
        """Why a host was not reached, by host. Clients seldom pass a proxy's words on."""
        self._open: set[socket.socket] = set()
        self._closed = False

    def listen(self, listener: socket.socket, origin: Origin | None = None) -> None:
        """Serve as a proxy or, given `origin`, in that server's place."""
        self.accept(listener, lambda client: self.enter(client, origin) if origin else _Exchange(client, self, None))

    def accept(self, listener: socket.socket, serve: Callable[[socket.socket], object]) -> None:
        def loop(_: socket.socket) -> None:
            while True:
                self._spawn(listener.accept()[0], serve)

        self._spawn(listener, loop)

    def close(self) -> None:
        self._closed = True
        for each in list(self._open):
            try:
                each.shutdown(socket.SHUT_RDWR)  # wakes its thread, which closes it
            except OSError:
                each.close()

    def enter(self, client: socket.socket, origin: Origin, server: socket.socket | None = None) -> None:
        """Take a connection that is meant for `origin`."""
        if registry := self.gate.registry_at(origin):
            if registry.scheme == "https":
                client = self.authority.context(registry).wrap_socket(client.dup(), server_side=True)
            with client:
                _Exchange(client, self, registry)
        else:
            with server or self.upstream.connect(origin) as server:
                _splice(client, server)

    def _spawn(self, connection: socket.socket, serve: Callable[[socket.socket], object]) -> None:
        def run() -> None:
            with connection, suppress(OSError, HTTPException, httpx2.HTTPError):
                if not self._closed and len(self._open) <= _MOST_CONNECTIONS:
                    serve(connection)
            self._open.discard(connection)

        self._open.add(connection)
        threading.Thread(target=run, daemon=True).start()


def _splice(one: socket.socket, other: socket.socket) -> None:
    ends = {one.fileno(): (one, other), other.fileno(): (other, one)}
    poll = select.poll()
    for number in ends:
        poll.register(number, select.POLLIN)
    while ready := poll.poll(TIMEOUT_S * 1000):
        for number, _ in ready:
            source, sink = ends[number]
            if not (data := source.recv(1 << 18)):
                return
            sink.sendall(data)


class _Exchange(BaseHTTPRequestHandler):
    """The requests on one connection. Inside a tunnel they all go to `origin`, whatever they say."""

    protocol_version = "HTTP/1.1"
    disable_nagle_algorithm = True

    def __init__(self, client: socket.socket, proxy: Proxy, origin: Origin | None) -> None:
        self.proxy = proxy
        self.gate = proxy.gate
        self.origin = origin
        super().__init__(client, ("", 0), None)  # type: ignore[arg-type]

    def log_message(self, format: str, *args: object) -> None:
        """Addresses may be signed, so none is logged."""

    def do_CONNECT(self) -> None:
        self.close_connection = True
        if not (origin := self._admit(f"https://{self.path}")):
            return
        try:
            server = None if self.gate.registry_at(origin) else self.proxy.upstream.connect(origin)
        except (OSError, ValueError) as error:
            self._fail(502, origin, f"could not be reached: {error}")
            return
        self.wfile.write(b"HTTP/1.1 200 Connection established\r\n\r\n")
        self.proxy.enter(self.connection, origin, server)

    def do_GET(self) -> None:
        length = self.headers.get("Content-Length", "0")
        if not length.isdecimal() or int(length) > _MOST_BYTES or "Transfer-Encoding" in self.headers:
            self.send_error(411)
        elif origin := self._admit(f"{self.origin}/" if self.origin else self.path):
            target = "/" + re.sub(r"^\w+://[^/]*", "", self.path).removeprefix("/")
            self._forward(origin, target, self.rfile.read(int(length)))

    do_HEAD = do_POST = do_GET

    def _admit(self, url: str) -> Origin | None:
        try:
            origin = Origin.of(url)
        except ValueError:
            self.send_error(400)
            return None
        if self.gate.allows(origin):
            return origin
        self._fail(403, origin, "is closed to this command. The setting install_hosts opens a host to installs")
        return None

    def _fail(self, status: int, origin: Origin, why: str) -> None:
        self.proxy.problems[origin.authority] = why
        self.send_error(status, explain=f"{origin.authority} {why}")

    def _forward(self, origin: Origin, target: str, body: bytes) -> None:
        path = target.partition("?")[0]
        index = self.command == "GET" and self.gate.is_index(origin, path)
        try:
            headers = self._request_headers(origin, path, index)
            reply = self.proxy.upstream.send(origin, self.command, target, headers, body)
            if self.command != "POST" and not index and self.gate.registry_at(origin):
                reply = self._follow(reply, origin, headers)
        except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
            # A complaint about a header would quote it.
            why = error if isinstance(error, httpx2.NetworkError | httpx2.ProxyError) else type(error).__name__
            self._fail(502, origin, f"could not be reached: {why}")
            return
        with closing(reply):
            headers = {name: value for name, value in reply.headers.items() if not _HOP.fullmatch(name)}
            if reply.has_redirect_location:
                headers["location"] = without_login(headers["location"])
            if reply.has_redirect_location and index:
                self.gate.follow_redirect(origin, path, headers["location"])
            if reply.status_code == 401:
                self.proxy.problems[origin.authority] = "wants credentials that your settings for it lack"
            if index and reply.status_code == 200:
                self._send_index(origin, headers, reply.read())
            else:
                self._send(reply.status_code, headers, reply.iter_raw())

    def _follow(self, reply: httpx2.Response, origin: Origin, headers: dict[str, str]) -> httpx2.Response:
        """Fetch a file from wherever its registry keeps it. That is often a general host, which stays closed."""
        for _ in range(_MOST_REDIRECTS):
            url = reply.request.url.join(reply.headers["location"]) if reply.has_redirect_location else None
            if url is None or not (target := onward(origin, str(url))):
                break
            reply.close()
            if target != origin:
                headers.pop("authorization", None)
            origin = target
            reply = self.proxy.upstream.send(origin, self.command, url.raw_path.decode(), headers, b"")
        return reply

    def _request_headers(self, origin: Origin, path: str, index: bool) -> dict[str, str]:
        """Credentials go with reading only, so that no install can publish in the user's name."""
        dropped = [_HOP, _OVERRIDE, *([_NOT_FOR_INDEX] if index else [])]
        headers = {
            name.lower(): value
            for name, value in self.headers.items()
            if not any(each.fullmatch(name) for each in dropped)
        }
        if self.command != "POST" and (login := self.gate.authorization(origin, path)):
            headers["authorization"] = login
        return headers | ({"accept-encoding": "gzip"} if index else {})

    def _send_index(self, origin: Origin, headers: dict[str, str], body: bytes) -> None:
        """It must not be cached: a later run learns the hosts that it names only by seeing it."""
        body = re.sub(rb"//[^/\s\"'<>@]+@(?=%s)" % re.escape(origin.host.encode()), b"//", body)
        self.gate.follow_index(origin, body)
        headers.pop("content-encoding", None)
        self._send(200, headers | {"content-length": str(len(body)), "cache-control": "no-cache"}, [body])

    def _send(self, status: int, headers: dict[str, str], body: Iterable[bytes]) -> None:
        chunked = "content-length" not in headers and self.command != "HEAD" and status not in (204, 304)
        self.send_response_only(status)
        for name, value in (headers | ({"transfer-encoding": "chunked"} if chunked else {})).items():
            self.send_header(name, value.encode().decode("latin-1"))
        self.end_headers()
        for data in filter(None, body):
            self.wfile.write(b"%x\r\n%s\r\n" % (len(data), data) if chunked else data)
        if chunked:
            self.wfile.write(b"0\r\n\r\n")
