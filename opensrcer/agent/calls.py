"""Giving each of a reply's tool calls exactly one result."""

import re
from collections.abc import Callable, Sequence
from concurrent.futures import ThreadPoolExecutor
from itertools import takewhile

import msgspec

from dispatches.journal import Journal
from opensrcer.agent.approvals import Waiting, effect_of, ruling
from opensrcer.agent.compaction import clipped
from opensrcer.agent.history import History, interrupted
from opensrcer.agent.model import Model
from opensrcer.errors import Refusal
from opensrcer.events.conversation import ApprovalAsked, ToolCall, ToolResult, ToolStarted
from opensrcer.settings import Policy
from opensrcer.tool import Effect, Output, Tool, ToolError

FINISH = "finish"
HARMLESS = ("read", "github", "fetch")
LONGEST_RESULT = 60_000
PARALLEL = 8
_FAILURES = (ToolError, Refusal, OSError, ValueError)
_DIFF_PATH = re.compile(r"^(?:--- a|\+\+\+ b)/([^\t\n]+)", re.M)


class Calls:
    def __init__(
        self, journal: Journal, model: Model, tools: Sequence[Tool], policy: Policy, after_change: Callable[[], None]
    ) -> None:
        self._journal = journal
        self._model = model
        self._tools = {tool.name: tool for tool in tools}
        self._policy: Policy = policy
        self._after_change = after_change

    def advance(self, history: History) -> None:
        """Settle the first pending call, or all the reads that stand first."""
        batch = list(takewhile(self._is_plain_read, history.pending))
        if len(batch) < 2:
            self._journal.append(self._result(history.pending[0], history))
            return
        with ThreadPoolExecutor(PARALLEL) as pool:
            for result in pool.map(lambda call: self._result(call, history), batch):
                self._journal.append(result)

    def _is_plain_read(self, call: ToolCall) -> bool:
        try:
            return call.name != FINISH and effect_of(self._tool(call), call.arguments) in HARMLESS
        except _FAILURES:
            return False

    def _tool(self, call: ToolCall) -> Tool:
        if call.name not in self._tools:
            raise ToolError(f"There is no tool named {call.name}. The tools are: {', '.join(self._tools)}.")
        if not isinstance(call.arguments, dict):
            raise ToolError(f"The arguments of {call.name} were not a JSON object. Send the call again.")
        return self._tools[call.name]

    def _result(self, call: ToolCall, history: History) -> ToolResult:
        try:
            output, error = self._run(call, history), False
        except _FAILURES as failure:
            output, error = Output(str(failure)), True
        whole = self._model.masked(output.text) or "(no output)"
        text = clipped(whole, min(LONGEST_RESULT, self._model.window), " Ask for a smaller part.")
        return ToolResult(call.id, call.name, text, error, output.shown if text == whole else [])

    def _run(self, call: ToolCall, history: History) -> Output:
        tool = self._tool(call)
        effect = effect_of(tool, call.arguments)
        if call.id in history.started and effect not in HARMLESS:
            raise ToolError(interrupted(started=True))
        if call.name == FINISH and any(result.error for result in history.results):
            raise ToolError("An earlier call of this reply failed. Deal with that, then call finish again.")
        self._approve(call, effect, history)
        self._journal.append(ToolStarted(call.id, call.name, _summary(call)))
        try:
            return tool(call.arguments)
        finally:
            if effect not in HARMLESS:
                self._after_change()

    def _approve(self, call: ToolCall, effect: Effect, history: History) -> None:
        rule = ruling(self._policy, effect)
        if history.answers.get(call.id) is False:
            raise ToolError("The user denied this call. Don't try it another way; do without it, or say what you need.")
        if rule == "refuse":
            raise ToolError("This call needs approval, and the approval policy is `never`. Do without it.")
        if rule == "ask" and not history.answers.get(call.id):
            if call.id not in history.answers:
                self._journal.append(ApprovalAsked(call.id, call.name, _action(call)))
            raise Waiting(f"{call.name} needs your approval: {_summary(call)}")


def _shown(value: object) -> str:
    return value if isinstance(value, str) else msgspec.json.encode(value).decode()


def _summary(call: ToolCall) -> str:
    """One line for lists. Of an edit, it names the files."""
    values = list(call.arguments.values())
    if call.name == "apply_patch":
        values = list(dict.fromkeys(_DIFF_PATH.findall(_shown(call.arguments.get("diff"))))) or values
    elif call.name in ("write_file", "edit_file"):
        values = [call.arguments.get("path", "")]
    return " ".join(" ".join(_shown(value)[:200] for value in values).split())[:200]


def _action(call: ToolCall) -> str:
    return "\n".join(f"{name}: {_shown(value)}" for name, value in call.arguments.items()) or call.name
