"""Starting, steering and listing dispatches. The desk does the work."""

from typing import TypeVar

from msgspec import structs

from opensrcer import views
from opensrcer.daemon import stories
from opensrcer.daemon.endpoint import Call, Router
from opensrcer.daemon.messages import BatchOrder, Decision, Order, Publish, Resume, Say, Submitted, Supply
from opensrcer.views import Detail, Report, Summary

route = Router()
S = TypeVar("S", bound=Supply)


def _supplied(call: Call, body: S) -> S:
    """A browser's keys come from its cookie, and it has no shell to take variables from."""
    return structs.replace(body, keys=call.keys, env={}) if call.caller.browser else body


@route("GET", "/api/dispatches")
def list_dispatches(call: Call) -> list[Summary]:
    """Every dispatch, the newest first."""
    return views.listing(call.desk.home, call.owner)[0]


@route("GET", "/api/report")
def report(call: Call) -> Report:
    """The dispatches by what they need, and what they cost."""
    return views.report(call.desk.home, call.owner)


@route("GET", "/api/dispatches/{id}")
def show(call: Call, id: str) -> Detail:
    """One dispatch in full."""
    return stories.detail(call.find(id))


@route("POST", "/api/dispatches", 201)
async def start(call: Call, body: Order) -> Summary:
    """Start a fix, an ask or a chat."""
    return call.desk.submit(_supplied(call, body), call.owner)


@route("POST", "/api/batches", 201)
async def start_batch(call: Call, body: BatchOrder) -> Submitted:
    """Queue a fix for each of several issues."""
    return call.desk.submit_batch(_supplied(call, body), call.owner)


@route("POST", "/api/stop")
async def stop_all(call: Call, batch: str = "") -> list[Summary]:
    """Stop one batch, or everything."""
    return call.desk.stop_all(batch, call.owner)


@route("POST", "/api/resume")
async def resume_all(call: Call, body: Supply) -> list[Summary]:
    """Give keys to queued work that lacks them, and end a pause of the queue."""
    return call.desk.resume_all(_supplied(call, body), call.owner)


@route("POST", "/api/dispatches/{id}/stop")
async def stop(call: Call, id: str) -> Summary:
    """Stop a dispatch. Its work is kept."""
    return call.desk.stop(call.find(id))


@route("POST", "/api/dispatches/{id}/resume")
async def resume(call: Call, id: str, body: Resume) -> Summary:
    """Go on from where a dispatch ended."""
    return call.desk.resume(call.find(id), _supplied(call, body), call.owner)


@route("POST", "/api/dispatches/{id}/publish")
async def publish(call: Call, id: str, body: Publish) -> Summary:
    """Open the draft pull request."""
    return call.desk.publish(call.find(id), _supplied(call, body), call.owner)


@route("POST", "/api/dispatches/{id}/follow-up")
async def follow_up(call: Call, id: str, body: Resume) -> Summary:
    """Act on the pull request's new reviews and failed checks."""
    return call.desk.follow_up(call.find(id), _supplied(call, body), call.owner)


@route("POST", "/api/dispatches/{id}/decide")
async def decide(call: Call, id: str, body: Decision) -> Summary:
    """Approve or deny the tool call that a dispatch waits on."""
    return call.desk.decide(call.find(id), _supplied(call, body), call.owner)


@route("POST", "/api/dispatches/{id}/say")
async def say(call: Call, id: str, body: Say) -> Summary:
    """Send the next message of an ask or a chat."""
    return call.desk.say(call.find(id), _supplied(call, body), call.owner)
