"""`opensrcer mcp`: the agent's own tools, for any MCP client, over standard input and output."""

import argparse
import asyncio
from pathlib import Path

from opensrcer.code import files, server, symbols
from opensrcer.code.tools import reading_tools
from opensrcer.patch.tools import editing_tools


def run(args: argparse.Namespace) -> int:
    repo = files.own_checkout(Path(args.path))
    symbols.preload()
    asyncio.run(server.serve(reading_tools(repo) + (editing_tools(repo) if args.write else [])))
    return 0
