import itertools
import os
import time
from contextlib import ExitStack, closing
from unittest import mock

import pytest

from opensrcer.checkout import Checkout, local_origin
from opensrcer.crucible.crucible import Crucible
from opensrcer.home import Home
from opensrcer.sandbox.choose import choose
from opensrcer.settings import Settings
from tests.support import clean_env, make_repo, write


class Lab:
    """Makes a Crucible for a small project, with the real sandbox. A project's repository and cache are made once."""

    def __init__(self, folder):
        self.folder = folder
        self.home = Home(folder / "home/.opensrcer")
        self.stack = ExitStack()
        self._repos = {}
        self._numbers = itertools.count()

    def open(self, files, *, timeout=240, hints=(), **settings):
        """The Crucible, with `checkout` and the `events` that it logs as attributes."""
        key = repr(sorted(files.items()))
        if key not in self._repos:
            self._repos[key] = make_repo(self.folder / f"repo{len(self._repos)}", files)
        checkout = Checkout(self.folder / f"run{next(self._numbers)}", local_origin(self._repos[key]))
        settings, events = Settings(**settings), []
        sandbox = self.stack.enter_context(closing(choose(settings, self.home, checkout.folder.name)))
        deadline = time.monotonic() + timeout
        crucible = Crucible(
            checkout, sandbox, settings, self.home.environments, deadline=deadline, log=events.append, hints=hints
        )
        crucible.checkout, crucible.events = checkout, events
        return self.stack.enter_context(closing(crucible))

    @staticmethod
    def patch(crucible, change):
        write(crucible.checkout.tree, change)
        crucible.checkout.stage()
        return crucible.checkout.diff()


@pytest.fixture(scope="session")
def _lab(tmp_path_factory):
    return Lab(tmp_path_factory.mktemp("crucible"))


@pytest.fixture
def lab(_lab):
    with mock.patch.dict(os.environ, clean_env(_lab.folder / "home"), clear=True), _lab.stack:
        yield _lab


@pytest.fixture
def judge(lab):
    """The Judgement of `change` (None deletes a file) to a project of `files`. Other keywords are settings."""

    def judge(files, change, **more):
        crucible = lab.open(files, **more)
        return crucible.judge(lab.patch(crucible, change))

    return judge
