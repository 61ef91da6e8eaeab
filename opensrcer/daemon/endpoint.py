"""An endpoint is a typed function with a docstring. Its route, its checks and its OpenAPI entry all come from that."""

import inspect
from collections.abc import AsyncIterator, Callable
from dataclasses import dataclass, field
from functools import cached_property
from pathlib import Path
from typing import Any, NamedTuple, get_origin, get_type_hints

import msgspec
from sse_starlette import EventSourceResponse, ServerSentEvent
from starlette.concurrency import run_in_threadpool
from starlette.requests import Request
from starlette.responses import Response

from opensrcer.daemon.auth import Caller, Sessions, SignInNeeded
from opensrcer.daemon.desk import Desk
from opensrcer.daemon.sealed import SealedKeys
from opensrcer.errors import UsageError

_NO_STORE = {"Cache-Control": "no-store"}


class Site(NamedTuple):
    desk: Desk
    sessions: Sessions
    sealed: SealedKeys


@dataclass
class Call:
    """Every endpoint's first argument."""

    site: Site
    request: Request
    known: Caller | None
    cookies: Response = field(default_factory=Response)
    """Cookies that are set on this go out with the reply."""

    @property
    def caller(self) -> Caller:
        if self.known is None:
            raise SignInNeeded("Send the daemon's secret as a bearer token, or run `opensrcer open` to sign in.")
        return self.known

    @property
    def desk(self) -> Desk:
        return self.site.desk

    @property
    def owner(self) -> str:
        return self.caller.owner

    @property
    def keys(self) -> dict[str, str]:
        """Those in the browser's cookie."""
        return self.site.sealed.read(self.request, self.owner)

    def find(self, id: str) -> Path:
        """The log of a dispatch that the caller may see."""
        return self.desk.find(id, self.owner)


@dataclass
class Endpoint:
    """An argument named `body` is the JSON body; any other comes from the path or the query.

    A coroutine runs on the event loop, and a plain function in a thread. An async iterator is sent as SSE.
    """

    method: str
    path: str
    function: Callable[..., Any]
    status: int = 200
    public: bool = False

    @cached_property
    def hints(self) -> dict[str, Any]:
        return get_type_hints(self.function, include_extras=True)

    @cached_property
    def parameters(self) -> list[inspect.Parameter]:
        return [p for p in inspect.signature(self.function).parameters.values() if p.name not in ("call", "body")]

    @property
    def streams(self) -> bool:
        return get_origin(self.hints["return"]) is AsyncIterator

    async def respond(self, request: Request) -> Response:
        site: Site = request.app.state.site
        call = Call(site, request, site.sessions.caller(request))
        if not self.public:
            call.known = call.caller
        arguments = await self._arguments(request)
        if inspect.iscoroutinefunction(self.function):
            result = await self.function(call, **arguments)
        else:
            result = await run_in_threadpool(self.function, call, **arguments)
        if self.streams:
            return EventSourceResponse(_as_events(result), sep="\n")
        if not isinstance(result, Response):
            result = Response(msgspec.json.encode(result), self.status, media_type="application/json")
        result.headers.update(_NO_STORE)
        result.raw_headers += [header for header in call.cookies.raw_headers if header[0] == b"set-cookie"]
        response: Response = result
        return response

    async def _arguments(self, request: Request) -> dict[str, Any]:
        given, arguments = {**request.query_params, **request.path_params}, {}
        for parameter in self.parameters:
            name = parameter.name
            try:
                arguments[name] = msgspec.convert(given.get(name, parameter.default), self.hints[name], strict=False)
            except msgspec.ValidationError as error:
                raise UsageError(f"`{name}` doesn't fit: {error}." if name in given else f"Give `{name}`.") from error
        if "body" in self.hints:
            try:
                arguments["body"] = msgspec.json.decode(await request.body() or b"{}", type=self.hints["body"])
            except (msgspec.DecodeError, UnicodeDecodeError, RecursionError) as error:
                raise UsageError(f"The request's body doesn't fit: {error}.") from error
        return arguments


async def _as_events(messages: AsyncIterator[Any]) -> AsyncIterator[ServerSentEvent]:
    async for message in messages:
        data = msgspec.json.encode(message).decode()
        yield ServerSentEvent(data, id=message.id, event=message.__struct_config__.tag)


class Router(list[Endpoint]):
    def __call__(
        self, method: str, path: str, status: int = 200, *, public: bool = False
    ) -> Callable[[Callable[..., Any]], Callable[..., Any]]:
        def add(function: Callable[..., Any]) -> Callable[..., Any]:
            self.append(Endpoint(method, path, function, status, public))
            return function

        return add
