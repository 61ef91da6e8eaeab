"""Offering tools over the Model Context Protocol."""

import asyncio
from collections.abc import Sequence
from importlib.metadata import version

from mcp import types
from mcp.server import Server
from mcp.server.stdio import stdio_server

from opensrcer.code.excerpts import printable
from opensrcer.errors import Refusal
from opensrcer.tool import Tool, ToolError


class _Handlers:
    def __init__(self, tools: Sequence[Tool]) -> None:
        self._tools = {tool.name: tool for tool in tools}

    async def list_tools(self, _context: object, _params: object) -> types.ListToolsResult:
        return types.ListToolsResult(tools=[_described(tool) for tool in self._tools.values()])

    async def call_tool(self, _context: object, params: types.CallToolRequestParams) -> types.CallToolResult:
        tool = self._tools.get(params.name)
        if tool is None:
            return _result(f"There is no tool {params.name}. The tools are {', '.join(self._tools)}.", failed=True)
        try:
            # A write runs on the event loop, so that two never overlap.
            arguments = params.arguments or {}
            output = await asyncio.to_thread(tool, arguments) if tool.effect == "read" else tool(arguments)
        except (ToolError, Refusal) as error:
            return _result(str(error), failed=True)
        return _result(output.text)


def _described(tool: Tool) -> types.Tool:
    hints = types.ToolAnnotations(read_only_hint=tool.effect == "read", open_world_hint=False)
    return types.Tool(name=tool.name, description=tool.description, input_schema=tool.schema, annotations=hints)


def _result(text: str, *, failed: bool = False) -> types.CallToolResult:
    return types.CallToolResult(content=[types.TextContent(text=printable(text))], is_error=failed)


async def serve(tools: Sequence[Tool]) -> None:
    """Until the client closes standard input."""
    handlers = _Handlers(tools)
    server = Server(
        "opensrcer", version=version("opensrcer"), on_list_tools=handlers.list_tools, on_call_tool=handlers.call_tool
    )
    async with stdio_server() as (incoming, outgoing):
        await server.run(incoming, outgoing, server.create_initialization_options())
