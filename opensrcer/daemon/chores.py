"""What the daemon does between runs: tell the user, keep the machine awake, and clean up."""

import logging
import os
import shutil
import signal
import subprocess
import time
from concurrent.futures import ThreadPoolExecutor
from contextlib import suppress

import msgspec

from dispatches.events import State
from dispatches.supervisor import Supervisor
from opensrcer import layers, views
from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.workflow import cleanup

logger = logging.getLogger(__name__)
# Each holds its lock for as long as `cat` has input, and so never outlives the daemon.
_INHIBITORS = (
    ("systemd-inhibit", "--no-ask-password", "--what=sleep:idle", "--who=opensrcer", "--why=Fixing issues", "cat"),
    ("caffeinate", "-i", "cat"),
)
_CACHE_CHECK_S = 600


class Chores:
    def __init__(self, home: Home) -> None:
        self._home = home
        self._rested: list[State] = []
        self._paused: set[str] = set()
        self._inhibitor: subprocess.Popen[bytes] | None = None
        self._cleaner, self._notifier = ThreadPoolExecutor(1), ThreadPoolExecutor(1)
        self._next_cache_check = 0.0
        self._cleaner.submit(cleanup.trees, home)

    def rested(self, state: State) -> None:
        self._rested.append(state)

    def attend(self, supervisor: Supervisor) -> None:
        self._stay_awake(supervisor.is_busy)
        states = supervisor.busy
        paused = {state.lane: state for state in states if state.outages}
        news = [paused[lane] for lane in paused.keys() - self._paused]
        self._paused = set(paused)
        rested, self._rested = self._rested, []
        for state in news + [s for s in rested if s.status == "waiting" or s.outcome == "ready"]:
            self._notifier.submit(self._notify, "needs_you", state)
        open_batches = {state.batch.id for state in states if state.batch}
        worked = (state for state in rested if state.task == "work")
        for state in {s.batch.id: s for s in worked if s.batch and s.batch.id not in open_batches}.values():
            self._notifier.submit(self._notify, "batch_ended", state)
        if rested:
            self._cleaner.submit(cleanup.trees, self._home)
        if rested and time.monotonic() >= self._next_cache_check:
            self._next_cache_check = time.monotonic() + _CACHE_CHECK_S
            self._cleaner.submit(lambda: cleanup.caches(self._home, layers.load(self._home, os.environ).cache_mb))

    def _stay_awake(self, wanted: bool) -> None:
        if wanted and not self._inhibitor:
            if command := next((command for command in _INHIBITORS if shutil.which(command[0])), None):
                quiet = subprocess.DEVNULL
                self._inhibitor = subprocess.Popen(command, stdin=subprocess.PIPE, stdout=quiet, stderr=quiet)
        elif self._inhibitor and not wanted:
            self._notifier.submit(self._inhibitor.communicate)
            self._inhibitor = None

    def _notify(self, event: str, state: State) -> None:
        try:
            command = layers.load(self._home, os.environ).notify_command
        except Refusal as error:
            return logger.warning("%s", error)
        if not command:
            return None
        batch, about = state.batch and state.batch.id, [views.summary(state, self._home.logs)]
        if event == "batch_ended":
            about = [summary for summary in views.listing(self._home)[0] if summary.batch == batch]
        facts = {"event": event, "batch": batch, "cost_usd": sum(s.cost_usd for s in about), "dispatches": about}
        with subprocess.Popen(command, shell=True, stdin=subprocess.PIPE, start_new_session=True) as process:
            with suppress(subprocess.TimeoutExpired):
                process.communicate(msgspec.json.encode(facts) + b"\n", timeout=60)
            if process.poll() is None:
                os.killpg(process.pid, signal.SIGKILL)
        return None
