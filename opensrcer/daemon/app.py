"""The daemon's HTTP face: the API, and the dashboard's files, which hold no data."""

from importlib.resources import files
from pathlib import Path
from typing import Any

from starlette.applications import Starlette
from starlette.exceptions import HTTPException
from starlette.middleware import Middleware
from starlette.requests import Request
from starlette.responses import FileResponse, JSONResponse, Response
from starlette.routing import BaseRoute, Mount, Route
from starlette.staticfiles import StaticFiles

from opensrcer.daemon import account, contents, feeds, routes
from opensrcer.daemon.auth import Forbidden, Sessions, SignInNeeded
from opensrcer.daemon.desk import Desk
from opensrcer.daemon.endpoint import Call, Router, Site
from opensrcer.daemon.guard import Guard
from opensrcer.daemon.sealed import SealedKeys
from opensrcer.errors import NotFound, Refusal, UsageError

MOST_BODY_BYTES = 2_000_000
_PAGES = ("/", "/d/{id}", "/report", "/settings", "/sign-in")
_STATUSES = {UsageError: 400, SignInNeeded: 401, Forbidden: 403, NotFound: 404, Refusal: 409}

route = Router([*routes.route, *feeds.route, *contents.route, *account.route])


@route("GET", "/api/openapi.json")
def describe(call: Call) -> dict[str, Any]:
    """This document."""
    from opensrcer.daemon import openapi

    return openapi.document(route)


def create_app(desk: Desk, secret: str) -> Starlette:
    settings, web = desk.settings, Path(str(files("opensrcer.web")))
    sessions = Sessions(secret, settings.oidc.people if settings.oidc.issuer else ())

    async def page(request: Request) -> Response:
        return FileResponse(web / "index.html")

    table: list[BaseRoute] = [
        *(Route(endpoint.path, endpoint.respond, methods=[endpoint.method]) for endpoint in route),
        *(Route(path, page) for path in _PAGES),
        Mount("/static", StaticFiles(directory=web / "static")),
    ]
    if settings.oidc.issuer:
        from opensrcer.daemon import oidc

        table.append(Mount("/auth", oidc.create_app(settings.oidc, settings.public_url, sessions, secret)))
    app = Starlette(
        routes=table,
        middleware=[Middleware(Guard, settings.listen, settings.public_url)],
        exception_handlers=dict.fromkeys((Refusal, HTTPException, OSError), _problem),
        max_body_size=MOST_BODY_BYTES,
    )
    app.state.site = Site(desk, sessions, SealedKeys(secret))
    return app


async def _problem(request: Request, error: Exception) -> Response:
    if isinstance(error, HTTPException):
        return JSONResponse({"error": f"{error.detail}."}, error.status_code, error.headers)
    if isinstance(error, OSError):
        return JSONResponse({"error": f"The daemon can't use its files: {error.strerror or error}."}, 503)
    status = next(status for kind, status in _STATUSES.items() if isinstance(error, kind))
    return JSONResponse({"error": str(error)}, status, {"WWW-Authenticate": "Bearer"} if status == 401 else None)
