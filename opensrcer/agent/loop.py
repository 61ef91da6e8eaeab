"""The agent: ask the model, run its calls, and repeat. All that it knows is in the log, so it can start anywhere."""

from collections.abc import Callable, Sequence
from typing import Literal, NamedTuple

from dispatches.journal import Journal
from opensrcer.agent import compaction
from opensrcer.agent.calls import FINISH, Calls
from opensrcer.agent.history import History, repeats
from opensrcer.agent.model import Model, Overflow
from opensrcer.agent.providers.protocol import Request, ToolSpec
from opensrcer.events.conversation import Prompt, Reply
from opensrcer.settings import Effort, Options
from opensrcer.tool import Tool

NUDGE_AT, STUCK_AT = 3, 5
NUDGE = (
    "You have done the same thing three times, with the same result. Doing it again won't change that. "
    "Say what the result tells you, and try something different."
)


class Stop(NamedTuple):
    kind: Literal["finished", "answered", "turn_limit", "stuck"]
    text: str


class Agent:
    def __init__(
        self,
        journal: Journal,
        model: Model,
        system: str,
        tools: Sequence[Tool],
        settings: Options,
        *,
        after_change: Callable[[], None] = lambda: None,
    ) -> None:
        self._journal = journal
        self._model = model
        self._system = model.masked(system)
        self._specs = [ToolSpec(tool.name, tool.description, tool.schema) for tool in tools]
        self._settings = settings
        self._calls = Calls(journal, model, tools, settings.approval, after_change)
        self._history = History()
        self._window = model.window
        self._turns = 0

    @property
    def history(self) -> History:
        self._history.catch_up(self._journal.events)
        return self._history

    def say(self, text: str) -> None:
        self._journal.append(Prompt(self._model.masked(text)))

    def run(self, max_turns: int | None = None, effort: Effort | None = None) -> Stop:
        """Go on from wherever the log stands. `max_turns` counts from now; the setting counts over the whole run."""
        limit = min(self._settings.max_turns, self._turns + max_turns if max_turns else self._settings.max_turns)
        while True:
            while self.history.pending:
                self._calls.advance(self.history)
            if stop := self._stop():
                return stop
            if self._turns >= limit:
                return Stop("turn_limit", f"The model used its {limit} turns. Resume to give it more.")
            turns = self.history.turns
            if self.history.results and repeats(turns[:-1]) < NUDGE_AT <= repeats(turns):
                self._journal.append(Prompt(NUDGE, nudge=True))
            self._take_turn(effort or self._settings.effort)
            self._turns += 1

    def compact(self) -> None:
        for result in self.history.abandoned():
            self._journal.append(result)
        if compaction.can_shrink(self._request()):
            self._journal.append(compaction.compact(self._model, self.history.messages, self._window))

    def _stop(self) -> Stop | None:
        history = self.history
        if history.reply is None:
            return None
        if not history.reply.calls and not history.reply.cut:
            return Stop("answered", history.reply.text)
        for call, result in zip(history.reply.calls, history.results, strict=True):
            if call.name == FINISH and not result.error:
                return Stop("finished", str(call.arguments.get("summary", "")))
        if repeats(history.turns) >= STUCK_AT:
            return Stop("stuck", f"The model did the same thing {STUCK_AT} times, with the same result.")
        return None

    def _request(self, effort: Effort | None = None) -> Request:
        history = self.history
        return Request(self._system, history.messages, "agent", self._specs, effort, history.edited)

    def _take_turn(self, effort: Effort | None) -> None:
        if change := compaction.shrink(self._model, self._request(), min(self._window, self._model.window)):
            self._journal.append(change)
        try:
            self._complete(self._request(effort))
        except Overflow:
            if not any(isinstance(message, Reply) for message in self.history.messages):
                raise
            self._window = min(self._window, compaction.likely_window(self._model, self._request()))
            self._journal.append(compaction.compact(self._model, self.history.messages, self._window))
            self._complete(self._request(effort))

    def _complete(self, request: Request) -> None:
        self._model.complete(request)
