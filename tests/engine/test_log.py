import json
import subprocess
import sys
import tracemalloc
from pathlib import Path

import pytest

from dispatches import catalog, lines, log
from dispatches.events import Closed, Created, Damaged, Ending, Granted, Held, Reserved, Settled
from dispatches.fold import fold
from dispatches.journal import Journal
from dispatches.meter import Meter, OverBudget
from tests.support import running_journal

NASTY = 'a\tb\nc\r\x1b[2J\x7f\x85\u2028\u202e "é😀\\'


def finished(folder, cost=0.25):
    journal = running_journal(folder)
    meter = Meter(journal)
    meter.settle(meter.reserve(1), cost)
    journal.append(Ending("ready", "done"))
    catalog.Reader(journal.path).close()
    return journal.path


def test_a_line_has_a_harmless_half_for_people_and_an_exact_one_for_programs():
    line = lines.encode(Held(NASTY)).decode()
    words, data = line.removesuffix("\n").split("\t")
    assert len(line.splitlines()) == 1
    assert words.isprintable()
    assert data.isprintable()
    assert " [held] reason=" in words
    assert json.loads(data)["reason"] == NASTY


def test_a_half_written_line_is_waited_for(tmp_path):
    path = running_journal(tmp_path).path
    tail, line = log.Tail(path), lines.encode(Held("later"))
    assert len(list(tail.events())) == 2
    with path.open("ab", buffering=0) as file:
        file.write(line[:30])
        assert list(tail.events()) == []
        file.write(line[30:])
    assert [event.reason for event in tail.events()] == ["later"]


def test_an_append_after_a_torn_line_is_whole_and_the_tear_costs_nothing(tmp_path):
    path = running_journal(tmp_path).path
    with path.open("ab") as file:
        file.write(lines.encode(Reserved("1", 1.5, 0))[:-9])
    log.append(path, Held("after"))
    events = list(log.read(path))
    assert events[-1].reason == "after"
    assert (fold(events).damaged, fold(events).charged_usd) == (1, 0)


def test_an_unknown_type_is_passed_over_but_a_known_one_with_bad_fields_is_damage():
    assert lines.decode(b'x\t{"type":"from-the-future"}\n') is None
    for line in (b'x\t{"type":"settled","usd":"much"}\n', b"no tab\n", b"x\t[]\n", b'x\t{"type":"\xff"}\n'):
        assert isinstance(lines.decode(line), Damaged)


def test_money_whose_record_is_damaged_counts_as_spent():
    start = [Created(kind="fix", title="", budget_usd=2, timeout_s=1), Granted(2)]
    assert fold([*start, Damaged()]).charged_usd == 2
    assert fold([*start, Damaged(), Settled("1", 0.1, 0.1)]).charged_usd == 0.1
    assert fold([*start, Damaged(), Damaged(), Reserved("2", 0.5, 0.3)]).charged_usd == 0.8
    assert fold([*start, Reserved("1", 0.5, 0), Damaged(), Reserved("2", 0.2, 0)]).charged_usd == 0.7


def test_appends_from_many_processes_stay_whole(tmp_path):
    path = running_journal(tmp_path).path
    code = (
        "import sys, pathlib; from dispatches import log, events\n"
        "for _ in range(30): log.append(pathlib.Path(sys.argv[1]), events.Held('x' * 100_000))"
    )
    writers = [subprocess.Popen([sys.executable, "-c", code, path]) for _ in range(4)]
    assert [writer.wait() for writer in writers] == [0] * 4
    assert sum(isinstance(event, Held) for event in log.read(path)) == 120


def test_a_secret_reaches_neither_half_even_where_that_is_cut_short(tmp_path):
    secret = "sk-canary-0123456789abcdefghijklmnop"
    journal = Journal(running_journal(tmp_path).path, [secret])
    journal.append(Held("x" * 95 + secret))
    assert b"canary" not in journal.path.read_bytes()


def test_the_meter_refuses_what_does_not_fit_and_logs_nothing(tmp_path):
    journal = running_journal(tmp_path, budget=1)
    meter = Meter(journal)
    call = meter.reserve(0.75)
    for usd in (0.26, -1, float("nan")):
        with pytest.raises(OverBudget):
            meter.reserve(usd)
    assert len(journal.all(Reserved)) == 1
    meter.settle(call, 0.1)
    assert meter.room_usd == 0.9


def test_on_a_full_disk_no_call_is_reserved(tmp_path):
    journal = running_journal(tmp_path)
    journal.path = Path("/dev/full")
    with pytest.raises(OSError, match="No space"):
        Meter(journal).reserve(0.1)
    assert journal.state.reserved == {}


def test_a_call_in_flight_stays_charged_when_the_run_dies(tmp_path):
    journal = running_journal(tmp_path)
    Meter(journal).reserve(0.4)
    assert catalog.Reader(journal.path).checked().status == "queued"
    catalog.Reader(journal.path).close()
    closed = list(log.read(journal.path))[-1]
    assert isinstance(closed, Closed)
    assert (closed.cost_usd, closed.summary.crashes) == (0.4, 1)


def test_the_closing_line_alone_gives_the_same_state_as_the_whole_log(tmp_path):
    path = finished(tmp_path)
    assert catalog.Reader(path).state == catalog.Reader(path, whole=True).advance()


def test_files_that_are_not_our_logs_are_reported_and_the_rest_served(tmp_path):
    good = finished(tmp_path)
    (tmp_path / "empty.log").touch()
    (tmp_path / "foreign.log").write_bytes(b"GET /\n\xff\xfe\n")
    (tmp_path / "folder.log").mkdir()
    (tmp_path / "newer.log").write_bytes(good.read_bytes().replace(b'"format":1', b'"format":2'))
    states, problems = catalog.survey(tmp_path)
    assert [state.id for state in states] == [good.stem]
    assert [problem.split()[0] for problem in problems] == ["empty.log", "folder.log", "foreign.log", "newer.log"]
    assert "format 2" in problems[-1]


def test_any_unique_start_or_end_names_a_log(tmp_path):
    first, second = finished(tmp_path).stem, finished(tmp_path).stem
    assert catalog.matching(tmp_path, first[-7:]) == catalog.matching(tmp_path, first[:-1]) == [first]
    assert catalog.matching(tmp_path, first[:3]) == sorted([first, second])
    assert catalog.matching(tmp_path, "") == catalog.matching(tmp_path, f"../{tmp_path.name}/{first}") == []


def test_a_long_log_is_folded_in_constant_memory(tmp_path):
    path = running_journal(tmp_path).path
    with path.open("ab") as file:
        file.write(lines.encode(Held("x" * 2000)) * 10_000)
    tracemalloc.start()
    catalog.Reader(path).advance()
    peak = tracemalloc.get_traced_memory()[1]
    tracemalloc.stop()
    assert peak < 2_000_000
