"""`config` on each way in which people lay out their file."""

import tomllib

import pytest

PRICE = {"input": 1, "output": 2}
LAYOUTS = [
    'prices."a:8b" = { input = 0, output = 0 }\nmcp_servers.docs = { command = ["docs"] }\nbudget = 3  # thrift\n',
    'prices = { "a:8b" = { input = 0, output = 0 } }\nbudget = 3  # thrift',
    'budget = 3  # thrift\n[prices."a:8b"]\ninput = 0\noutput = 0\n[oidc]\nissuer = "x"\n',
]


@pytest.mark.parametrize("before", LAYOUTS)
def test_setting_an_entry_leaves_every_other_setting_as_it_was(user, before):
    user.settings(before)
    user.run("config", "prices.b", '{"input": 1, "output": 2, "cache_read": null}', code=0)
    user.run("config", 'prices."a:8b"', "{input = 1, output = 2}", code=0)
    after = user.home.settings.read_text()
    assert tomllib.loads(after) == tomllib.loads(before) | {"prices": {"a:8b": PRICE, "b": PRICE}}
    assert "# thrift" in after


def test_a_broken_or_mistyped_setting_is_named_and_can_be_removed(user):
    user.settings("prices = 3\n")
    assert "--unset prices" in user.run("config", "prices.b", "{input = 1, output = 2}", code=2).stderr
    assert "Did you mean budget?" in user.run("config", "--unset", "bugdet", code=2).stderr
    user.settings('bugdet = 3\neffort = "low"\n')
    user.run("config", "--unset", "bugdet", code=0)
    user.run("config", "effort", "null", code=0)
    assert user.home.settings.read_text() == ""


def test_a_token_in_a_servers_address_is_hidden(user):
    user.settings('mcp_servers.s.url = "https://me:hush@tracker.test/mcp?key=hush"\n')
    assert "https://(hidden)@tracker.test/mcp?(hidden)" in user.run("config", code=0).stdout
