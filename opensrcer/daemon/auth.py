"""Who is calling: the holder of the secret, or a browser that has signed in.

Browsers send a loopback cookie to every port, so a session has two halves: a signed cookie, which no script can read,
and a token, which the page keeps in its own origin's storage and sends as a header. Neither is enough alone.
"""

import hashlib
import hmac
import secrets
import time
from collections.abc import Iterable
from typing import NamedTuple

from itsdangerous import BadData, URLSafeTimedSerializer
from starlette.requests import Request
from starlette.responses import Response

from opensrcer.errors import Refusal

OPERATOR = ""
"""The owner of all that is started with the secret, or from a link that the secret made."""
TOKEN_HEADER = "X-Session-Token"
LIFE_S = 30 * 24 * 3600
LINK_LIFE_S = 600


class SignInNeeded(Refusal):
    """HTTP 401."""


class Forbidden(Refusal):
    """HTTP 403."""


class Caller(NamedTuple):
    owner: str
    browser: bool


class Admission(NamedTuple):
    """What a one-time code is exchanged for."""

    owner: str
    path: str
    github_token: str = ""


class Cookie:
    """One of this daemon's cookies. Its name differs between homes, which share a host and so a cookie jar."""

    def __init__(self, secret: str, purpose: str) -> None:
        self.name = f"opensrcer-{purpose}-{hashlib.sha256(secret.encode()).hexdigest()[:8]}"

    def get(self, request: Request) -> str:
        return request.cookies.get(self.name, "")

    def set(self, request: Request, response: Response, value: str) -> None:
        """An empty value deletes it."""
        secure = request.headers.get("origin", "").startswith("https:")
        life = LIFE_S if value else 0
        response.set_cookie(self.name, value, life, path="/api", secure=secure, httponly=True, samesite="strict")


class Sessions:
    def __init__(self, secret: str, people: Iterable[str]) -> None:
        self._bearer = f"Bearer {secret}".encode()
        self._owners = {OPERATOR, *(person.lower() for person in people)}
        self._signer = URLSafeTimedSerializer(secret, signer_kwargs={"digest_method": hashlib.sha256})
        self._cookie = Cookie(secret, "session")
        self._codes: dict[str, tuple[float, Admission]] = {}

    def caller(self, request: Request) -> Caller | None:
        if hmac.compare_digest(request.headers.get("authorization", "").encode(), self._bearer):
            return Caller(OPERATOR, browser=False)
        try:
            owner = self._signer.loads(self._cookie.get(request), LIFE_S, salt="cookie")
            same = owner == self._signer.loads(request.headers.get(TOKEN_HEADER, ""), LIFE_S, salt="token")
        except BadData:
            return None
        return Caller(owner, browser=True) if same and owner in self._owners else None

    def admits(self, person: str) -> bool:
        return person != OPERATOR and person in self._owners

    def invite(self, admission: Admission) -> str:
        """The path of a link that signs one browser in. The code is a fragment, so a link preview can't use it up."""
        now, code = time.monotonic(), secrets.token_urlsafe(24)
        self._codes = {other: entry for other, entry in self._codes.items() if entry[0] > now}
        self._codes[code] = (now + LINK_LIFE_S, admission)
        return f"/sign-in#{code}"

    def redeem(self, code: str) -> Admission:
        expiry, admission = self._codes.pop(code, (0.0, None))
        if admission is None or expiry < time.monotonic():
            raise SignInNeeded("This link has been used, or has expired.")
        return admission

    def begin(self, request: Request, response: Response, owner: str) -> str:
        """Set the cookie, and return the token."""
        self._cookie.set(request, response, self._signer.dumps(owner, salt="cookie"))
        return self._signer.dumps(owner, salt="token")

    def end(self, request: Request, response: Response) -> None:
        self._cookie.set(request, response, "")
