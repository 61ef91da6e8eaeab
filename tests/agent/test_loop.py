import threading

import pytest

from dispatches.events import Granted
from dispatches.journal import Journal
from opensrcer.agent.approvals import Waiting
from opensrcer.events.conversation import Compacted, Prompt, Pruned, Reply, Stream, ToolResult, ToolStarted
from opensrcer.events.work import Note
from opensrcer.tool import Output, Span, Tool, ToolError
from tests.standins.model import KEY, Say, call, endless

FINISH = call("finish", summary="Fixed")


def look(path: str) -> str:
    """Read."""
    return f"{path}: " + "some source code\n" * 120


def thinking(say):
    return Say(thinking="Let me think.") + say


def test_a_run_ends_at_finish_and_makes_no_call_until_something_is_said(rig, model):
    run = rig([thinking(call("look", path="a")), FINISH, "Anything else?"], tools=[Tool(look)], model=model)
    assert run.agent.run() == run.resume().run() == ("finished", "Fixed")
    assert len(run.server.requests) == 2
    run.agent.say("The tests fail.")
    assert run.agent.run() == run.agent.run() == ("answered", "Anything else?")
    assert not run.server.rejected


def test_thinking_is_sent_back_unless_what_came_before_it_has_changed(rig):
    run = rig(lambda request: thinking(call("look", path=str(request.turn))), tools=[Tool(look)])
    run.agent.run(max_turns=2)
    run.resume().run(max_turns=1)
    run.resume(system="Another system prompt.").run(max_turns=2)
    assert [request.raw.count(b'"signature"') for request in run.server.requests] == [0, 1, 2, 0, 1]
    assert not run.server.rejected


def test_a_conversation_moves_between_providers(rig):
    run = rig(lambda request: thinking(call("look", path=str(request.turn))), tools=[Tool(look)])
    for name in ["claude-sonnet-5-6", "gemini-2.5-pro", "gpt-5", "claude-sonnet-5-6"]:
        run.settings.model = name
        run.resume().run(max_turns=2)
    assert (len(run.server.requests), run.server.rejected) == (8, [])


def test_the_turn_limit_holds_for_a_run_and_a_resume_goes_on(rig):
    run = rig(endless(), max_turns=3)
    assert run.agent.run().kind == run.agent.run().kind == "turn_limit"
    assert (len(run.server.requests), len(run.results)) == (3, 3)
    run.resume().run()
    assert len(run.server.requests) == 6


@pytest.mark.parametrize(
    ("bad", "told"),
    [
        (("fly", {}), "There is no tool named fly. The tools are: look"),
        (("", {}), "There is no tool named"),
        (("look", {"file": "a"}), "look takes path"),
        (("look", {"path": 3}), "The arguments don't fit"),
        (("look", '{"path": '), "not a JSON object"),
        (("look", "[1]"), "not a JSON object"),
        (("look", "[" * 20_000), "not a JSON object"),
    ],
)
def test_a_bad_call_goes_back_as_a_sentence(rig, model, bad, told):
    run = rig([Say(calls=[bad]), FINISH], tools=[Tool(look)], model=model)
    assert run.agent.run().kind == "finished"
    assert told in run.server.requests[1].results[0]


def test_an_empty_reply_leaves_valid_history(rig, model):
    run = rig([Say(" \n", thinking="Hmm"), Say(), FINISH], model=model)
    for _ in range(2):
        assert run.agent.run().kind == "answered"
        run.agent.say("Go on.")
    assert run.agent.run().kind == "finished"


def test_finish_is_refused_after_a_failure_in_the_same_reply(rig):
    run = rig([call("fly") + FINISH, "Oh."])
    assert run.agent.run() == ("answered", "Oh.")


def test_a_result_is_made_safe_to_send(rig, model):
    def read(kind: str) -> Output:
        texts = {"key": f"KEY={KEY}", "name": "caf\udce9", "none": "", "flood": "😀" * 200_000}
        return Output(texts[kind], [Span("a", 1, 2)])

    calls = [("read", {"kind": kind}) for kind in ("key", "name", "none", "flood")]
    run = rig([Say(calls=calls), FINISH], tools=[Tool(read)], model=model)
    run.agent.say(f"The issue quotes {KEY}.")
    run.agent.run()
    assert run.server.requests[1].results[:3] == ["KEY=[key]", "caf?", "(no output)"]
    assert "140000 characters are left out" in run.results[3]
    assert [bool(result.spans) for result in run.journal.all(ToolResult)[:4]] == [True, True, True, False]
    assert KEY.encode() not in run.server.requests[1].raw + run.journal.path.read_bytes()


def test_reads_run_together_and_never_beside_a_write(rig):
    together, order = threading.Barrier(3, timeout=20), []

    def read(n: int) -> str:
        together.wait()
        order.append("read")
        return str(n)

    def write() -> str:
        order.append("write")
        raise ToolError("Half done.")

    reads = call("read", n=1) + call("read", n=2) + call("read", n=3)
    run = rig([reads + call("write") + reads, FINISH], tools=[Tool(read), Tool(write, "write")])
    run.agent.run()
    assert order == ["read"] * 3 + ["write"] + ["read"] * 3
    assert run.server.requests[1].results == ["1", "2", "3", "Half done.", "1", "2", "3"]
    assert run.changes == 1


