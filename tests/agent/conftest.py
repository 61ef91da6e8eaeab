import os
from contextlib import ExitStack

import pytest

from dispatches import log
from dispatches.events import Granted
from dispatches.journal import Journal
from opensrcer.agent.loop import Agent
from opensrcer.agent.model import Model
from opensrcer.agent.tools.notes import note_tools
from opensrcer.environment import MODEL_KEYS
from opensrcer.events.conversation import ToolResult
from opensrcer.settings import Settings
from tests.standins.model import KEY, ModelServer
from tests.support import clean_env, running_journal

MODELS = ["claude-sonnet-5-6", "gpt-5", "gemini-2.5-pro"]


class Rig:
    """An agent with its log, against the stand-in."""

    def __init__(self, folder, server, tools=(), budget=2.0, after_change=bool, **settings):
        self.server, self.tools, self.changes = server, tools, 0
        self.after_change = after_change
        self.settings = Settings(base_url=server.url, **settings)
        self.journal = running_journal(folder, budget)
        self.start()
        self.agent.say("Fix the bug.")

    def start(self, system="You fix bugs."):
        self.model = Model(self.journal, self.settings, dict.fromkeys(MODEL_KEYS, KEY))
        tools = self.tools(self) if callable(self.tools) else [*self.tools, *note_tools(self.journal)]
        self.agent = Agent(self.journal, self.model, system, tools, self.settings, after_change=self._changed)

    def _changed(self):
        self.changes += 1
        self.after_change()

    def resume(self, *events, **start):
        """A new run, which knows only what the log holds."""
        for event in (*events, Granted(self.journal.state.budget_usd - self.cost)):
            log.append(self.journal.path, event)
        self.journal = Journal(self.journal.path)
        self.start(**start)
        return self.agent

    @property
    def cost(self):
        return self.journal.state.charged_usd

    @property
    def results(self):
        return [result.text for result in self.journal.all(ToolResult)]


@pytest.fixture(autouse=True)
def environment(tmp_path, monkeypatch):
    """As in a worker: an allow-listed environment, here with a temporary home."""
    allowed = clean_env(tmp_path / "home")
    for name in set(os.environ) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in allowed.items():
        monkeypatch.setenv(name, value)


@pytest.fixture(params=MODELS)
def model(request):
    return request.param


@pytest.fixture
def rig(tmp_path):
    with ExitStack() as servers:

        def make(script=(), *, server=None, **rest):
            stand_in = servers.enter_context(ModelServer(script, **server or {}))
            return Rig(tmp_path / "home/.opensrcer/.dispatches", stand_in, **rest)

        yield make
