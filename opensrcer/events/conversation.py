"""The conversation with the model. Its history is a fold over these events."""

from typing import Any, Literal

from msgspec import Struct

from dispatches.events import Event
from opensrcer.tool import Span


class Prompt(Event, tag="prompt"):
    """A user-role message, as the model was sent it."""

    text: str
    nudge: bool = False
    """The loop wrote it, to break a repetition."""

    shown = ("text",)


class Stream(Event, tag="stream"):
    """A small batch of text on its way to the screen. The `Reply` or `ToolResult` that follows holds the whole."""

    channel: Literal["text", "thinking", "output"]
    text: str

    shown = ("channel", "text")


class ToolCall(Struct):
    id: str
    name: str
    arguments: Any


class Reply(Event, tag="reply"):
    """One whole turn of the model."""

    text: str
    calls: list[ToolCall] = []
    thinking: str = ""
    call: str = ""
    """The reservation that paid for it."""
    native: Any = None
    """What the provider needs to be sent back, such as thinking signatures."""
    model: str = ""
    prefix: str = ""
    """A digest of the model, the system prompt and the tools of the request."""
    input_tokens: int = 0
    """The whole request, cached or not, as the provider counted it."""
    output_tokens: int = 0
    cut: bool = False
    """It reached the output limit, so its calls were dropped."""

    shown = ("calls", "text")


class ToolStarted(Event, tag="tool"):
    """Logged before the call runs, so that a later run never repeats it."""

    id: str
    name: str
    summary: str

    shown = ("name", "summary")

    def facts(self) -> dict[str, Any]:
        return {"step": f"{self.name} {self.summary}"[:120]}


class ToolResult(Event, tag="tool-result"):
    id: str
    name: str
    text: str
    error: bool = False
    spans: list[Span] = []
    """The lines that the model was shown."""

    shown = ("name", "error", "text")


class Plan(Event, tag="plan"):
    text: str

    shown = ("text",)


class Task(Struct):
    text: str
    done: bool = False


class Todo(Event, tag="todo"):
    """The model's whole to-do list."""

    tasks: list[Task]

    shown = ("tasks",)


class Remembered(Event, tag="memory"):
    """A note for later dispatches on the same repository and branch. One with no text removes the topic."""

    repo: str
    branch: str
    topic: str
    text: str

    shown = ("topic", "text")

    def facts(self) -> dict[str, Any]:
        return {"memory": [self.repo, self.branch]}


class Branches(Event, tag="branches"):
    """The model's own branches, after it changed them."""

    base: str
    current: str
    tips: dict[str, str]
    pack: bytes
    """The git objects that no earlier event holds."""

    shown = ("current",)


class Pruned(Event, tag="pruned"):
    """Long tool output has left the history, but for that in the last `kept` messages."""

    kept: int

    shown = ("kept",)


class Compacted(Event, tag="compacted"):
    """A summary has replaced the history, but for the task and the last `kept` messages."""

    summary: str
    kept: int = 0

    shown = ("kept", "summary")


class ApprovalAsked(Event, tag="approval-asked"):
    id: str
    name: str
    action: str
    """In full, what would be done."""

    shown = ("name", "action")


class ApprovalAnswered(Event, tag="approval-answered"):
    id: str
    allowed: bool

    shown = ("answer",)
    durable = True

    @property
    def answer(self) -> str:
        return "approved" if self.allowed else "denied"
