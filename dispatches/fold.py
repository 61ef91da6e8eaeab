"""From events to a dispatch's state. Nothing here reads a file or a clock."""

from collections.abc import Iterable
from copy import deepcopy
from datetime import datetime

from msgspec import structs

from dispatches import events as e
from dispatches.events import Outcome, State, Status


def fold(events: Iterable[e.Event], id: str = "") -> State:
    state = State(id=id)
    for event in events:
        state = step(state, event)
    return state


def step(state: State, event: e.Event) -> State:
    """The state after `event`. The one passed in is used up."""
    if type(event).__module__ == e.__name__:
        if isinstance(event, e.Damaged):
            state.damaged += 1
            state.in_doubt |= not event.torn
            return state
        state = _lifecycle(state, event)
    else:
        state.facts.update(event.facts())
    state.updated = event.at
    return state


def _lifecycle(state: State, event: e.Event) -> State:
    match event:
        case e.Reserved():
            state.reserved[event.call] = event.usd
            state.cost_usd, state.in_doubt = max(state.cost_usd, event.total_usd), False
        case e.Settled():
            state.reserved.pop(event.call, None)
            state.cost_usd, state.in_doubt = round(max(state.cost_usd + event.usd, event.total_usd), 9), False
        case e.Created():
            for name in ("kind", "title", "subject", "owner", "batch", "urgent", "budget_usd", "timeout_s"):
                setattr(state, name, getattr(event, name))
            state.created = state.queued = event.at
        case e.Queued():
            state.status, state.outcome, state.reason, state.queued = "queued", None, "", event.at
            state.task, state.urgent, state.free = event.task, event.urgent, event.free
            state.budget_usd = state.budget_usd if event.budget_usd is None else event.budget_usd
            state.timeout_s = event.timeout_s or state.timeout_s
            state.crashes, state.outages, state.stopping = 0, 0, None
        case e.Held():
            state.reason = event.reason
        case e.Granted():
            state.status, state.reason, state.runs = "running", "", state.runs + 1
            state.ceiling_usd, state.in_doubt = round(state.cost_usd + event.usd, 9), False
        case e.Started():
            state.pid, state.keeper, state.started, state.clock = event.pid, event.keeper, event.at, event.clock
        case e.Stopping():
            state.stopping = state.stopping or (event.outcome, event.reason)
        case e.Closed():
            damaged = max(state.damaged, event.summary.damaged)
            return structs.replace(deepcopy(event.summary), id=state.id, damaged=damaged)
    return state


def closing(state: State, status: Status, outcome: Outcome | None, reason: str, at: datetime, ran_s: float) -> e.Closed:
    """The event that closes the open run. A call still in flight stays charged at its reservation."""
    cost = state.charged_usd
    spent = round(cost - sum(usd for _, usd in state.spending), 9)
    summary = structs.replace(
        state,
        status=status,
        outcome=outcome,
        reason=reason,
        updated=at,
        cost_usd=cost,
        spending=state.spending + [(at, spent)] * (spent > 0),
        elapsed_s=round(state.elapsed_s + ran_s, 3),
        ceiling_usd=0.0,
        reserved={},
        in_doubt=False,
        pid=None,
        keeper=None,
        started=None,
        clock=None,
        stopping=None,
    )
    return e.Closed(status, outcome, reason, cost, summary, at=at)
