"""What every request passes first: the Host and Origin checks. Every reply gets the security headers."""

from ipaddress import ip_address
from urllib.parse import urlsplit

from starlette.datastructures import Headers, MutableHeaders
from starlette.responses import JSONResponse
from starlette.types import ASGIApp, Message, Receive, Scope, Send

_POLICY = (
    "default-src 'none'; script-src 'self'; style-src 'self'; img-src 'self'; connect-src 'self'; "
    "base-uri 'none'; form-action 'none'; frame-ancestors 'none'"
)
_HEADERS = [
    (b"content-security-policy", _POLICY.encode()),
    (b"cross-origin-opener-policy", b"same-origin"),
    (b"cross-origin-resource-policy", b"same-origin"),
    (b"referrer-policy", b"same-origin"),
    (b"x-content-type-options", b"nosniff"),
]


class Guard:
    """Any port is allowed, since SSH may forward one, but a page may call only the origin that it came from."""

    def __init__(self, app: ASGIApp, listen: str, public_url: str) -> None:
        self._app = app
        public = urlsplit(public_url.lower())
        self._names = {"localhost", "127.0.0.1", "::1", listen.lower(), public.hostname} - {None}
        self._any_address = listen in ("0.0.0.0", "::")
        self._public_origin = f"{public.scheme}://{public.netloc}" if public_url else None

    async def __call__(self, scope: Scope, receive: Receive, send: Send) -> None:
        async def send_with_headers(message: Message) -> None:
            if message["type"] == "http.response.start":
                message["headers"] = [*message["headers"], *_HEADERS]
                MutableHeaders(scope=message).setdefault("cache-control", "no-cache")
            await send(message)

        app = self._app
        if scope["type"] == "http" and (fault := self._fault(Headers(scope=scope))):
            app = JSONResponse({"error": fault}, 403)
        await app(scope, receive, send_with_headers)

    def _fault(self, headers: Headers) -> str | None:
        host = headers.get("host", "").lower()
        if not self._is_ours(host):
            return "This daemon doesn't answer to that host name. To use the name, set `public_url`."
        if "origin" in headers and headers["origin"].lower() not in (f"http://{host}", self._public_origin):
            return "This daemon doesn't answer pages from another origin. If the page is its own, set `public_url`."
        return None

    def _is_ours(self, host: str) -> bool:
        """DNS rebinding needs a name, so a daemon that listens on every address may answer to any number."""
        try:
            name = urlsplit(f"//{host}").hostname or ""
            return name in self._names or (self._any_address and ip_address(name) is not None)
        except ValueError:
            return False
