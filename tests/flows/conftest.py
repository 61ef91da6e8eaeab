from contextlib import ExitStack

import pytest

from tests import sample
from tests.standins.github import GitHubStandIn
from tests.standins.model import KEY, ModelServer
from tests.support import make_repo
from tests.user import User


@pytest.fixture(scope="session")
def _resident(tmp_path_factory):
    user = User(tmp_path_factory.mktemp("home"), OPENSRCER_DAILY_CAP=1000, OPENSRCER_MAX_RUNS=20)
    user.daemon()
    yield user
    user.leave()


@pytest.fixture
def me(_resident):
    """A user whose daemon is warm. Keys and settings travel with each dispatch, so tests can share it."""
    before = dict(_resident.env)
    yield _resident
    _resident.env = before


@pytest.fixture
def repo(tmp_path):
    return make_repo(tmp_path / "stats", sample.FILES)


@pytest.fixture
def serve():
    """Start a model, and point a user's shell at it."""
    with ExitStack() as stack:

        def start(user, script=sample.GOOD_FIX, ask=sample.NO_FINDINGS, **more):
            model = stack.enter_context(ModelServer(script, ask=ask, **more))
            user.env |= {"OPENSRCER_BASE_URL": model.url, "ANTHROPIC_API_KEY": KEY, "OPENSRCER_ROUTE": "agent"}
            return model

        yield start


@pytest.fixture
def fix(repo):
    return lambda user, *flags, **more: user.json("fix", "--repo", repo, "--text", sample.ISSUE, *flags, **more)


@pytest.fixture
def hub(tmp_path):
    with GitHubStandIn(tmp_path / "github") as github:
        yield github
