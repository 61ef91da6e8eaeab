"""Which calls run unasked. A question that nobody has answered is never a yes."""

from collections.abc import Callable
from functools import wraps
from typing import Any, Literal, cast

from opensrcer.settings import Policy
from opensrcer.tool import Effect, Output, Tool

Ruling = Literal["run", "ask", "refuse"]


class Waiting(Exception):
    """A call needs a person's answer, so the run ends here. The next run takes it up."""


class Guarded(Tool):
    """A tool whose effect depends on its arguments. `guard` names it, or raises ToolError before anyone is asked."""

    def __init__(
        self, function: Callable[..., str | Output], effect: Effect, guard: Callable[[dict[str, Any]], Effect]
    ) -> None:
        super().__init__(function, effect)
        # A tool of the same signature, so that the guard sees the arguments as the function would.
        self.guard = Tool(wraps(function)(lambda **arguments: guard(arguments)))


def effect_of(tool: Tool, arguments: dict[str, Any]) -> Effect:
    return cast(Effect, tool.guard(arguments).text) if isinstance(tool, Guarded) else tool.effect


def ruling(policy: Policy, effect: Effect) -> Ruling:
    asks = effect == "outside" or (policy == "on-request" and effect in ("write", "command"))
    if not asks or policy == "yolo":
        return "run"
    return "refuse" if policy == "never" else "ask"
