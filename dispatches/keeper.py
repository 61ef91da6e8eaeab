"""The parent of a run. It outlasts the worker, ends whatever the worker left, and closes the log."""

import ctypes
import os
import signal
import sys
import time
from collections.abc import Callable
from contextlib import suppress
from pathlib import Path
from typing import NoReturn

import psutil

from dispatches import log
from dispatches.catalog import Reader
from dispatches.events import Ending, Started

TIMED_OUT = "The time limit was reached."
_PR_SET_PDEATHSIG, _PR_SET_CHILD_SUBREAPER = 1, 36


def keep(path: Path, seconds: float, work: Callable[[], None], clean_up: Callable[[], None]) -> None:
    """Run `work` in a child for at most `seconds`. The caller holds the liveness lock, and has no other child."""
    os.setsid()
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    keeper, began = os.getpid(), time.monotonic()
    worker = fork(lambda: _as_worker(path, keeper, began, work))

    def end(number: int, _: object) -> None:
        end_descendants(keeper)
        if number == signal.SIGALRM:
            log.append(path, Ending("timed_out", TIMED_OUT))

    ends = (signal.SIGALRM, signal.SIGTERM, signal.SIGINT, signal.SIGHUP)
    for number in ends:
        signal.signal(number, end)
    signal.setitimer(signal.ITIMER_REAL, max(seconds, 0.001))
    try:
        while os.wait()[0] != worker:
            pass
    finally:
        signal.pthread_sigmask(signal.SIG_BLOCK, ends)
        _sweep()
    clean_up()
    Reader(path).close(time.monotonic() - began)


def fork(function: Callable[[], None]) -> int:
    """Run `function` in a child, which never returns to the caller."""
    if child := os.fork():
        return child
    try:
        function()
    except BaseException:  # noqa: BLE001 (it must not unwind into the parent's code)
        sys.excepthook(*sys.exc_info())
        os._exit(1)
    os._exit(0)


def _as_worker(path: Path, keeper: int, began: float, work: Callable[[], None]) -> None:
    """If the keeper itself is killed, the worker takes its tree down with it."""

    def orphaned(*_: object) -> NoReturn:
        _sweep()
        os._exit(1)

    signal.signal(signal.SIGHUP, orphaned)
    for number in (signal.SIGINT, signal.SIGQUIT):  # A script's `&` ignores them, and commands would inherit that.
        signal.signal(number, signal.SIG_DFL)
    _prctl(_PR_SET_CHILD_SUBREAPER, 1)
    _prctl(_PR_SET_PDEATHSIG, signal.SIGHUP)
    if os.getppid() == keeper:
        log.append(path, Started(os.getpid(), keeper, began))
        work()


def end_descendants(pid: int) -> None:
    with suppress(psutil.NoSuchProcess):
        for process in psutil.Process(pid).children(recursive=True):
            with suppress(psutil.Error):
                process.kill()


def _sweep() -> None:
    """Orphans come to a subreaper, so it has no descendant left once it has no child."""
    with suppress(ChildProcessError):
        while True:
            if os.waitpid(-1, os.WNOHANG)[0] == 0:
                end_descendants(os.getpid())
                time.sleep(0.002)


def _prctl(option: int, value: int) -> None:
    if sys.platform == "linux":
        ctypes.CDLL(None).prctl(option, ctypes.c_ulong(value), 0, 0, 0)
