"""What the relay refuses, and what it takes out of a request. tests/flows/test_claude.py runs the real client."""

import httpx2
import pytest

from opensrcer.agent.claude.bodies import relayed
from opensrcer.agent.claude.relay import Relay
from opensrcer.agent.providers.protocol import Request, ToolSpec
from opensrcer.events.conversation import Prompt

PLAN = ToolSpec("plan", "Record a plan.", {"type": "object"})
OFFERED = {"name": "mcp__code__plan", "description": "Record a plan.", "input_schema": {"type": "object"}}
OURS = Request("You fix bugs.", [Prompt("Fix it.")], "agent", [PLAN])


def body(*blocks, **more):
    content = [{"type": "text", "text": "Fix it."}, *blocks]
    return {"system": "You fix bugs.", "tools": [OFFERED], "messages": [{"role": "user", "content": content}]} | more


@pytest.fixture
def relay():
    server = Relay([PLAN], 5)
    yield server
    assert server.calls.empty()
    server.close()


def post(relay, path, value, token=None):
    headers = {"x-api-key": relay.token if token is None else token}
    return httpx2.post(relay.url + path, json=value, headers=headers, trust_env=False)


@pytest.mark.parametrize("path", ["/v1/messages", "/mcp"])
@pytest.mark.parametrize("token", ["", "another"])
def test_only_the_runs_token_is_served(relay, path, token):
    assert post(relay, path, body(), token).status_code == 401


@pytest.mark.parametrize("tools", [[], [OFFERED, {"name": "Bash"}], [{"type": "web_search", "name": "web_search"}]])
def test_a_call_with_other_tools_is_not_relayed(relay, tools):
    assert post(relay, "/v1/messages", body(tools=tools)).status_code == 400


def test_no_other_part_of_the_api_is_relayed(relay):
    assert post(relay, "/v1/messages/batches", body()).status_code == 404


def test_a_tool_call_that_the_model_did_not_make_gets_nothing(relay):
    params = {"name": "plan", "arguments": {}, "_meta": {"claudecode/toolUseId": "toolu_1"}}
    assert "error" in post(relay, "/mcp", {"id": 1, "method": "tools/call", "params": params}).json()


def test_what_would_raise_the_price_is_left_out():
    kept_long = {"type": "text", "text": "x", "cache_control": {"type": "ephemeral", "ttl": "1h"}}
    compact = {"edits": [{"type": "compact_20260112"}]}
    sent = relayed(body(kept_long, speed="fast", inference_geo="us", context_management=compact), "", OURS).body
    assert set(sent) == {"system", "tools", "messages"}
    assert sent["messages"][0]["content"][1]["cache_control"] == {"type": "ephemeral"}


@pytest.mark.parametrize("text", ["é" * 5000, "Fix it."])
def test_whatever_claude_code_adds_is_reserved_for(text):
    plain = relayed(body(), "", OURS).added
    assert plain < 20
    assert relayed(body({"type": "text", "text": text}), "", OURS).added >= plain + len(text.encode())