def test_from_any_line_of_the_log_a_run_goes_on_and_repeats_no_change(rig, model):
    ran = []

    def change(name: str) -> str:
        ran.append(name)
        return "Changed."

    both = call("look", path="a") + call("change", name="x") + call("change", name="y")
    run = rig([thinking(both), FINISH], tools=[Tool(look), Tool(change, "command")], model=model)
    run.agent.run()
    lines = run.journal.path.read_bytes().splitlines(keepends=True)
    for count in range(3, len(lines)):
        run.journal.path.write_bytes(b"".join(lines[:count]))
        run.journal, ran[:] = Journal(run.journal.path), []
        started = [event.summary for event in run.journal.all(ToolStarted) if event.name == "change"]
        assert run.resume().run() == ("finished", "Fixed")
        assert started + ran == ["x", "y"]
        assert run.results[0].startswith("a: some")
    assert not run.server.rejected


def test_speaking_in_the_middle_of_a_turn_answers_its_calls(rig, model):
    def slow() -> str:
        raise KeyboardInterrupt

    run = rig([call("slow") + call("plan", text="a"), FINISH], tools=[Tool(slow, "command")], model=model)
    with pytest.raises(KeyboardInterrupt):
        run.agent.run()
    run.resume().say("Never mind.")
    assert run.agent.run().kind == "finished"
    first, second = run.server.requests[1].results
    assert ("not repeated" in first, "did not run" in second) == (True, True)


@pytest.mark.parametrize("period", [1, 2])
def test_a_repeat_is_nudged_then_stopped(rig, period):
    run = rig(lambda request: call("look", path=str(request.turn % period)), tools=[Tool(look)])
    assert run.agent.run().kind == "stuck"
    assert len(run.server.requests) == 5 * period
    assert [prompt.nudge for prompt in run.journal.all(Prompt)] == [False, True]
    assert run.resume().run().kind == "stuck"
    assert len(run.server.requests) > 5 * period, "a person who resumes gets another try"


def test_polling_is_no_repeat(rig):
    progress = iter(range(100))

    def poll() -> str:
        return f"{next(progress)}%"

    assert rig([call("poll")] * 12 + [FINISH], tools=[Tool(poll)]).agent.run().kind == "finished"


def test_text_streams_to_the_log_in_batches_and_the_log_names_the_key(rig, model):
    text = "Words that arrive slowly. " * 40
    run = rig([Say(text, pace=0.004)], model=model)
    run.agent.run()
    batches = [event.text for event in run.journal.all(Stream)]
    assert "".join(batches) == text
    assert len(batches) > 1
    assert run.journal.all(Note)[0].text.endswith("_API_KEY pays.")


def test_in_thirty_turns_most_input_is_read_from_the_cache(rig, model):
    script = [thinking(call("look", path=str(n))) for n in range(29)] + [FINISH]
    run = rig(script, tools=[Tool(look)], model=model)
    run.agent.run(max_turns=15)
    run.resume().run()
    usages = [request.usage for request in run.server.requests]
    whole = sum(usage["input"] + usage["cache_read"] + usage["cache_write"] for usage in usages)
    assert sum(usage["cache_read"] for usage in usages) / whole > 0.9


def test_the_cache_holds_across_a_turn_of_many_calls(rig):
    many = Say(calls=[("look", {"path": str(n)}) for n in range(15)])
    run = rig([call("look", path="a"), many, FINISH], tools=[Tool(look)])
    run.agent.run()
    _, before, after = (request.usage for request in run.server.requests)
    assert after["cache_read"] == before["cache_read"] + before["cache_write"]


def test_three_hundred_turns_fit_a_small_window_and_survive_a_resume(rig, model):
    def script(request):
        turn = len(run.journal.all(Reply))
        return FINISH if turn == 299 else thinking(Say("Reading on. " * 20) + call("look", path=str(turn)))

    limits = {"context_window": 16_000, "max_tokens": 2000, "max_turns": 160, "budget": 20}
    run = rig(script, server={"window": 16_000, "ask": "THE NOTES"}, tools=[Tool(look)], model=model, **limits)
    assert run.agent.run().kind == "turn_limit"
    before = run.agent.history.messages
    assert run.resume().history.messages == before
    assert run.agent.run() == ("finished", "Fixed")
    assert not run.server.rejected
    pruned, compacted = len(run.journal.all(Pruned)), len(run.journal.all(Compacted))
    assert pruned and compacted and pruned + compacted < 35
    assert run.server.requests[-1].prompts[0].startswith("Fix the bug.")
    assert "THE NOTES" in run.server.requests[-1].prompts[0]
    assert run.cost == pytest.approx(run.server.bill)
    assert len(run.journal.all(Granted)) == 2


def test_compacting_on_request_keeps_the_task_the_plan_and_the_last_message(rig):
    script = [call("plan", text="MY PLAN") + call("todo", open=["test"], done=["read"]), "One.", "Two."]
    run = rig(script, server={"ask": "THE NOTES"})
    run.agent.compact()
    assert run.server.requests == []
    run.agent.run()
    run.agent.say("And the docs.")
    run.agent.compact()
    run.agent.run()
    sent = run.server.requests[-1].text
    assert all(part in sent for part in ("Fix the bug.", "THE NOTES", "MY PLAN", "[x] read\n[ ] test", "And the docs."))
    assert not run.server.rejected


def test_compacting_gives_up_the_calls_of_a_turn_that_was_stopped(rig):
    run = rig([call("look", path="a"), "The end."], tools=[Tool(look, "outside")])
    with pytest.raises(Waiting):
        run.agent.run()
    run.resume().compact()
    assert (len(run.journal.all(Compacted)), run.agent.history.pending) == (1, [])
    assert "did not run" in run.results[0]
