"""Which queued dispatches may start, and why the others may not. Nothing here reads a file or a clock."""

from collections.abc import Iterator, Mapping
from datetime import datetime, timedelta
from typing import NamedTuple

from dispatches.events import Ending, Granted, Held, State

DAY = timedelta(hours=24)
NO_KEYS = "Waiting for keys, which are kept in memory only."
PAUSED = "Paused"
"""How the reason begins of all that an outage holds."""


class Limits(NamedTuple):
    max_runs: int
    daily_cap_usd: float


def decide(
    states: list[State], limits: Mapping[str, Limits], now: datetime
) -> Iterator[tuple[str, Granted | Held | Ending]]:
    """The next event of each queued dispatch. `limits` has an entry for those whose keys are at hand."""
    books = _Books(states, limits, now)
    for state in sorted((s for s in states if s.status == "queued"), key=lambda s: (not s.urgent, s.id)):
        if state.batch and state.batch.until and now >= state.batch.until:
            yield state.id, Ending("stopped", "The batch's time ran out before its turn.")
        elif state.id not in limits:
            yield state.id, Held(NO_KEYS)
        else:
            yield state.id, books.admit(state, limits[state.id])


def day_usd(states: list[State], now: datetime) -> float:
    """What counts against the cap: open grants, and each run's cost until a day after it closed."""
    recent = sum(usd for state in states for at, usd in state.spending if now - at < DAY)
    return recent + sum(map(_granted_usd, states))


def _granted_usd(state: State) -> float:
    if state.status != "running":
        return 0.0
    return max(state.ceiling_usd, state.charged_usd) - state.closed_usd


def _retry_at(state: State) -> datetime:
    assert state.updated
    return state.updated + timedelta(seconds=min(15 * 2 ** min(state.outages, 6), 900))


class _Books:
    """What is running and promised, as one pass over the queue adds to it."""

    def __init__(self, states: list[State], limits: Mapping[str, Limits], now: datetime) -> None:
        self.states = states
        self.now = now
        self.day_usd = day_usd(states, now)
        self.grants = {state.id: _granted_usd(state) for state in states if state.status == "running"}
        self.runs = sum(state.status == "running" and not state.urgent for state in states)
        self.line_held = ""
        # The oldest victim of an outage tries again for its whole lane.
        down = (s for s in states if s.outages and (s.status == "running" or (s.status == "queued" and s.id in limits)))
        self.scouts = {state.lane: state for state in sorted(down, key=lambda s: s.id, reverse=True)}

    def admit(self, state: State, limits: Limits) -> Granted | Held | Ending:
        usd = 0.0 if state.free else round(max(0.0, state.budget_usd - state.cost_usd), 9)
        if refusal := self._paused(state) or self._turn(state, limits) or self._batch(state, usd):
            return refusal
        if usd and round(self.day_usd + usd, 9) > limits.daily_cap_usd:
            reason = f"Held by the cap of ${limits.daily_cap_usd:.2f} on any 24 hours (the setting daily_cap)."
            self.line_held = self.line_held if state.urgent else reason
            return Held(reason)
        self.day_usd += usd
        self.grants[state.id] = usd
        self.runs += not state.urgent
        return Granted(usd)

    def _paused(self, state: State) -> Held | None:
        scout = self.scouts.get(state.lane)
        if scout is None or state.urgent or state.free:
            return None
        if scout is state:
            return Held(state.reason) if self.now < _retry_at(state) else None
        return Held(scout.reason if scout.reason.startswith(PAUSED) else state.reason or f"{PAUSED} by an outage.")

    def _turn(self, state: State, limits: Limits) -> Held | None:
        if state.urgent:
            return None
        if self.runs >= limits.max_runs:
            return Held(f"Waiting for its turn: {limits.max_runs} run at once (the setting max_runs).")
        return Held(self.line_held) if self.line_held and not state.free else None

    def _batch(self, state: State, usd: float) -> Held | Ending | None:
        batch = state.batch
        if not usd or batch is None or batch.budget_usd is None:
            return None
        members = [other for other in self.states if other.batch and other.batch.id == batch.id]
        left = batch.budget_usd - sum(member.closed_usd for member in members)
        if usd > round(left, 9):
            return Ending("over_budget", f"The batch has ${max(left, 0):.2f} left, and this may need ${usd:.2f}.")
        if usd > round(left - sum(self.grants.get(member.id, 0) for member in members), 9):
            return Held(f"Held by the batch's budget of ${batch.budget_usd:.2f}, until a run returns what it left.")
        return None
