"""A worker's hold on its own log."""

import threading
import time
from collections.abc import Callable, Iterable
from itertools import takewhile
from pathlib import Path
from typing import TypeVar

from dispatches import log
from dispatches.events import Event, State
from dispatches.fold import fold, step

E = TypeVar("E", bound=Event)
SHORTEST_SECRET = 12


class Journal:
    """Every event so far, and their fold. Any thread may append; no secret reaches the file."""

    def __init__(self, path: Path, secrets: Iterable[str] = ()) -> None:
        self.path = path
        self.events: list[Event] = list(log.read(path))
        self.state: State = fold(self.events, path.stem)
        self.lock = threading.RLock()
        self.listener: Callable[[Event], None] = lambda _: None
        """Hears of each event once it is written."""
        self._secrets = maskable(secrets)
        self.deadline = (self.state.clock or time.monotonic()) + self.state.timeout_s - self.state.elapsed_s
        """When the dispatch's time is up, by `time.monotonic`."""

    def append(self, event: Event) -> None:
        with self.lock:
            log.append(self.path, event, self._secrets)
            self.events.append(event)
            self.state = step(self.state, event)
            self.listener(event)

    def all(self, kind: type[E]) -> list[E]:
        return [event for event in self.events if isinstance(event, kind)]

    def since(self, mark: type[Event], *, kind: type[E]) -> list[E]:
        """The events of a kind that follow the last `mark`."""
        recent = takewhile(lambda event: not isinstance(event, mark), reversed(self.events))
        return [event for event in recent if isinstance(event, kind)][::-1]

    def last(self, kind: type[E]) -> E | None:
        return next((event for event in reversed(self.events) if isinstance(event, kind)), None)


def maskable(secrets: Iterable[str]) -> list[str]:
    """Local servers take placeholder keys such as "none": ordinary words, which must not be masked."""
    return [secret for secret in secrets if len(secret) >= SHORTEST_SECRET]
