"""`gc`."""

import os
from argparse import Namespace
from datetime import timedelta

from dispatches import catalog, queue
from dispatches.events import now
from opensrcer import layers
from opensrcer.cli.output import emit, say
from opensrcer.errors import UsageError
from opensrcer.home import Home
from opensrcer.workflow import cleanup


def run(args: Namespace) -> int:
    home = Home()
    logs = _old_logs(home, timedelta(seconds=layers.seconds(args.logs))) if args.logs else []
    trees = cleanup.trees(home)
    caches = cleanup.caches(home, 0 if args.all else layers.load(home, os.environ).cache_mb)
    for id in logs:
        (home.logs / f"{id}.log").unlink()
    left = cleanup.size(home.clones.parent) / 2**20
    if args.json:
        emit({"trees": len(trees), "cache_entries": len(caches), "logs": len(logs), "cache_mb": round(left, 1)})
    else:
        say(f"Deleted {len(trees)} trees, {len(caches)} cache entries and {len(logs)} logs. {left:.0f} MB is cached.")
    return 0


def _old_logs(home: Home, age: timedelta) -> list[str]:
    """A log that a cap still counts is never among them."""
    if age < queue.DAY:
        raise UsageError("The cap on any 24 hours is counted from the logs. Give --logs 1d or more.")
    states = catalog.survey(home.logs)[0]
    open_batches = {state.batch.id for state in states if state.batch and state.status != "ended"}
    old = (state for state in states if state.status == "ended" and state.updated and now() - state.updated > age)
    return [state.id for state in old if not (state.batch and state.batch.id in open_batches)]
