"""What of Claude Code's request may go on to the model, and how much more than ours it can cost."""

from collections import Counter
from typing import Any

import msgspec

from opensrcer.agent.providers.messages_api import Json
from opensrcer.agent.providers.protocol import Relayed, Request
from opensrcer.agent.reservation import FRAME

SERVER = "code"
TOOL_PREFIX = f"mcp__{SERVER}__"
# Others can raise the price: a faster tier, a region, a fallback model, or compaction on the server.
_FIELDS = ("model", "system", "tools", "messages", "thinking", "output_config", "temperature", "metadata")
_KEEP_THINKING = {"edits": [{"type": "clear_thinking_20251015", "keep": "all"}]}


def relayed(theirs: Json, betas: str, ours: Request) -> Relayed:
    body = {name: theirs[name] for name in _FIELDS if name in theirs}
    if theirs.get("context_management") == _KEEP_THINKING:
        body["context_management"] = _KEEP_THINKING
    blocks = _blocks(body.get("system", []))
    for message in body["messages"]:
        blocks += _blocks(message["content"])
    for block in (*body["tools"], *blocks):
        if "cache_control" in block:  # An hour in the cache costs more than is reserved.
            block["cache_control"] = {"type": "ephemeral"}
    return Relayed(body, betas, TOOL_PREFIX, _added_to_tools(body["tools"], ours) + _added(blocks, ours))


def _added_to_tools(tools: list[Json], ours: Request) -> int:
    sizes = {TOOL_PREFIX + tool.name: _size(tool) for tool in ours.tools}
    return sum(max(0, _size(tool) - sizes[tool["name"]]) for tool in tools)


def _added(blocks: list[Json], ours: Request) -> int:
    """A token for each byte of every block that is neither our text nor the model's own calls and thinking."""
    given = Counter(text.strip() for text in (ours.system, *(message.text for message in ours.messages)))
    added = 0
    for block in blocks:
        if block["type"] not in ("tool_use", "thinking", "redacted_thinking"):
            parts = _blocks(block.get("content", [])) if block["type"] == "tool_result" else [block]
            for part in parts:
                text = part.get("text", "").strip()
                given[text] -= 1
                added += 0 if text and given[text] >= 0 else FRAME + _size(part)
    return added


def _blocks(content: str | list[Json]) -> list[Json]:
    return [{"type": "text", "text": content}] if isinstance(content, str) else list(content)


def _size(value: Any) -> int:
    return len(msgspec.json.encode(value))
