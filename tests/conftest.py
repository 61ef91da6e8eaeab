import signal

import pytest

from tests.user import User

# Started by a script's `&`, we would ignore Ctrl-C, and so would the commands that we test.
signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture
def user(tmp_path):
    person = User(tmp_path / "home")
    yield person
    person.leave()
