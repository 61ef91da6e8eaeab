"""Starts queued runs, reads every open log for itself, and ends a run that passes a limit."""

import logging
import os
from collections.abc import Callable, Iterable, Iterator, Sequence
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

import psutil

from dispatches import catalog, keeper, log, queue
from dispatches.catalog import Reader
from dispatches.events import Ending, Event, Granted, Held, State, now
from dispatches.fold import closing
from dispatches.spare import Spare

logger = logging.getLogger(__name__)


class Ticket(NamedTuple):
    """What a run needs beside its log. It is kept in memory alone, until the dispatch has ended."""

    supplies: bytes
    limits: queue.Limits


class Supervisor:
    def __init__(self, folder: Path, spare: Spare, on_rest: Callable[[State], None] = lambda _: None) -> None:
        """`on_rest` hears of each dispatch that ends or begins to wait for a person."""
        self.folder = folder
        self.tickets: dict[str, Ticket] = {}
        self._spare = spare
        self._on_rest = on_rest
        self._busy: dict[str, Reader] = {}
        self._resting: dict[str, State] = {}
        """Those that wait, and the ended ones that a cap may still count."""
        self.poll(catalog.ids(folder))

    @property
    def states(self) -> list[State]:
        return [*self._resting.values(), *self.busy]

    @property
    def busy(self) -> list[State]:
        """The queued and the running."""
        return [reader.state for reader in self._busy.values()]

    @property
    def is_busy(self) -> bool:
        return any(id in self.tickets or reader.state.status == "running" for id, reader in self._busy.items())

    def append(self, id: str, *events: Event, secrets: Sequence[str] = ()) -> None:
        reader = self._busy.get(id) or Reader(self._path(id))
        for event in events:
            log.append(reader.path, event, secrets)
        self._busy[id] = reader

    def poll(self, changed: Iterable[str] = ()) -> None:
        """Catch up with the logs, and do what they call for."""
        for id in changed:
            if id not in self._busy:
                with self._alone(id):
                    self._open(id)
        self._attend_all()
        if any(reader.state.status == "queued" for reader in self._busy.values()):
            limits = {id: ticket.limits for id, ticket in self.tickets.items()}
            for id, event in list(queue.decide(self.states, limits, now())):
                with self._alone(id):
                    self._carry_out(self._busy[id], event)

    def _attend_all(self) -> None:
        for id, reader in list(self._busy.items()):
            with self._alone(id):
                self._attend(reader)

    @contextmanager
    def _alone(self, id: str) -> Iterator[None]:
        """Trouble with one log, or a full disk, stops nothing else. The next poll tries again."""
        try:
            yield
        except FileNotFoundError:
            if (reader := self._busy.pop(id, None)) and reader.state.keeper:
                keeper.end_descendants(reader.state.keeper)
            self.tickets.pop(id, None)
        except OSError as error:
            logger.warning("%s: %s", id, error)

    def _open(self, id: str) -> None:
        reader = Reader(self._path(id))
        state = reader.advance()
        if reader.problem:  # It will never run, but what it spent still counts.
            state.ending = Ending("error", reader.problem)
            self._rest(closing(state, state.updated or now(), 0).summary)
        elif state.status in ("queued", "running") or state.ending:
            self._busy[id] = reader
        else:
            self._rest(state)

    def _rest(self, state: State) -> None:
        recent = state.spending and now() - state.spending[-1][0] < queue.DAY
        if state.status == "waiting" or recent or (state.batch and state.spending):
            self._resting[state.id] = state

    def _attend(self, reader: Reader) -> None:
        self._resting.pop(reader.state.id, None)
        if reader.state.status == "queued" and reader.path.stat().st_size == reader.tail.offset:
            return None
        state = reader.advance()
        if state.status == "running" and log.is_alive(reader.path):
            return self._enforce(reader)
        reader.close()
        if (state := reader.state).status in ("ended", "waiting"):
            del self._busy[state.id]
            if state.status == "ended":
                self.tickets.pop(state.id, None)
            self._rest(state)
            self._on_rest(state)
        return None

    def _enforce(self, reader: Reader) -> None:
        state = reader.state
        breach = None if state.ending else _breach(state)
        try:
            if breach:
                log.append(reader.path, breach)
        finally:
            # Once the worker is gone, the keeper's children are its own cleaners.
            if (breach or state.ending) and state.keeper and psutil.pid_exists(state.pid or 0):
                keeper.end_descendants(state.keeper)

    def _carry_out(self, reader: Reader, event: Granted | Held | Ending) -> None:
        state = reader.state
        if isinstance(event, Granted):
            lock = log.claim(reader.path)
            try:
                log.append(reader.path, event)
                supplies = self.tickets[state.id].supplies
                self._spare.launch(reader.path, _seconds_left(state), lock, supplies)
            finally:
                os.close(lock)
                reader.advance()
        elif isinstance(event, Ending) or event.reason != state.reason:
            log.append(reader.path, event)

    def _path(self, id: str) -> Path:
        return self.folder / f"{id}.log"


def _seconds_left(state: State) -> float:
    left = state.timeout_s - catalog.elapsed_s(state)
    return min(left, (state.batch.until - now()).total_seconds()) if state.batch and state.batch.until else left


def _breach(state: State) -> Ending | None:
    if state.charged_usd > state.ceiling_usd + 1e-9:
        return Ending("over_budget", f"The log shows ${state.charged_usd:.2f}, past the budget, so the run was killed.")
    return Ending("timed_out", keeper.TIMED_OUT) if _seconds_left(state) <= 0 else None
