"""The conversation as the model is sent it: a fold over the log. Wherever the log stops, the result is valid."""

import hashlib
from collections.abc import Sequence

import msgspec
from msgspec.structs import replace

from dispatches.events import Event, Granted
from opensrcer.agent.providers.protocol import Message
from opensrcer.events import conversation as c

CUT = (
    "Your reply reached the output limit and was cut, so none of its tool calls ran. "
    "Go on in smaller steps: think less, and split a large edit into several."
)
PRUNED = "[Old output, removed to save room. Repeat the call if you need it.]"
SHORTEST_PRUNED = 500


class History:
    def __init__(self) -> None:
        self.messages: list[Message] = []
        self.edited = 0
        """How many of the messages were there when the history was last pruned or compacted."""
        self.reply: c.Reply | None = None
        """The last reply, if nothing has been said since. What follows describes its calls."""
        self.pending: list[c.ToolCall] = []
        self.results: list[c.ToolResult] = []
        self.started: set[str] = set()
        self.answers: dict[str, bool | None] = {}
        """By call: what a person answered, or None while they have not."""
        self.turns: list[bytes] = []
        """A digest of each turn's calls and results, in this run and since anyone last spoke."""
        self._prompts: list[str] = []
        self._notes: dict[str, str] = {}
        self._seen = 0

    def catch_up(self, events: Sequence[Event]) -> None:
        new = events[self._seen :]
        self._seen += len(new)
        for event in new:
            self._step(event)

    def _step(self, event: Event) -> None:
        match event:
            case c.Prompt():
                self._close_turn()
                self.messages.append(event)
                if not event.nudge:
                    self._prompts.append(event.text)
                    self.turns = []
            case c.Reply():
                self._open_turn(event)
            case c.ToolStarted():
                self.started.add(event.id)
            case c.ToolResult():
                self._add_result(event)
            case c.ApprovalAsked():
                self.answers[event.id] = None
            case c.ApprovalAnswered() if event.id in self.answers:
                self.answers[event.id] = event.allowed
            case c.Plan():
                self._notes["Your plan"] = event.text
            case c.Todo():
                self._notes["Your to-do list"] = checklist(event.tasks)
            case Granted():
                del self.turns[:-1]
            case c.Pruned():
                self._prune(event.kept)
            case c.Compacted():
                self._compact(event)

    def _open_turn(self, reply: c.Reply) -> None:
        self._close_turn()
        self.messages.append(reply)
        self.reply, self.pending = reply, list(reply.calls)
        if reply.cut:
            self.messages.append(c.Prompt(CUT, nudge=True, at=reply.at))
            self.turns.append(b"cut")

    def abandoned(self) -> list[c.ToolResult]:
        """The results of the pending calls, if the conversation goes on without them."""
        return [c.ToolResult(it.id, it.name, interrupted(it.id in self.started), error=True) for it in self.pending]

    def _close_turn(self) -> None:
        for result in self.abandoned():
            self._add_result(result)
        self.reply, self.results, self.started, self.answers = None, [], set(), {}

    def _add_result(self, result: c.ToolResult) -> None:
        call = next((call for call in self.pending if call.id == result.id), None)
        if call is None or self.reply is None:
            return
        self.pending.remove(call)
        self.results.append(result)
        self.messages.append(result)
        if not self.pending:
            turn = [[(call.name, call.arguments) for call in self.reply.calls], [r.text for r in self.results]]
            self.turns.append(hashlib.sha256(msgspec.json.encode(turn, order="sorted")).digest())

    def _prune(self, kept: int) -> None:
        old = prunable(self.messages, kept)
        for index in old:
            self.messages[index] = replace(self.messages[index], text=PRUNED)
        # What the provider last counted is still a bound, once the placeholders are added to it.
        for index, message in enumerate(self.messages):
            if isinstance(message, c.Reply) and message.input_tokens:
                self.messages[index] = replace(message, input_tokens=message.input_tokens + len(old) * len(PRUNED))
        self.edited = len(self.messages)

    def _compact(self, event: c.Compacted) -> None:
        tail = self.messages[len(self.messages) - event.kept :]
        parts = {"A summary of the conversation so far, which has been shortened": event.summary, **self._notes}
        if len(self._prompts) > 1 and not any(message.text == self._prompts[-1] for message in tail):
            parts["The latest message to you"] = self._prompts[-1]
        opening = "\n\n".join([*self._prompts[:1], *(f"## {title}\n{text}" for title, text in parts.items())])
        uncounted = (replace(m, input_tokens=0) if isinstance(m, c.Reply) else m for m in tail)
        self.messages = [c.Prompt(opening, at=event.at), *uncounted]
        self.edited = len(self.messages)


def repeats(turns: list[bytes]) -> int:
    """How often in a row the last one, two or three turns have come with the same results."""
    return max(_cycles(turns, period) for period in (1, 2, 3))


def _cycles(turns: list[bytes], period: int) -> int:
    count, end = 1, len(turns) - period
    while end >= period and turns[end - period : end] == turns[-period:]:
        count, end = count + 1, end - period
    return count


def prunable(messages: Sequence[Message], kept: int) -> list[int]:
    old = enumerate(messages[: max(0, len(messages) - kept)])
    return [index for index, m in old if isinstance(m, c.ToolResult) and len(m.text) >= SHORTEST_PRUNED]


def interrupted(started: bool) -> str:
    if started:
        return "The run was interrupted during this call, and it was not repeated. Check what it did before you retry."
    return "This call did not run, because the turn was interrupted."


def checklist(tasks: Sequence[c.Task]) -> str:
    return "\n".join(f"[{'x' if task.done else ' '}] {task.text}" for task in tasks)
