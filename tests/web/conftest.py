import pytest

from tests.user import User
from tests.web.browsing import chromium, client


@pytest.fixture(scope="session")
def host(tmp_path_factory):
    """One daemon for the tests that look only at their own dispatches."""
    person = User(tmp_path_factory.mktemp("host"), OPENSRCER_DAILY_CAP=1000)
    person.daemon()
    yield person
    person.leave()


@pytest.fixture
def api(host):
    with client(host) as made:
        yield made


@pytest.fixture(scope="module")
def browser():
    with chromium() as launched:
        yield launched


@pytest.fixture
def context(browser):
    """A browser profile. A script error fails the test, as does any console error that it has not `expected`."""
    profile, errors = browser.new_context(), []
    profile.set_default_timeout(60_000)
    profile.expected = []
    profile.on("weberror", lambda error: errors.append(str(error.error)))
    profile.on("console", lambda message: message.type == "error" and errors.append(message.text))
    yield profile
    profile.close()
    assert [error for error in errors if not any(part in error for part in profile.expected)] == []
