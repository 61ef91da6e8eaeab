"""Logs of every released format must open whole. The fixtures are never edited."""

import json
from pathlib import Path

import pytest

from dispatches import catalog, lines
from dispatches.events import Damaged
from opensrcer import views

FOLDER = Path(__file__).parent / "fixtures/format-1"
EXPECTED = json.loads((FOLDER / "expected.json").read_text())


def holds(ours, theirs):
    """Whether every value that was written is still there when read."""
    if isinstance(theirs, dict):
        return all(name in ours and holds(ours[name], value) for name, value in theirs.items())
    if isinstance(theirs, list):
        return len(ours) == len(theirs) and all(map(holds, ours, theirs))
    return ours == theirs


def test_there_is_one_of_each_kind():
    assert {state.kind for state in catalog.survey(FOLDER)[0]} == {"fix", "ask", "chat"}


@pytest.mark.parametrize("id", EXPECTED)
def test_a_log_of_format_1_opens_whole(id):
    path = FOLDER / f"{id}.log"
    for line in path.read_bytes().splitlines():
        event = lines.decode(line)
        assert event is not None
        assert not isinstance(event, Damaged)
        assert holds(json.loads(lines.encode(event).partition(b"\t")[2]), json.loads(line.partition(b"\t")[2]))
    detail = views.detail(path)
    seen = {name: getattr(detail, name) for name in ("kind", "outcome", "verdict", "cost_usd", "answer")}
    assert seen | {"calls": len(detail.turns), "diff_lines": detail.diff.count("\n")} == EXPECTED[id]
