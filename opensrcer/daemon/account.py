"""Signing in and out, and the keys that a browser holds."""

from typing import Annotated

from msgspec import Meta, Struct

from opensrcer.daemon.auth import OPERATOR, Admission, Forbidden
from opensrcer.daemon.endpoint import Call, Router
from opensrcer.environment import GITHUB_KEY, MODEL_KEYS
from opensrcer.errors import UsageError
from opensrcer.settings import Effort

route = Router()
_KEY_NAMES = (*MODEL_KEYS, GITHUB_KEY)


class LinkRequest(Struct, forbid_unknown_fields=True):
    path: Annotated[str, Meta(pattern=r"^/([\w-][\w/-]*)?$")] = "/"
    """The page to land on, such as `/d/ID`."""


class Link(Struct):
    url: str


class Code(Struct, forbid_unknown_fields=True):
    code: str


class Session(Struct):
    token: str
    path: str


class Account(Struct):
    person: str
    """The address that signed in. It is empty for the operator."""
    keys: dict[str, bool]
    """Which keys this browser holds. Their values are never sent back."""
    budget_usd: float
    model: str
    effort: Effort | None
    daily_cap_usd: float


class Welcome(Struct):
    account: Account | None
    oidc: bool
    """Whether `/auth/login` signs people in."""


class Keys(Struct, forbid_unknown_fields=True):
    keys: dict[str, str]
    """By name. An empty value forgets the key, and one that is left out is kept."""


@route("POST", "/api/links")
async def make_link(call: Call, body: LinkRequest) -> Link:
    """A link that signs one browser in as the operator, within ten minutes. It takes the secret."""
    if call.caller.browser:
        raise Forbidden("Only `opensrcer open` makes sign-in links.")
    site = call.desk.settings.public_url.rstrip("/") or f"http://{call.request.url.netloc}"
    return Link(site + call.site.sessions.invite(Admission(OPERATOR, body.path)))


@route("GET", "/api/session", public=True)
async def welcome(call: Call) -> Welcome:
    """Who is signed in, if anyone, and their defaults."""
    account = call.known and _account(call, call.keys)
    return Welcome(account, bool(call.desk.settings.oidc.issuer))


@route("POST", "/api/session", public=True)
async def sign_in(call: Call, body: Code) -> Session:
    """Exchange a link's code for the two halves of a session: a cookie and a token."""
    admission = call.site.sessions.redeem(body.code)
    if admission.github_token:
        _store(call, admission.owner, {GITHUB_KEY: admission.github_token})
    return Session(call.site.sessions.begin(call.request, call.cookies, admission.owner), admission.path)


@route("DELETE", "/api/session")
async def sign_out(call: Call) -> None:
    """Delete this browser's session cookie and its keys."""
    call.site.sessions.end(call.request, call.cookies)
    call.site.sealed.write(call.request, call.cookies, call.owner, {})


@route("PUT", "/api/keys")
async def save_keys(call: Call, body: Keys) -> Account:
    """Seal keys in this browser's cookie."""
    keys = {name: value.strip() for name, value in body.keys.items()}
    for name, value in keys.items():
        if name not in _KEY_NAMES:
            raise UsageError(f"A key's name is one of {', '.join(_KEY_NAMES)}.")
        if not all("!" <= character <= "~" for character in value):
            raise UsageError(f"{name} has a space or an unusual character in it. Paste the key alone.")
    return _account(call, _store(call, call.owner, keys))


def _store(call: Call, owner: str, changes: dict[str, str]) -> dict[str, str]:
    merged = call.site.sealed.read(call.request, owner) | changes
    keys = {name: value for name, value in merged.items() if value}
    call.site.sealed.write(call.request, call.cookies, owner, keys)
    return keys


def _account(call: Call, keys: dict[str, str]) -> Account:
    settings = call.desk.settings
    held = {name: name in keys for name in _KEY_NAMES}
    return Account(call.owner, held, settings.budget, settings.model, settings.effort, settings.daily_cap)
