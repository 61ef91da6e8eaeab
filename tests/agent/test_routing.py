import json
import subprocess
import sys

import pytest

from opensrcer.agent import routing
from opensrcer.agent.loop import Agent
from opensrcer.agent.model import Model, preload
from opensrcer.agent.tools.notes import note_tools
from opensrcer.errors import Refusal, UsageError
from opensrcer.settings import Options, Price
from tests.standins.model import KEY, ModelServer
from tests.support import running_journal, write

GATEWAY = "http://127.0.0.1:9/v1"


@pytest.mark.parametrize(
    ("name", "url", "provider", "model", "keys"),
    [
        ("claude-opus-5-6", "", "anthropic", "claude-opus-5-6", {"ANTHROPIC_API_KEY"}),
        ("gemini-2.5-pro", "", "gemini", "gemini-2.5-pro", {"GEMINI_API_KEY"}),
        ("o3", "", "openai", "o3", {"OPENAI_API_KEY"}),
        ("openrouter:qwen/qwen3:free", "", "openrouter", "qwen/qwen3:free", {"OPENROUTER_API_KEY"}),
        ("ollama:qwen3:8b", "", "ollama", "qwen3:8b", set()),
        ("qwen3:8b", GATEWAY, "openai", "qwen3:8b", {"OPENAI_API_KEY"}),
        ("anthropic:smol", GATEWAY, "anthropic", "smol", {"ANTHROPIC_API_KEY"}),
        ("recorded:demo", "", "recorded", "demo", set()),
    ],
)
def test_the_name_picks_the_provider_and_the_key(name, url, provider, model, keys):
    options = Options(model=name, base_url=url)
    [route] = routing.routes(options, "main")
    assert (route.provider, route.model, routing.key_names(options)) == (provider, model, keys)


def test_another_model_stays_at_the_gateway_only_if_it_uses_the_gateways_key():
    options = Options(base_url=GATEWAY, review_model="gemini-2.5-pro", fallback_model="claude-opus-5-6")
    review, fallback = routing.routes(options, "review")
    assert (review.url, fallback.url) == (routing.BUILT_IN["gemini"][0], GATEWAY)
    with pytest.raises(Refusal, match="needs GEMINI_API_KEY"):
        routing.check(options, {"ANTHROPIC_API_KEY": KEY, "OPENAI_API_KEY": KEY})


@pytest.mark.parametrize(
    "bad",
    [{"model": "sonnet"}, {"model": "ollama:"}, {"model": ""}]
    + [{"base_url": url} for url in ("localhost:8080", "http://me:secret@127.0.0.1", "http://127.0.0.1:port")],
)
def test_a_bad_name_or_address_is_wrong_usage(bad):
    with pytest.raises(UsageError) as caught:
        routing.check(Options(**bad), {"ANTHROPIC_API_KEY": KEY})
    assert "secret" not in str(caught.value)


def test_a_damaged_key_is_refused_unshown():
    with pytest.raises(Refusal, match=r"^ANTHROPIC_API_KEY holds a space"):
        routing.check(Options(base_url=GATEWAY), {"ANTHROPIC_API_KEY": "“sk-1”"})


def test_routing_loads_no_sdk():
    code = "import sys, opensrcer.agent.routing; print({'anthropic', 'httpx2', 'genai_prices'} & set(sys.modules))"
    assert subprocess.check_output([sys.executable, "-c", code], text=True) == "set()\n"


def test_each_server_gets_its_own_key_alone_and_loopback_skips_the_proxy(tmp_path, monkeypatch):
    keys = {"ANTHROPIC_API_KEY": "dummy-anthropic-key", "GEMINI_API_KEY": "dummy-gemini-key", "GITHUB_TOKEN": KEY}
    with ModelServer(key=None) as main, ModelServer(key=None) as reviewer, ModelServer() as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        preload()
        options = Options(base_url=main.url + "/v1/", review_model="gemini-2.5-pro", review_base_url=reviewer.url)
        journal = running_journal(tmp_path)
        for job, server, key in (("main", main, "dummy-anthropic-key"), ("review", reviewer, "dummy-gemini-key")):
            assert Model(journal, options, keys, job).ask("", "Hello", job) == "OK"
            [request] = server.requests
            assert [value for value in request.headers.values() if "dummy" in value] == [f"Bearer {key}"]
        assert journal.state.cost_usd == pytest.approx(main.bill + reviewer.bill)


PLUGIN = """
from dispatches.events import Tokens
from opensrcer.events.conversation import Reply

class Echo:
    def __init__(self, route, key, idle_s):
        self.words = f"{route.model} {key}"

    def send(self, request, max_tokens, usage, on_text):
        usage.tokens, usage.final = Tokens(input=10, output=5), True
        return Reply(self.words)
"""


def test_a_provider_by_entry_point_is_metered(tmp_path, monkeypatch):
    points = "[opensrcer.providers]\necho = echo_plugin:Echo\n"
    package = {"echo-1.dist-info/METADATA": "Name: echo\nVersion: 1\n", "echo-1.dist-info/entry_points.txt": points}
    write(tmp_path, package | {"echo_plugin.py": PLUGIN})
    monkeypatch.syspath_prepend(tmp_path)
    journal, options = running_journal(tmp_path / "logs"), Options(model="echo:m", prices={"echo:m": Price(1, 2)})
    assert Model(journal, options, {"ECHO_API_KEY": "k", "OPENAI_API_KEY": KEY}).ask("", "Hi", "test") == "m k"
    assert journal.state.cost_usd == pytest.approx(20e-6)


def test_a_recording_plays_for_nothing_and_says_when_it_runs_out(tmp_path, monkeypatch):
    turns = [{"thinking": "Hmm", "calls": [{"name": "finish", "arguments": {"summary": "Fixed"}}]}]
    write(tmp_path, {"demo/a.json": json.dumps(turns), "demo/a.review.json": '[{"text": "Fine"}]'})
    monkeypatch.setattr("opensrcer.agent.providers.recorded.files", lambda package: tmp_path)
    journal, options = running_journal(tmp_path / "logs", budget=0), Options(model="recorded:a")
    model = Model(journal, options, {})
    agent = Agent(journal, model, "", note_tools(journal), options)
    agent.say("Fix it.")
    assert (agent.run(), model.ask("", "", "review")) == (("finished", "Fixed"), "Fine")
    agent.say("More.")
    with pytest.raises(Refusal, match="has no reply number 2"):
        agent.run()
