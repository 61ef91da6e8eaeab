"""Server-sent events: one dispatch's log, or the summaries of all."""

import os
import time
from collections.abc import AsyncIterator, Iterable, Iterator
from contextlib import suppress
from datetime import UTC, datetime
from itertools import islice
from pathlib import Path
from typing import Literal, cast

from msgspec import Struct
from starlette.concurrency import run_in_threadpool

from dispatches import catalog, lines, log
from opensrcer import views
from opensrcer.daemon import stories, timeline
from opensrcer.daemon.desk import Desk
from opensrcer.daemon.endpoint import Call, Router
from opensrcer.daemon.timeline import Line
from opensrcer.errors import UsageError
from opensrcer.events.conversation import Stream

route = Router()
Group = Literal["ready", "needs_you", "failed", "done", "under_way"]
_BATCH = 200
_SETTLING_S = 1.0
"""Changes reach a stream a little out of order, so its cursor stays this far behind the clock."""


class Folded(Struct, tag="detail"):
    """The dispatch as it now stands. It comes before the lines that changed it, and has no `id` of its own."""

    detail: views.Detail
    id: None = None


class Listed(Struct, tag="summary"):
    """A dispatch as it now stands. It replaces any earlier one, so a repeat does no harm."""

    id: str
    """An RFC 3339 time. Every change before it has been sent."""
    group: Group
    summary: views.Summary


@route("GET", "/api/events")
async def events(call: Call, dispatch: str = "", follow: bool = True) -> AsyncIterator[Line | Folded | Listed]:
    """With `dispatch`, each event of that log, once. Without, the summary of each dispatch, whenever it changes.

    Both go on from the `Last-Event-ID` header, also after a restart. With `follow=false` they end once caught up.
    """
    cursor = call.request.headers.get("last-event-id", "")
    if dispatch:
        path = call.find(dispatch)
        return _log(call.desk, log.Tail(path, _offset(path, cursor)), follow)
    return _summaries(call.desk, call.owner, _time(cursor), follow)


async def _log(desk: Desk, tail: log.Tail, follow: bool) -> AsyncIterator[Line | Folded]:
    with desk.changes.subscribe() as feed:
        while True:
            while messages := await run_in_threadpool(_next_lines, tail):
                for message in messages:
                    yield message
            if not follow:
                return
            while tail.path.stem not in await feed.take():
                pass


def _next_lines(tail: log.Tail) -> list[Line | Folded]:
    events = ((lines.decode(raw), tail.offset - len(raw), tail.offset) for raw in tail.lines())
    found = list(islice((timeline.line(event, start, end) for event, start, end in events if event), _BATCH))
    if all(isinstance(line.event, Stream) for line in found):
        return [*found]
    return [Folded(stories.detail(tail.path)), *found]


async def _summaries(desk: Desk, owner: str, since: float, follow: bool) -> AsyncIterator[Listed]:
    folder = desk.home.logs
    with desk.changes.subscribe() as feed:
        ids: Iterable[str] = catalog.ids(folder)
        while True:
            changed = _changed(folder, ids, owner, since)
            while messages := await run_in_threadpool(list, islice(changed, _BATCH)):
                for message in messages:
                    yield message
            if not follow:
                return
            ids, since = await feed.take(), 0.0


def _changed(folder: Path, ids: Iterable[str], owner: str, since: float) -> Iterator[Listed]:
    """In the order of their last change. A file that is gone or is no log is left out: the report names it."""
    latest, stamps = time.time() - _SETTLING_S, []
    for id in ids:
        with suppress(OSError):
            stamps.append((os.stat(f"{folder}/{id}.log").st_mtime, id))
    for stamp, id in sorted(stamp for stamp in stamps if stamp[0] >= since):
        with suppress(OSError, catalog.Unreadable):
            state = stories.state(folder / f"{id}.log")
            if owner in ("", state.owner):
                cursor = datetime.fromtimestamp(min(stamp, latest) - 1e-6, UTC).isoformat()
                yield Listed(cursor, cast(Group, views.group(state)), views.summary(state, folder))


def _offset(path: Path, cursor: str) -> int:
    if cursor in ("", "0"):
        return 0
    with suppress(ValueError, OSError), path.open("rb") as file:
        file.seek(int(cursor) - 1)
        if file.read(1) == b"\n":
            return int(cursor)
    raise UsageError("Last-Event-ID is not the id of an event in this log.")


def _time(cursor: str) -> float:
    try:
        return datetime.fromisoformat(cursor).timestamp() if cursor else 0.0
    except ValueError as error:
        raise UsageError("Last-Event-ID is not the id of an event in this stream.") from error
