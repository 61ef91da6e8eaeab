import pytest

from opensrcer import environment, layers
from opensrcer.errors import Refusal, UsageError
from opensrcer.home import Home


def test_layers_go_system_user_variable_flag(tmp_path, monkeypatch):
    home = Home(tmp_path)
    monkeypatch.setattr(layers, "SYSTEM", tmp_path / "system.toml")
    layers.SYSTEM.write_text("budget = 1\nmax_runs = 1\nrepairs = 1\nport = 1\nprices.a = {input = 1, output = 2}")
    home.settings.write_text("\ufeffbudget = 2\r\nmax_runs = 2\r\nrepairs = 2\r\nprices.b = {input = 0, output = 0}")
    env = {"OPENSRCER_BUDGET": "3", "OPENSRCER_MAX_RUNS": "3", "OPENSRCER_WEB_HOSTS": "a.test, b.test"}
    settings = layers.load(home, env, {"budget": "$4.50"})
    assert (settings.port, settings.repairs, settings.max_runs, settings.budget) == (1, 2, 3, 4.5)
    assert (sorted(settings.prices), settings.web_hosts) == (["a", "b"], ["a.test", "b.test"])


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        ("budgte = 1", "no setting named budgte. Did you mean budget?"),
        ("budget = nan", "number of dollars"),
        ("budget = true", "number of dollars"),
        ("budget = ", "not valid TOML"),
        ("timeout = 30", "timeout is not valid"),
        ("prices.a = {input = 1}", "output"),
        ('base_url = "https://me:secret@host"', "no password"),
    ],
)
def test_a_bad_setting_is_named_with_its_file(tmp_path, text, cause):
    Home(tmp_path).settings.write_text(text)
    with pytest.raises(UsageError) as error:
        layers.load(Home(tmp_path), {})
    assert cause in str(error.value)
    assert "config.toml" in str(error.value)


def test_a_project_may_only_name_commands():
    assert layers.project(b'test_command = "make check"') == {"test_command": "make check"}
    with pytest.raises(Refusal, match="base_url"):
        layers.project(b'base_url = "http://127.0.0.1:9"')


def test_only_listed_variables_pass():
    shell = {"PATH": "/bin", "https_proxy": "p", "PIP_INDEX_URL": "i", "ANTHROPIC_BASE_URL": "x", "GH_TOKEN": "x"}
    assert set(environment.passed(shell)) == {"PATH", "https_proxy", "PIP_INDEX_URL"}


def test_config_shows_sources_hides_secrets_and_keeps_the_file_as_it_was(user):
    before = "# mine\r\nbudget = 1  # thrift\r\n\r\n[oidc]\r\nclient_secret = 'hush'\r\n"
    user.home.prepare()
    user.home.settings.write_bytes(before.encode())
    user.run("config", "daily_cap", "10", code=0)
    user.run("config", "prices.qwen2.5", "{input = 0, output = 0}", code=0)
    shown = user.json("config", OPENSRCER_MODEL="m")
    assert shown["daily_cap"] == {"value": 10, "source": str(user.home.settings)}
    assert (shown["model"]["source"], shown["route"]["source"]) == ("OPENSRCER_MODEL", "default")
    assert list(shown["prices"]["value"]) == ["qwen2.5"]
    assert "hush" not in user.run("config").stdout
    saved = user.home.settings.read_bytes()
    assert all(line in saved for line in before.encode().splitlines(keepends=True))
    for words in (
        ["budget", "lots"],
        ["bugdet", "1"],
        ["prices.x", "3"],
        ["bugdet"],
        ["budget.x", "3"],
        ["--unset", "budget.x"],
    ):
        user.run("config", *words, code=2)
    assert user.home.settings.read_bytes() == saved
    assert user.json("config", "budget", "--unset")["budget"]["source"] == "default"
