import random
from datetime import timedelta

from dispatches.events import Batch, Ending, Granted, Held, State, now
from dispatches.fold import closing, step
from dispatches.queue import NO_KEYS, Limits, decide

NOW = now()


def queued(id, budget=2, **more):
    return State(id=id, budget_usd=budget, updated=NOW, **more)


def decisions(*states, runs=3, cap=25, at=NOW, keyless=()):
    limits = {state.id: Limits(runs, cap) for state in states if state.id not in keyless}
    return dict(decide(list(states), limits, at))


def granted(*states, **more):
    return [id for id, event in decisions(*states, **more).items() if isinstance(event, Granted)]


def test_first_in_first_out_within_the_limit_on_runs():
    assert granted(queued("c"), queued("a"), queued("b"), runs=2) == ["a", "b"]


def test_a_question_does_not_wait_behind_the_night_but_is_held_by_the_cap():
    busy = queued("a", status="running", ceiling_usd=2)
    assert granted(busy, queued("b"), queued("c", urgent=True), runs=1) == ["c"]
    assert granted(busy, queued("c", urgent=True), cap=3) == []


def test_the_cap_holds_the_line_and_says_so():
    spent = queued("a", status="ended", spending=[(NOW - timedelta(hours=23), 4)])
    held = decisions(spent, queued("b"), queued("c", budget=0.5), cap=5)
    assert all(isinstance(event, Held) and "$5.00" in event.reason for event in held.values())
    assert granted(spent, queued("b"), cap=5, at=NOW + timedelta(hours=2)) == ["b"]


def test_work_without_keys_says_so_and_blocks_nobody():
    events = decisions(queued("a"), queued("b"), runs=1, keyless=["a"])
    assert events["a"].reason == NO_KEYS
    assert isinstance(events["b"], Granted)


def test_a_batch_waits_for_unspent_grants_and_ends_what_can_never_fit():
    batch = Batch("n", 3)
    running = queued("a", status="running", ceiling_usd=2, batch=batch)
    assert isinstance(decisions(running, queued("b", batch=batch))["b"], Held)
    ended = queued("a", status="ended", spending=[(NOW, 1.5)], batch=batch)
    assert decisions(ended, queued("b", batch=batch))["b"].outcome == "over_budget"


def test_nothing_of_a_batch_starts_after_its_time():
    assert decisions(queued("a", batch=Batch("n", until=NOW)))["a"].outcome == "stopped"


def test_an_outage_pauses_its_lane_and_one_dispatch_tries_again():
    states = queued("a", outages=1, reason="Paused. No credit."), queued("b"), queued("c", lane="other")
    assert granted(*states) == ["c"]
    assert decisions(*states)["b"].reason == "Paused. No credit."
    assert granted(*states, at=NOW + timedelta(minutes=1)) == ["a", "c"]
    assert granted(*states, keyless=["a"]) == ["b", "c"]


def test_no_order_of_events_passes_a_cap():
    for seed in range(40):
        chance, clock, bill = random.Random(seed), NOW, []
        batch = Batch("n", 6)
        states = {f"{n:02}": queued(f"{n:02}", chance.uniform(0, 3), batch=batch if n % 2 else None) for n in range(20)}
        for _ in range(200):
            for id, event in decisions(*states.values(), cap=10, at=clock).items():
                states[id] = step(states[id], event)
                if isinstance(event, Ending):
                    states[id] = closing(states[id], clock, 0).summary
            if running := [state for state in states.values() if state.status == "running"]:
                state = chance.choice(running)
                usd = chance.uniform(0, state.ceiling_usd - state.cost_usd)
                bill.append((clock, usd, state.batch))
                state.cost_usd += usd
                state.ending = chance.choice([None, Ending("ready", "")])
                states[state.id] = closing(state, clock, 1).summary
            assert sum(usd for at, usd, _ in bill if clock - at < timedelta(days=1)) <= 10 + 1e-6
            clock += timedelta(minutes=chance.randrange(120))
        assert sum(usd for _, usd, member in bill if member) <= 6 + 1e-6
        assert {state.status for state in states.values()} == {"ended"}
