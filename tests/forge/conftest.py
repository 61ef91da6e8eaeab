import os

import pytest

from tests.forge.helpers import FILES
from tests.standins.github import GitHubStandIn
from tests.support import clean_env


@pytest.fixture(autouse=True)
def _clean_environment(tmp_path, monkeypatch):
    allowed = clean_env(tmp_path / "home")
    for name in set(os.environ) - set(allowed) - {"PYTEST_CURRENT_TEST"}:
        monkeypatch.delenv(name)
    for name, value in allowed.items():
        monkeypatch.setenv(name, value)


@pytest.fixture
def hub(tmp_path):
    with GitHubStandIn(tmp_path / "github") as started:
        yield started


@pytest.fixture
def repo(hub):
    return hub.add_repo("acme/widgets", FILES)


@pytest.fixture
def waits(monkeypatch):
    """The pauses that the client asks for, which then take no time."""
    asked = []
    for module in ("api", "github"):
        monkeypatch.setattr(f"opensrcer.forge.{module}.sleep", asked.append)
    return asked
