"""The way out of this machine: direct, or through the user's own proxy."""

import http.client
import socket
import ssl
import threading
from urllib.request import proxy_bypass_environment  # type: ignore[attr-defined]

import httpx2

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.clients.found import Found, login_of

TIMEOUT_S = 180


class Upstream:
    def __init__(self, found: Found, bundle: str) -> None:
        self._found = found
        self._bundle = bundle
        self._transports: dict[Origin, httpx2.HTTPTransport] = {}
        self._lock = threading.Lock()

    def connect(self, origin: Origin) -> socket.socket:
        if not (proxy := self._proxy(origin)):
            return socket.create_connection((origin.host, origin.port), TIMEOUT_S)
        if not proxy.startswith("http://"):
            raise OSError("installs can only go through an http:// proxy")
        via = Origin.of(proxy)
        connection = http.client.HTTPConnection(via.host, via.port, TIMEOUT_S)
        login = login_of(proxy)
        connection.set_tunnel(origin.host, origin.port, {"Proxy-Authorization": login} if login else {})
        connection.connect()
        assert connection.sock
        return connection.sock

    def send(self, origin: Origin, method: str, target: str, headers: dict[str, str], body: bytes) -> httpx2.Response:
        timeouts = {"timeout": httpx2.Timeout(TIMEOUT_S).as_dict()}
        request = httpx2.Request(method, f"{origin}{target}", headers=headers, content=body, extensions=timeouts)
        response = self._transport(origin).handle_request(request)
        response.request = request
        return response

    def close(self) -> None:
        for transport in self._transports.values():
            transport.close()

    def _transport(self, origin: Origin) -> httpx2.HTTPTransport:
        with self._lock:
            if origin not in self._transports:
                checked = origin.scheme == "https" and not {origin.host, origin.authority} & self._found.unverified
                verify = checked and ssl.create_default_context(cadata=self._bundle)
                self._transports[origin] = httpx2.HTTPTransport(verify=verify, proxy=self._proxy(origin) or None)
            return self._transports[origin]

    def _proxy(self, origin: Origin) -> str:
        exempt = {"no": self._variable("no_proxy")}
        if origin.loopback or proxy_bypass_environment(origin.authority, exempt):
            return ""
        proxy = self._variable(f"{origin.scheme}_proxy") or self._variable("all_proxy") or self._found.upstream
        return proxy if not proxy or "://" in proxy else f"http://{proxy}"

    def _variable(self, name: str) -> str:
        return self._found.environ.get(name) or self._found.environ.get(name.upper(), "")
