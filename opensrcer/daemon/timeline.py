"""A log's lines as the page gets them. Byte offsets are the cursors, so they outlive the daemon."""

import mmap
from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import TYPE_CHECKING, Union

from msgspec import Struct

from dispatches import lines
from dispatches.events import Event
from opensrcer.events.conversation import Plan, Reply, Stream, ToolResult
from opensrcer.events.work import Answer

if TYPE_CHECKING:
    AnyEvent = Event
else:
    _OURS = [kind for kind in Event.__subclasses__() if kind.__module__.startswith(("dispatches.", "opensrcer."))]
    AnyEvent = Union[tuple(sorted(_OURS, key=lambda kind: kind.__name__))]  # noqa: UP007

PAGE_LINES = 150
_MOST_SCANNED = 20_000
_MOST_BYTES = 4_000_000


class Line(Struct, tag="line"):
    """One event of a log."""

    id: str
    """The offset at which the line ends."""
    start: int
    event: AnyEvent
    words: str
    """The half for people."""
    html: str
    """The event's Markdown, if it has any, as safe HTML."""


class Page(Struct):
    lines: list[Line]
    start: int
    """Pass it as `before` for the page before. It is 0 on the first."""
    end: int
    """Pass it as `Last-Event-ID` for all that follows."""


def line(event: Event, start: int, end: int) -> Line:
    html = ""
    if isinstance(event, Answer | Reply | Plan) and event.text:
        from opensrcer.daemon.markup import markdown

        html = markdown(event.text, event.citations if isinstance(event, Answer) else ())
    return Line(str(end), start, event, lines.describe(event), html)


def page(path: Path, before: int | None) -> Page:
    """The last lines before an offset, less the streamed text that a later line holds whole.

    Where it can, it starts with a reply: the dashboard joins each call to its result, and an answer to its reply.
    """
    found: list[Line] = []
    first, last, size, superseded = 0, 0, 0, before is not None
    for first, raw in islice(backwards(path, before), _MOST_SCANNED):
        last = last or first + len(raw)
        event = lines.decode(raw)
        superseded |= isinstance(event, Reply | ToolResult)
        if event is not None and not (superseded and isinstance(event, Stream)):
            found.append(line(event, first, first + len(raw)))
            size += len(raw)
        if len(found) >= (PAGE_LINES if isinstance(event, Reply) else 2 * PAGE_LINES) or size > _MOST_BYTES:
            break
    return Page(found[::-1], first, last)


def backwards(path: Path, before: int | None = None) -> Iterator[tuple[int, bytes]]:
    """Each whole line and its offset, the last one first."""
    with path.open("rb") as file, mmap.mmap(file.fileno(), 0, access=mmap.ACCESS_READ) as data:
        end = data.rfind(b"\n", 0, len(data) if before is None else before) + 1
        while end:
            start = data.rfind(b"\n", 0, end - 1) + 1
            yield start, data[start:end]
            end = start
