"""Sign-in through an OpenID Connect issuer: the authorization code flow, with state, nonce and PKCE."""

import httpx2
from authlib.common.errors import AuthlibBaseError
from authlib.integrations.starlette_client import OAuth
from starlette.applications import Starlette
from starlette.middleware import Middleware
from starlette.middleware.sessions import SessionMiddleware
from starlette.requests import Request
from starlette.responses import RedirectResponse, Response
from starlette.routing import Route

from opensrcer import connections
from opensrcer.daemon.auth import LINK_LIFE_S, Admission, Cookie, Sessions
from opensrcer.settings import Oidc

GITHUB_CLAIM = "https://opensrcer.dev/github_token"


class Issuer:
    def __init__(self, settings: Oidc, public_url: str, sessions: Sessions) -> None:
        self._public_url = public_url.rstrip("/")
        self._sessions = sessions
        self._client = OAuth().register(
            "issuer",
            client_id=settings.client_id,
            client_secret=settings.client_secret or None,
            server_metadata_url=f"{settings.issuer.rstrip('/')}/.well-known/openid-configuration",
            client_kwargs={
                "scope": "openid email",
                "code_challenge_method": "S256",
                "timeout": 15,
                **connections.options(settings.issuer),
            },
        )

    async def login(self, request: Request) -> Response:
        site = self._public_url or f"http://{request.url.netloc}"
        try:
            response: Response = await self._client.authorize_redirect(request, f"{site}/auth/callback")
        except (AuthlibBaseError, httpx2.HTTPError, ValueError):
            return _refused("unreachable")
        return response

    async def callback(self, request: Request) -> Response:
        try:
            claims = (await self._client.authorize_access_token(request)).get("userinfo") or {}
        except httpx2.HTTPError:
            return _refused("unreachable")
        except (AuthlibBaseError, ValueError):
            return _refused("failed")
        person = str(claims.get("email", "")).lower()
        if not self._sessions.admits(person):
            return _refused("unlisted")
        if claims.get("email_verified") is not True:
            return _refused("unverified")
        admission = Admission(person, "/", str(claims.get(GITHUB_CLAIM) or ""))
        return RedirectResponse(self._sessions.invite(admission), 303)


def _refused(why: str) -> Response:
    """The page has the words for each cause, so that no link can make it say anything else."""
    return RedirectResponse(f"/sign-in?refused={why}", 303)


def create_app(settings: Oidc, public_url: str, sessions: Sessions, secret: str) -> Starlette:
    issuer = Issuer(settings, public_url, sessions)
    attempt = Middleware(
        SessionMiddleware,
        secret_key=secret,
        session_cookie=Cookie(secret, "attempt").name,
        max_age=LINK_LIFE_S,
        path="/auth",
        https_only=public_url.startswith("https:"),
    )
    return Starlette(routes=[Route("/login", issuer.login), Route("/callback", issuer.callback)], middleware=[attempt])
