"""The stand-in against the makers' own SDKs, and against requests that the real services reject."""

import anthropic
import openai
import pytest

from tests.standins.model import KEY, ModelServer, Say, call

HELLO = {"role": "user", "content": "Hello"}
USE = {"role": "assistant", "content": [{"type": "tool_use", "id": "a", "name": "f", "input": {}}]}
RESULT = {"role": "user", "content": [{"type": "tool_result", "tool_use_id": "a", "content": "x"}]}
FORGED = {"role": "assistant", "content": [{"type": "thinking", "thinking": "x", "signature": "1:1"}]}
ASKING = {"model": "claude-sonnet-5-6", "max_tokens": 100}


@pytest.fixture
def server():
    with ModelServer(ask=Say("Hi") + call("f", path="a")) as server:
        yield server


@pytest.fixture
def messages(server):
    with anthropic.Anthropic(api_key=KEY, base_url=server.url, _strict_response_validation=True) as client:
        yield client.messages


def test_the_anthropic_sdk_reads_both_kinds_of_reply(messages):
    with messages.stream(**ASKING, messages=[HELLO]) as stream:
        streamed = stream.get_final_message()
    for reply in (streamed, messages.create(**ASKING, messages=[HELLO])):
        assert (reply.content[0].text, reply.content[1].input, reply.stop_reason) == ("Hi", {"path": "a"}, "tool_use")


def test_the_openai_sdk_reads_both_kinds_of_reply(server):
    with openai.OpenAI(api_key=KEY, base_url=server.url + "/v1", _strict_response_validation=True) as client:
        with client.chat.completions.stream(model="gpt-5", messages=[HELLO]) as stream:
            streamed = stream.get_final_completion()
        for reply in (streamed, client.chat.completions.create(model="gpt-5", messages=[HELLO])):
            assert reply.choices[0].message.tool_calls[0].function.arguments == '{"path":"a"}'


@pytest.mark.parametrize(
    "history",
    [[HELLO, USE, HELLO], [RESULT], [HELLO, USE], [HELLO, USE, RESULT, USE, RESULT], [HELLO, FORGED, HELLO], []],
)
def test_invalid_history_is_rejected_and_not_billed(server, messages, history):
    with pytest.raises(anthropic.BadRequestError):
        messages.create(**ASKING, messages=history)
    assert server.bill == 0


def test_only_a_long_marked_unchanged_prefix_is_read_from_the_cache(messages):
    def read(system, **marked):
        return messages.create(**ASKING, system=system, messages=[HELLO], **marked).usage.cache_read_input_tokens

    long, mark = "word " * 1000, {"cache_control": {"type": "ephemeral"}}
    assert [read("short", **mark), read("short", **mark), read(long), read(long, **mark)] == [0] * 4
    assert read(long, **mark) > 1024
    assert read(long + ".", **mark) == 0
