"""`stop`, `resume`, `publish`, `follow-up`, `approve` and `deny`."""

from argparse import Namespace
from typing import Any
from urllib.parse import urlencode

from opensrcer import layers, views
from opensrcer.cli import client, follow, launch, render
from opensrcer.cli.output import emit, say
from opensrcer.errors import UsageError
from opensrcer.home import Home


def stop(args: Namespace) -> int:
    home = Home()
    if sum(map(bool, (args.id, args.batch, args.all))) != 1:
        raise UsageError("Say what to stop: an ID, --batch BATCH, or --all.")
    if args.id:
        asked = [client.post(home, f"/api/dispatches/{views.find(home, args.id).stem}/stop")]
    else:
        asked = client.post(home, "/api/stop?" + urlencode({"batch": args.batch or ""}))
    states = [follow.until_rest(home, summary["id"], follow.Screen(quiet=True)) for summary in asked]
    summaries = [views.summary(state, home.logs) for state in states]
    if args.json:
        emit(summaries[0] if args.id else summaries)
    else:
        say(render.listing(summaries) if summaries else "Nothing was under way.")
    return 0


def resume(args: Namespace) -> int:
    if bool(args.id) == args.all or (args.all and args.budget):
        raise UsageError("Give an ID, with --budget if it needs more; or --all, for everything that is queued.")
    if args.id:
        return _act(args, "resume", _budget(args))
    home = Home()
    resumed = client.post(home, "/api/resume", client.supply(home, github=True))
    emit(resumed) if args.json else say(f"{len(resumed)} open dispatches have your keys. `opensrcer ls` lists them.")
    return 0


def publish(args: Namespace) -> int:
    args.done = ("published",)
    return _act(args, "publish", {})


def follow_up(args: Namespace) -> int:
    return _act(args, "follow-up", _budget(args))


def approve(args: Namespace) -> int:
    args.detach = True
    return _act(args, "decide", {"allowed": True})


def deny(args: Namespace) -> int:
    args.detach = True
    return _act(args, "decide", {"allowed": False})


def _budget(args: Namespace) -> dict[str, Any]:
    return {} if args.budget is None else {"budget": layers.dollars(args.budget, "--budget")}


def _act(args: Namespace, verb: str, body: dict[str, Any]) -> int:
    home = Home()
    path = views.find(home, args.id)
    detail, offset = views.detail(path), path.stat().st_size
    if verb == "publish" and detail.proposed:
        body["tree"] = detail.proposed.tree
    supply = client.supply_for(home, detail.request)
    client.order(home, f"/api/dispatches/{path.stem}/{verb}", body | supply)
    return launch.attend(home, path.stem, args, offset)
