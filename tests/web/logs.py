"""Logs written by the test itself, which stands in for a worker."""

import os

import msgspec

from dispatches import catalog, log
from dispatches.events import Created, Ending, Granted
from opensrcer.events.work import Request
from opensrcer.settings import Options
from tests.user import CLOSED_PORT


class Live:
    """A running dispatch. It is whole before the daemon can see it, so the daemon never starts it."""

    def __init__(self, user, *events, kind="fix", title="A dispatch", repo="/nowhere", **created):
        request = msgspec.to_builtins(
            Request(kind=kind, repo=repo, options=Options(base_url=CLOSED_PORT, github_url=CLOSED_PORT))
        )
        opening = Created(kind=kind, title=title, budget_usd=2, timeout_s=1800, request=request, **created)
        self.path = log.create(user.folder / "drafts", opening)
        self._lock = log.claim(self.path)
        self.add(Granted(2), *events)
        user.home.prepare()
        self.id = self.path.stem
        self.path = self.path.rename(user.log(self.id))

    def add(self, *events):
        for event in events:
            log.append(self.path, event)
        return self

    def end(self, outcome="ready", reason="", status="ended"):
        self.add(Ending(outcome, reason, status))
        catalog.Reader(self.path).close()
        os.close(self._lock)
        return self
