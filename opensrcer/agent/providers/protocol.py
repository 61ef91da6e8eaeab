"""What every provider does: one streamed attempt at one reply. Money and retries are not its business."""

import hashlib
import re
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field
from typing import Any, Literal, Protocol

import msgspec

from dispatches.events import Tokens
from opensrcer.events.conversation import Prompt, Reply, ToolCall, ToolResult
from opensrcer.settings import Effort

Message = Prompt | Reply | ToolResult
OnText = Callable[[Literal["text", "thinking"], str], None]
FailureKind = Literal["busy", "unreachable", "broken", "adjusted", "overflow", "refused", "credit", "key", "invalid"]
NO_TEXT = "(nothing)"
"""Stands in for an empty message, which the APIs reject."""


class ToolSpec(msgspec.Struct):
    name: str
    description: str
    input_schema: dict[str, Any]


@dataclass(frozen=True)
class Relayed:
    """A request as another client of the Messages API composed it. It is sent in place of ours, to its model alone."""

    body: dict[str, Any]
    betas: str
    tool_prefix: str
    added: int
    """A bound on the tokens that it holds beyond ours."""
    events: list[dict[str, Any]] = field(default_factory=list)
    """The stream of the last attempt."""


@dataclass(frozen=True)
class Request:
    system: str
    messages: Sequence[Message]
    purpose: str
    tools: Sequence[ToolSpec] = ()
    effort: Effort | None = None
    edited: int = 0
    """How many of the first messages date from before the history was last pruned or compacted."""
    rates: tuple[float, float] = (0, 0)
    """The prices of a million tokens in and out on which the reservation rests."""
    relayed: Relayed | None = None

    def prefix(self, model: str) -> str:
        return hashlib.sha256(msgspec.json.encode([model, self.system, self.tools])).hexdigest()[:12]


@dataclass
class Usage:
    """What the provider has reported so far. It is filled in during the stream, so it outlasts a failure."""

    tokens: Tokens | None = None
    final: bool = False
    """Whether `tokens` holds the whole bill. An attempt that was turned away is final at zero."""
    usd: float = 0
    """The price, where the provider names one."""

    def waive(self) -> None:
        self.tokens, self.final = Tokens(), True


class Failure(Exception):
    """An attempt that gave no reply. `adjusted` means that the provider has given up an option that was rejected."""

    def __init__(self, kind: FailureKind, detail: str, retry_after: float | None = None) -> None:
        super().__init__(" ".join(detail.split())[:300].rstrip("."))
        self.kind: FailureKind = kind
        self.retry_after = retry_after


class Provider(Protocol):
    """Its class, which may be an `opensrcer.providers` entry point, takes a `Route`, a key and the idle timeout."""

    def send(self, request: Request, max_tokens: int, usage: Usage, on_text: OnText) -> Reply:
        """Make exactly one attempt, of at most `max_tokens`. Raise `Failure` unless the reply came whole."""


def tool_call(id: str, name: str, arguments: str) -> ToolCall:
    """A call that can be sent back in the history, however garbled. The model is told what doesn't fit."""
    name = re.sub(r"[^a-zA-Z0-9_-]", "_", name)[:64] or "_"
    try:
        return ToolCall(id, name, msgspec.json.decode(arguments or "{}"))
    except (msgspec.DecodeError, RecursionError):
        return ToolCall(id, name, arguments)
