"""Choosing what drives the model."""

from collections.abc import Callable, Sequence

from dispatches.journal import Journal
from opensrcer.agent.loop import Agent
from opensrcer.agent.model import Model
from opensrcer.settings import Options
from opensrcer.tool import Tool


def make(
    journal: Journal,
    model: Model,
    system: str,
    tools: Sequence[Tool],
    settings: Options,
    *,
    after_change: Callable[[], None] = lambda: None,
) -> Agent:
    engine = Agent
    if settings.engine == "claude" and model.route.provider != "recorded":
        from opensrcer.agent.claude.engine import ClaudeCode

        engine = ClaudeCode
    return engine(journal, model, system, tools, settings, after_change=after_change)
