"""The folder of logs: finding one, and knowing the state of each without an index."""

import os
import re
import time
from pathlib import Path

from dispatches import lines, log
from dispatches.events import FORMAT, Closed, Created, Event, State, now
from dispatches.fold import closing, step

_OURS = re.compile(rb'[^\t\n]*\t\{"type":"created",(?:"at":"[^"]*",)?"format":%d,' % FORMAT)
_EDGE = 4096


class Unreadable(Exception):
    """A file among the logs that is not a log of ours."""


class Reader:
    """A log's state, kept up to date by `advance`. If its last line closes a run, only that line is read."""

    def __init__(self, path: Path, *, whole: bool = False) -> None:
        self.path = path
        summary, size = (None, 0) if whole else _closing_summary(str(path), path.stem)
        self.state = summary or State(id=path.stem)
        self.tail = log.Tail(path, size if summary else 0)
        self._format = FORMAT if summary else None

    def take(self, event: Event) -> None:
        if isinstance(event, Created):
            self._format = event.format
        self.state = step(self.state, event)

    def advance(self) -> State:
        for event in self.tail.events():
            self.take(event)
        return self.state

    @property
    def problem(self) -> str:
        if self._format is None:
            return "is not a dispatch's log, or its first line is damaged" if self.tail.offset else "holds no event"
        return "" if self._format == FORMAT else f"has format {self._format}; upgrade opensrcer to read it"

    def checked(self) -> State:
        """The state as people should see it: a run whose processes are all gone is not running."""
        state = self.advance()
        if self.problem:
            raise Unreadable(f"{self.path.name} {self.problem}.")
        if state.status == "running" and not log.is_alive(self.path) and self.advance().status == "running":
            return closing(self.state, self.state.updated or now(), _ran_s(self.state)).summary
        return self.state

    def close(self, ran_s: float | None = None) -> None:
        """Close a run whose processes are gone, or end a dispatch that was told to while it had none."""
        while True:
            size = self.path.stat().st_size
            state = self.advance()
            if state.status != "running" and not state.ending:
                return
            log.append(self.path, closing(state, now(), _ran_s(state) if ran_s is None else ran_s), unless_past=size)


def _ran_s(state: State) -> float:
    """How long a run that died unobserved had lasted, as far as its log tells."""
    return max(0.0, (state.updated - state.started).total_seconds()) if state.started and state.updated else 0.0


def elapsed_s(state: State) -> float:
    return state.elapsed_s + (max(0.0, time.monotonic() - state.clock) if state.clock else 0.0)


def _closing_summary(path: str, id: str) -> tuple[State | None, int]:
    descriptor = os.open(path, os.O_RDONLY | os.O_NONBLOCK)
    try:
        size = os.fstat(descriptor).st_size
        head, end = os.pread(descriptor, 1024, 0), os.pread(descriptor, _EDGE, max(0, size - _EDGE))
    finally:
        os.close(descriptor)
    start = end.rfind(b"\n", 0, -1) + 1
    if start and end.endswith(b"\n") and _OURS.match(head) and isinstance(last := lines.decode(end[start:]), Closed):
        last.summary.id = id
        return last.summary, size
    return None, size


def ids(folder: Path) -> list[str]:
    """Oldest first."""
    return sorted(name[:-4] for name in os.listdir(folder) if name.endswith(".log")) if folder.is_dir() else []


def matching(folder: Path, name: str) -> list[str]:
    """The ids that `name` is, begins or ends."""
    if "/" not in name and os.path.isfile(folder / f"{name}.log"):
        return [name]
    return [id for id in ids(folder) if name and (id.startswith(name) or id.endswith(name))]


def survey(folder: Path) -> tuple[list[State], list[str]]:
    """The state of every log, oldest first, and what is wrong with the files that have none."""
    states, problems = [], []
    for id in ids(folder):
        try:
            states.append(_closing_summary(f"{folder}/{id}.log", id)[0] or Reader(folder / f"{id}.log").checked())
        except Unreadable as error:
            problems.append(str(error))
        except OSError as error:
            problems.append(f"{id}.log can't be read: {error.strerror}.")
    return states, problems
