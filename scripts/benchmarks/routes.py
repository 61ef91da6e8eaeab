"""What each route sends to the model for the same ten fixes, the review included."""

from scripts.benchmarks import trials
from scripts.benchmarks.agents import SUMMARY, Opensrcer
from scripts.benchmarks.project import BUGS, Bug
from tests.sample import NO_FINDINGS
from tests.standins.model import ModelServer, Request

HEAD = ("Ten fixes", "Calls", "Input tokens", "Of them, cache reads", "Output tokens", "Bill")


def rows() -> list[tuple[str, ...]]:
    with trials.fresh(Opensrcer) as agent:
        return [
            _row("`quick`", [call for bug in BUGS for call in _fix(agent, bug, "quick", bug.test.diff + bug.fix.diff)]),
            _row("`agent`", [call for bug in BUGS for call in _fix(agent, bug, "agent")]),
            _row(
                "`quick` fails, then `agent`",
                [call for bug in BUGS for call in _fix(agent, bug, "quick", bug.test.diff)],
            ),
        ]


def _fix(agent: Opensrcer, bug: Bug, route: str, quick_diff: str = "") -> list[Request]:
    def ask(request: Request) -> str:
        return f"{SUMMARY}\n\n```diff\n{quick_diff}```" if quick_diff and request.number == 0 else NO_FINDINGS

    repo = trials.new_repo(agent)
    moves = trials.fix_moves(agent, repo, bug)
    if quick_diff:  # Its test is in place, and has been seen to fail.
        del moves[1:4]
    with ModelServer(moves, ask=ask) as model, agent.running(model, repo, "--route", route, issue=bug.issue) as process:
        process.wait(300)
    assert agent.user.json("show", trials.last_log(agent).stem)["verdict"] == "proven"
    return model.requests


def _row(label: str, calls: list[Request]) -> tuple[str, ...]:
    def tokens(*kinds: str) -> str:
        return f"{sum(call.usage[kind] for call in calls for kind in kinds):,}"

    counts = tokens("input", "cache_read", "cache_write"), tokens("cache_read"), tokens("output")
    return label, str(len(calls)), *counts, f"${sum(call.usd for call in calls):.3f}"
