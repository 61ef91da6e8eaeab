import pytest

from tests.code.tooling import Tools
from tests.support import make_repo


@pytest.fixture(autouse=True)
def home(tmp_path, monkeypatch):
    """The tools read the user's git settings, so every test has a user of its own."""
    monkeypatch.setenv("HOME", str(tmp_path / "home"))
    for name in ("XDG_CONFIG_HOME", "GIT_CONFIG_GLOBAL"):
        monkeypatch.delenv(name, raising=False)
    return tmp_path / "home"


@pytest.fixture
def tools_for(tmp_path):
    return lambda files: Tools(make_repo(tmp_path / "project", files))
