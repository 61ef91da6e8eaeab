"""From events to a dispatch's state. Nothing here reads a file or a clock."""

from collections.abc import Iterable
from copy import deepcopy
from datetime import datetime

from msgspec import structs

from dispatches import events as e
from dispatches.events import State

MOST_CRASHES = 4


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
            if event.tokens.output and not event.estimate:
                state.outages = 0
        case e.Created():
            for name in (
                "kind",
                "title",
                "subject",
                "owner",
                "lane",
                "batch",
                "urgent",
                "free",
                "budget_usd",
                "timeout_s",
            ):
                setattr(state, name, getattr(event, name))
            state.created = event.at
        case e.Queued():
            state.status, state.outcome, state.reason = "queued", None, ""
            state.task, state.urgent, state.free = event.task, event.urgent, event.free
            state.budget_usd = state.budget_usd if event.budget_usd is None else event.budget_usd
            state.timeout_s = event.timeout_s or state.timeout_s
            state.batch = event.batch or state.batch
            state.crashes, state.outages, state.ending = 0, 0, None
        case e.Held():
            state.reason = event.reason
        case e.Granted():
            state.status, state.reason, state.runs = "running", "", state.runs + 1
            state.ceiling_usd, state.in_doubt = round(state.cost_usd + event.usd, 9), False
        case e.Started():
            state.pid, state.keeper, state.started, state.clock = event.pid, event.keeper, event.at, event.clock
        case e.Ending() if state.status != "ended" and not (state.ending and state.ending.status == "ended"):
            state.ending = event
        case e.Closed():
            damaged = max(state.damaged, event.summary.damaged)
            return structs.replace(deepcopy(event.summary), id=state.id, damaged=damaged)
    return state


def closing(state: State, at: datetime, ran_s: float) -> e.Closed:
    """The event that closes the open run. A call still in flight stays charged at its reservation."""
    crashes = state.crashes + (state.ending is None)
    if state.ending:
        ending = state.ending
    elif crashes < MOST_CRASHES:
        ending = e.Ending(None, "The worker died. The work goes on from the log.", "queued")
    else:
        ending = e.Ending("crashed", f"The worker died {crashes} times.")
    cost = state.charged_usd
    spent = round(cost - state.closed_usd, 9)
    summary = structs.replace(
        state,
        status=ending.status,
        outcome=ending.outcome,
        reason=ending.reason,
        crashes=crashes,
        outages=state.outages + (ending is state.ending and ending.status == "queued"),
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
        ending=None,
    )
    return e.Closed(ending.status, ending.outcome, ending.reason, cost, summary, at=at)
