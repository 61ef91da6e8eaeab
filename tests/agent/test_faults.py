"""One suite for every provider: each fault is survived or explained, and never costs more than we count."""

import time
from email.utils import formatdate

import pytest

from opensrcer.agent.model import Overflow
from opensrcer.errors import Outage, Refusal
from opensrcer.events.conversation import Compacted, Plan, Reply
from opensrcer.events.work import Note
from opensrcer.settings import Price
from opensrcer.tool import Tool
from tests.standins.model import DIALECTS, Fault, Say, call

SCRIPT = [call("plan", text="Find the cause, then fix it. " * 4), call("finish", summary="Fixed")]


@pytest.fixture(autouse=True)
def short_waits(monkeypatch):
    monkeypatch.setattr("opensrcer.agent.model.FIRST_WAIT_S", 0.001)


@pytest.mark.parametrize("kind", [429, 500, 529, "stream_error", "cut", "dropped", "silent"])
def test_a_passing_fault_is_survived(rig, model, kind):
    idle = {"idle_timeout": 0.5} if kind == "silent" else {}
    run = rig(SCRIPT, server={"faults": {0: Fault(kind)}}, model=model, **idle)
    assert run.agent.run() == ("finished", "Fixed")
    assert len(run.journal.all(Plan)) == 1
    assert run.cost >= run.server.bill - 1e-9
    assert not run.server.rejected
    assert any("Trying again" in note.text for note in run.journal.all(Note))


def test_a_rejection_inside_a_stream_is_paid_for_once(rig, model):
    run = rig(lambda request: Fault("stream_invalid"), model=model)
    with pytest.raises(Refusal, match="content filtering"):
        run.agent.run()
    assert len(run.server.requests) == 1


def test_retry_after_is_honoured(rig, model):
    run = rig(SCRIPT, server={"faults": {0: Fault(429, retry_after=0.3)}}, model=model)
    run.agent.run()
    assert run.server.requests[1].at - run.server.requests[0].at >= 0.3


@pytest.mark.parametrize("as_date", [False, True])
def test_a_wait_beyond_the_deadline_is_an_outage(rig, as_date):
    after = formatdate(time.time() + 3600, usegmt=True) if as_date else 3600
    run = rig(lambda request: Fault(429, retry_after=after))
    with pytest.raises(Outage):
        run.agent.run()
    assert len(run.server.requests) == 1


def test_a_provider_that_stays_down_is_given_up(rig, model):
    run = rig(lambda request: Fault(529), model=model)
    with pytest.raises(Outage, match="HTTP 529"):
        run.agent.run()
    assert (len(run.server.requests), run.cost) == (8, 0)


def test_empty_credit_stops_at_once(rig, model):
    run = rig(lambda request: Fault("credit"), model=model)
    with pytest.raises(Outage, match="_API_KEY has no credit left"):
        run.agent.run()
    assert (len(run.server.requests), run.cost) == (1, 0)


def test_a_refused_key_is_named(rig, model):
    run = rig(SCRIPT, server={"key": "another"}, model=model)
    with pytest.raises(Refusal, match=r"refused \w+_API_KEY") as caught:
        run.agent.run()
    assert not isinstance(caught.value, Outage)
    assert (len(run.server.requests), run.cost) == (1, 0)


def test_a_model_that_the_provider_lacks_is_named(rig):
    run = rig(SCRIPT, model="claude-nothing", prices={"claude-nothing": Price(1, 1)})
    with pytest.raises(Refusal, match=r"claude-nothing \(HTTP 404.*Check --model"):
        run.agent.run()
    assert run.cost == 0


def test_a_refusal_is_explained_and_paid_for(rig, model):
    run = rig(lambda request: Fault("refusal"), model=model)
    with pytest.raises(Refusal, match="Set fallback_model"):
        run.agent.run()
    assert run.cost == pytest.approx(run.server.bill)
    assert run.cost > 0


@pytest.mark.parametrize(
    ("first", "second"), [("claude-sonnet-5-6", "claude-opus-5-6"), ("gpt-5", "openai:gemini-2.5-pro")]
)
def test_a_refusal_falls_back_and_is_metered(rig, first, second):
    script = [Say(thinking="Hmm") + SCRIPT[0], SCRIPT[1]] if "claude" in first else [SCRIPT[1]]
    faults = {len(script) - 1: Fault("refusal")}
    prices = {"gemini-2.5-pro": Price(1.5, 7.5)}
    run = rig(script, server={"faults": faults}, model=first, fallback_model=second, prices=prices)
    assert run.agent.run() == ("finished", "Fixed")
    assert run.journal.last(Reply).model == second
    assert run.cost == pytest.approx(run.server.bill)
    assert not run.server.rejected


def test_a_cut_call_is_never_run(rig, model):
    run = rig([Say(calls=[("plan", {"text": "half"})], output_tokens=99_999), SCRIPT[1]], model=model)
    assert run.agent.run() == ("finished", "Fixed")
    assert run.journal.all(Plan) == []
    assert "none of its tool calls ran" in run.server.requests[1].prompts[-1]
    assert run.cost == pytest.approx(run.server.bill)


def test_an_overflow_is_compacted_and_not_sent_again(rig, model):
    def read(part: int) -> str:
        return f"{part} " * 3000

    def script(request):
        return call("read", part=request.number) if request.number < 30 else SCRIPT[1]

    run = rig(script, server={"window": 20_000}, tools=[Tool(read)], model=model)
    assert run.agent.run() == ("finished", "Fixed")
    assert len(run.server.rejected) == 1
    assert run.journal.all(Compacted)
    assert run.cost == pytest.approx(run.server.bill)


def test_a_task_too_long_for_the_window_is_explained(rig, model):
    run = rig(SCRIPT, server={"window": 100}, model=model)
    with pytest.raises(Overflow, match="larger window"):
        run.agent.run()
    assert len(run.server.requests) == 1


@pytest.mark.parametrize("name", ["claude-haiku-4-5", "local", "azure-gpt-5"])
def test_an_option_that_a_model_rejects_is_given_up_once(rig, name):
    prices = {"local": Price(0, 0), "azure-gpt-5": Price(0, 0)}
    run = rig(SCRIPT, server={"prices": {"azure-gpt-5": (0, 0, 0, 0)}}, model=name, effort="max", prices=prices)
    assert run.agent.run() == ("finished", "Fixed")
    assert [bool(request.rejection) for request in run.server.requests][-3:] == [True, False, False]
    assert run.server.requests[-1].max_tokens == 16_000


def test_effort_and_thinking_are_asked_for(rig, model):
    run = rig([Say("Yes", thinking="Let me see")], model=model)
    run.agent.run(effort="low")
    body = run.server.requests[0].body
    assert body.get("reasoning_effort", body.get("output_config", {}).get("effort")) == "low"
    assert run.journal.last(Reply).thinking == "Let me see"


@pytest.mark.parametrize("garbage", [b"{not json", b"[]", b'{"type": "message_start", "choices": ["x"]}', b"\xff"])
def test_a_garbled_stream_is_explained_and_charged_in_full(rig, model, garbage, monkeypatch):
    for dialect in DIALECTS.values():
        monkeypatch.setattr(dialect, "event", lambda self, value: b"data: %s\n\n" % garbage)
    run = rig(SCRIPT, model=model)
    with pytest.raises(Outage, match="the stream broke"):
        run.agent.run()
    assert run.cost > run.server.bill > 0
