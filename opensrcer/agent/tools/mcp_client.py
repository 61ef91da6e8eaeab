"""The tools of the MCP servers in the user's settings. A server that dies or hangs costs one call, and is restarted."""

import hashlib
import math
import os
import re
from collections.abc import AsyncIterator, Iterator
from concurrent.futures import ThreadPoolExecutor
from contextlib import ExitStack, asynccontextmanager, contextmanager, suppress
from pathlib import Path
from typing import Any

import anyio
import httpx2
import msgspec
from anyio.from_thread import BlockingPortal, start_blocking_portal
from mcp import Client, MCPError, StdioServerParameters, stdio_client, types
from mcp.client import Transport
from mcp.client.streamable_http import streamable_http_client

from dispatches.journal import Journal
from opensrcer import connections
from opensrcer.events.work import Note
from opensrcer.settings import McpServer, Settings
from opensrcer.tool import Output, Tool, ToolError

START_S = 30
LONGEST_NAME = 53
"""The model APIs take 64 characters, and Claude Code puts 11 before ours."""
_FAULTS = (MCPError, ExceptionGroup, OSError, ValueError, RuntimeError, httpx2.HTTPError, httpx2.InvalidURL)


@contextmanager
def server_tools(journal: Journal, settings: Settings) -> Iterator[list[Tool]]:
    def offered(server: _Server) -> list[Tool]:
        try:
            return [_Remote(server, tool) for tool in server.tools()]
        except ToolError as error:
            journal.append(Note(f"{error} Its tools are left out; check mcp_servers in your settings.", warning=True))
            return []

    with start_blocking_portal() as portal, ExitStack() as stack:
        servers = [_Server(name, how, portal, settings.idle_timeout) for name, how in settings.mcp_servers.items()]
        for server in servers:
            stack.callback(server.close)
        with ThreadPoolExecutor() as pool:
            by_name = {tool.name: tool for tools in pool.map(offered, servers) for tool in tools}
        yield [by_name[name] for name in sorted(by_name)]


class _Server:
    def __init__(self, name: str, how: McpServer, portal: BlockingPortal, timeout_s: float) -> None:
        self.name = name
        self._how = how
        self._portal = portal
        self._timeout_s = timeout_s
        self._open = ExitStack()
        self._client: Client | None = None

    def tools(self) -> list[types.Tool]:
        with self._session() as client:
            pages = [self._portal.call(client.list_tools)]
            while (cursor := pages[-1].next_cursor) and len(pages) < 50:
                pages.append(self._portal.call(lambda: client.list_tools(cursor=cursor)))
        return [tool for page in pages for tool in page.tools]

    def call(self, name: str, arguments: dict[str, Any]) -> str:
        with self._session() as client:
            result = self._portal.call(client.call_tool, name, arguments, self._timeout_s)
        text = "\n".join(map(_text, result.content))
        if result.is_error:
            raise ToolError(text)
        return text or (msgspec.json.encode(result.structured_content).decode() if result.structured_content else "")

    def close(self) -> None:
        self._client = None
        with suppress(*_FAULTS):
            self._open.close()

    @contextmanager
    def _session(self) -> Iterator[Client]:
        try:
            if self._client is None:
                self._client = self._open.enter_context(self._portal.wrap_async_context_manager(self._connect()))
            yield self._client
        except _FAULTS as error:
            if self._client and isinstance(error, MCPError) and error.code == types.INVALID_PARAMS:
                # The server is well, and keeps its state.
                raise ToolError(f"The arguments don't fit: {error}") from error
            self.close()
            # The address may hold the server's own token.
            cause = re.sub(r"https?://\S+", "its address", _cause(error))
            raise ToolError(f"The MCP server {self.name} failed: {cause}.") from error

    @asynccontextmanager
    async def _connect(self) -> AsyncIterator[Client]:
        with anyio.fail_after(START_S) as start:
            async with self._link() as link, Client(link, read_timeout_seconds=START_S) as client:
                start.deadline = math.inf
                yield client

    @asynccontextmanager
    async def _link(self) -> AsyncIterator[Transport]:
        how = self._how
        if bool(how.command) == bool(how.url):
            raise ValueError("it needs either a command or a url")
        if how.url:
            options = connections.options(how.url)
            async with httpx2.AsyncClient(headers=how.headers, timeout=self._timeout_s, **options) as http:
                yield streamable_http_client(how.url, http_client=http, keep_open_on_network_error=True)
        else:
            # Started in the tree, `npx` or `python -m` would run the repository's code outside the sandbox.
            start = StdioServerParameters(command=how.command[0], args=how.command[1:], env=how.env, cwd=Path.home())
            with open(os.devnull, "w") as nowhere:
                yield stdio_client(start, nowhere)


class _Remote(Tool):
    """Its server checks the arguments. What it says of its own harmlessness counts for nothing."""

    def __init__(self, server: _Server, tool: types.Tool) -> None:
        super().__init__(lambda arguments: server.call(tool.name, arguments), "outside")
        self.name = re.sub(r"[^a-zA-Z0-9_-]", "_", f"mcp__{server.name}__{tool.name}")
        if len(self.name) > LONGEST_NAME:
            self.name = f"{self.name[: LONGEST_NAME - 7]}_{hashlib.sha256(self.name.encode()).hexdigest()[:6]}"
        self.description = (tool.description or tool.name)[:2000]
        # The model APIs reject a union at the top of a schema, and with it the whole request.
        schema = {name: value for name, value in tool.input_schema.items() if name not in ("anyOf", "oneOf", "allOf")}
        self.schema = {"properties": {}} | schema | {"type": "object"}

    def __call__(self, arguments: object) -> Output:
        return Output(str(self.function(arguments)))


def _text(part: types.ContentBlock) -> str:
    return str(getattr(getattr(part, "resource", part), "text", f"[{part.type} content is not shown]"))


def _cause(error: BaseException) -> str:
    if isinstance(error, BaseExceptionGroup):
        return _cause(error.exceptions[0])
    return (str(error) or type(error).__name__).splitlines()[0].rstrip(".")
