"""A loopback server that stands in for a private registry, a file host or a company's proxy."""

import socket
import threading
from contextlib import suppress
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

from opensrcer.sandbox.address import Origin


class Server(ThreadingHTTPServer):
    """`pages` maps a path to its bytes, or to the address that it redirects to."""

    def __init__(self, host="127.0.0.1", login=None, authority=None):
        super().__init__((host, 0), _Handler)
        self.login, self.pages, self.seen = login, {}, []
        self.address = f"{host}:{self.server_port}"
        self.url = f"{'https' if authority else 'http'}://{self.address}"
        self.tunnel_to = None
        if authority:
            self.socket = authority.context(Origin.of(self.url)).wrap_socket(self.socket, server_side=True)
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()


class _Handler(BaseHTTPRequestHandler):
    protocol_version = "HTTP/1.1"

    def log_message(self, *_):
        pass

    def do_GET(self):
        login = self.headers["Authorization"]
        self.server.seen.append((self.command, self.path, login))
        page = self.server.pages.get(self.path)
        if self.server.login and login != self.server.login:
            self.reply(401, b"", {"WWW-Authenticate": 'Basic realm="registry"'})
        elif isinstance(page, str):
            self.reply(302, b"", {"Location": page})
        else:
            kind = {b"<": "text/html", b"{": "application/json"}.get((page or b"")[:1], "application/octet-stream")
            self.reply(
                404 if page is None else 200, page or b"", {"Content-Type": kind, "Set-Cookie": "session=canary"}
            )

    do_HEAD = do_POST = do_PUT = do_GET

    def do_CONNECT(self):
        """Whatever is asked for, the tunnel leads to `tunnel_to`."""
        self.server.seen.append((self.command, self.path, self.headers["Proxy-Authorization"]))
        self.close_connection = True
        with socket.create_connection(self.server.tunnel_to.server_address) as far:
            self.wfile.write(b"HTTP/1.1 200 OK\r\n\r\n")
            threading.Thread(target=_copy, args=[far, self.connection], daemon=True).start()
            _copy(self.connection, far)

    def reply(self, status, body, headers):
        self.send_response(status)
        for name, value in (headers | {"Content-Length": len(body)}).items():
            self.send_header(name, value)
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)


def _copy(source, sink):
    with suppress(OSError):
        while data := source.recv(65536):
            sink.sendall(data)
        sink.shutdown(socket.SHUT_WR)
