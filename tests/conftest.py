import pytest

from tests.user import User


@pytest.fixture
def user(tmp_path):
    person = User(tmp_path / "home")
    yield person
    person.leave()
