"""Appending to a log, reading it as it grows, and the lock that says a run is alive."""

import fcntl
import os
import time
from collections.abc import Iterable, Iterator
from contextlib import contextmanager
from pathlib import Path

from dispatches import lines
from dispatches.events import Created, Event, now


def create(folder: Path, event: Created, secrets: Iterable[str] = ()) -> Path:
    """Start a log whose name sorts by time. It appears with its first line, or not at all."""
    folder.mkdir(mode=0o700, parents=True, exist_ok=True)
    path = folder / f"{new_id()}.log"
    draft = path.with_suffix(".new")
    draft.touch(mode=0o600)
    try:
        append(draft, event, secrets)
        draft.rename(path)
    finally:
        draft.unlink(missing_ok=True)
    return path


def new_id() -> str:
    return f"{now():%Y%m%d-%H%M%S-%f}"[:-3] + os.urandom(3).hex()


def append(path: Path, event: Event, secrets: Iterable[str] = (), *, unless_past: int | None = None) -> bool:
    """Add one whole line, unless the file has grown past a given size. Says whether it did."""
    line = lines.encode(event)
    for secret in secrets:
        if secret.encode() in line:
            line = _masked(line, secret)
    with open(path, "a+b", opener=lambda name, flags: os.open(name, flags & ~os.O_CREAT)) as file:
        # The log's own lock belongs to its run, so appends take the folder's.
        with locked(path.parent):
            size = os.fstat(file.fileno()).st_size
            if unless_past is not None and size > unless_past:
                return False
            if size and os.pread(file.fileno(), 1, size - 1) != b"\n":
                line = lines.TORN + line
            file.write(line)
            file.flush()
        if event.durable:
            os.fsync(file.fileno())
    return True


def _masked(line: bytes, secret: str) -> bytes:
    """The half for people is derived anew, since it may hold a secret cut short."""
    event = lines.decode(line.replace(secret.encode(), b"[key]"))
    assert event is not None
    return lines.encode(event)


@contextmanager
def locked(path: Path) -> Iterator[None]:
    descriptor = os.open(path, os.O_RDONLY)
    try:
        fcntl.flock(descriptor, fcntl.LOCK_EX)
        yield
    finally:
        os.close(descriptor)


def claim(path: Path) -> int:
    """Take the liveness lock. It is held until every copy of the returned descriptor is closed."""
    descriptor = os.open(path, os.O_RDONLY)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    return descriptor


def is_alive(path: Path) -> bool:
    with path.open("rb") as file:
        try:
            fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
        except BlockingIOError:
            return True
    return False


class Tail:
    """Reads what a log has gained, in constant memory. `offset` is the end of the last line given out."""

    def __init__(self, path: Path, offset: int = 0) -> None:
        self.path = path
        self.offset = offset

    def lines(self) -> Iterator[bytes]:
        """Whole lines only: a half-written last one waits for the next call."""
        with self.path.open("rb", buffering=1 << 16) as file:
            file.seek(self.offset)
            for line in file:
                if not line.endswith(b"\n"):
                    return
                self.offset += len(line)
                yield line

    def wake_ups(self) -> Iterator[None]:
        """Yields at once, then when the log has grown, and four times a second if it hasn't.

        For one file in one process, polling costs less than loading a watcher does.
        """
        while True:
            size = self.path.stat().st_size
            yield
            for _ in range(16):
                time.sleep(0.015)
                if self.path.stat().st_size != size:
                    break

    def events(self) -> Iterator[Event]:
        return (event for event in map(lines.decode, self.lines()) if event is not None)


def read(path: Path) -> Iterator[Event]:
    return Tail(path).events()
