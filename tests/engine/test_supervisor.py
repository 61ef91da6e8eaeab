import errno
import os
import signal
import sys
from pathlib import Path

import psutil
import pytest

from dispatches import catalog, log
from dispatches.events import Created, Ending
from dispatches.fold import MOST_CRASHES
from dispatches.queue import NO_KEYS, Limits
from dispatches.spare import Spare
from dispatches.supervisor import Supervisor, Ticket
from tests.support import clean_env, is_gone, until


class Yard:
    def __init__(self, folder):
        self.folder = folder
        self.spare = Spare([sys.executable, str(Path(__file__).with_name("rogue.py"))], clean_env(folder))
        self.supervisor = Supervisor(folder, self.spare)

    def start(self, supplies=b"", timeout=600):
        self.path = log.create(self.folder, Created(kind="fix", title="", budget_usd=1, timeout_s=timeout))
        self.supervisor.tickets[self.path.stem] = Ticket(supplies, Limits(1, 10))
        self.supervisor.poll([self.path.stem])
        until(self.path.with_suffix(".pids").exists)
        self.pids = [int(pid) for pid in self.path.with_suffix(".pids").read_text().split()]
        assert len(self.pids) == 4
        return self.state

    @property
    def state(self):
        return catalog.Reader(self.path).advance()

    def until(self, condition):
        return until(lambda: self.supervisor.poll() or (condition(self.state) and self.state))

    def ended(self):
        return self.until(lambda state: state.status == "ended")

    def survivors(self):
        return [pid for pid in self.pids if not is_gone(pid)]


@pytest.fixture
def yard(tmp_path):
    yard = Yard(tmp_path)
    yield yard
    yard.supervisor.append(yard.path.stem, Ending("stopped", ""))
    yard.ended()
    yard.spare.close()


def test_nothing_outlives_a_run_that_ends_well(yard):
    yard.start(b"finish")
    assert yard.ended().outcome == "ready"
    assert yard.survivors() == []
    assert yard.path.with_suffix(".cleaned").exists()
    assert yard.until(lambda _: not yard.supervisor.tickets)


def test_nothing_outlives_a_stop(yard):
    state = yard.start()
    yard.supervisor.append(state.id, Ending("stopped", ""))
    assert yard.ended().outcome == "stopped"
    assert yard.survivors() == []
    assert is_gone(state.pid)


def test_a_worker_that_logs_cost_past_its_budget_is_killed_with_its_tree(yard):
    yard.start(b"overspend")
    ended = yard.ended()
    assert (ended.outcome, ended.cost_usd) == ("over_budget", 5)
    assert yard.survivors() == []


def test_the_deadline_holds_with_no_daemon(yard):
    yard.start(timeout=3)
    yard.spare.close()
    until(lambda: yard.state.status == "ended")
    assert yard.state.outcome == "timed_out"
    assert yard.survivors() == []


@pytest.mark.parametrize("victim", ["pid", "keeper"])
def test_nothing_outlives_kill_9(yard, victim):
    state = yard.start()
    yard.supervisor.tickets.clear()
    os.kill(getattr(state, victim), signal.SIGKILL)
    assert yard.until(lambda state: state.reason == NO_KEYS).crashes == 1
    assert yard.survivors() == []


def test_a_crashed_worker_is_resumed_a_bounded_number_of_times(yard):
    yard.start()
    for run in range(1, MOST_CRASHES + 1):
        os.kill(yard.until(lambda state, run=run: state.runs == run and state.pid).pid, signal.SIGKILL)
    assert yard.ended().outcome == "crashed"


def test_a_new_supervisor_picks_up_a_live_run_and_a_dead_spare_is_replaced(yard):
    state = yard.start()
    psutil.Process(state.keeper).parent().kill()
    yard.supervisor = Supervisor(yard.folder, yard.spare)
    assert yard.state.pid == state.pid
    yard.supervisor.append(state.id, Ending("stopped", ""))
    assert yard.ended().outcome == "stopped"
    assert yard.start().status == "running"


def test_a_pid_in_a_dead_log_is_never_signalled(yard, tmp_path):
    state = yard.start()
    (tmp_path / "copy").mkdir()
    copy = tmp_path / "copy" / yard.path.name
    copy.write_bytes(yard.path.read_bytes())
    log.append(copy, Ending("stopped", ""))
    Supervisor(copy.parent, yard.spare)
    assert catalog.Reader(copy).advance().outcome == "stopped"
    assert not is_gone(state.pid)


def test_nothing_starts_while_the_grant_cannot_be_written(yard, monkeypatch):
    yard.path = log.create(yard.folder, Created(kind="fix", title="", budget_usd=1, timeout_s=600))
    yard.supervisor.tickets[yard.path.stem] = Ticket(b"finish", Limits(1, 10))

    def full(*_):
        raise OSError(errno.ENOSPC, "No space left on device")

    with monkeypatch.context() as patch:
        patch.setattr(log, "append", full)
        yard.supervisor.poll([yard.path.stem])
    assert (yard.state.status, log.is_alive(yard.path)) == ("queued", False)
    assert yard.ended().outcome == "ready"
