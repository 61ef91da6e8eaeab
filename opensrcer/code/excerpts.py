"""Lines of files as the model sees them: numbered, bounded, and saying how to get what was cut."""

import sys
from collections.abc import Iterable
from itertools import groupby, islice
from typing import TypeVar

from opensrcer.code.files import File
from opensrcer.code.grep import Match
from opensrcer.tool import Output, Span, ToolError

MAX_LINES = 400
MAX_BYTES = 100_000
MAX_MATCHES = 50
_LONG_LINE = 2_000
_MATCH_WIDTH = 240

Row = TypeVar("Row")


def printable(text: str) -> str:
    """A file's name need not be UTF-8, but a request to a model must be."""
    return text.encode(errors="replace").decode()


def numbered(file: File, first: int, last: int) -> Output:
    """Lines `first` to `last`, or as many of them as one call may give."""
    rows: list[str] = []
    room = MAX_BYTES
    for number, line in enumerate(file.lines[first - 1 : min(last, first + MAX_LINES - 1)], first):
        row = f"{number}\t{_clip(line, alone=first == last)}"
        room -= len(row.encode()) + 1
        if room < 0:
            break
        rows.append(row)
    end = first + len(rows) - 1
    if end < last:
        rows.append(f"[Cut at line {end} of {last}. For the rest, call read_file with start={end + 1}.]")
    return Output("\n".join(rows), [Span(printable(file.path), first, end)])


def _clip(line: str, *, alone: bool) -> str:
    width, advice = (MAX_BYTES - 200, "search shows any part") if alone else (_LONG_LINE, "read this line alone")
    kept = line.encode()[:width].decode(errors="ignore")
    return line if kept == line else f"{kept} [{len(line) - len(kept)} more characters: {advice}]"


def match_row(match: Match, label: str = "") -> str:
    """The line, or of a long one the part around the match."""
    start = max(0, match.column - _MATCH_WIDTH // 3) if len(match.data) > _MATCH_WIDTH else 0
    end = start + _MATCH_WIDTH
    text = match.data[start:end].decode("utf-8-sig", errors="replace").strip()
    return f"{match.line}{label}: {'…' * (start > 0)}{text}{'…' * (end < len(match.data))}"


def window(rows: Iterable[Row], offset: int, size: int) -> list[Row]:
    """An offset past the end is refused, or it would read as if nothing had been found."""
    taken = list(islice(rows, min(offset + size, sys.maxsize)))
    if offset and len(taken) <= offset:
        raise ToolError(f"offset={offset} is past the end. Results in all: {len(taken)}.")
    return taken[offset:]


def page(rows: Iterable[tuple[Match, str]], offset: int = 0, *, rest: str) -> Output:
    """One page of labelled matches under the names of their files; `rest` says how to get any more."""
    taken = window(rows, offset, MAX_MATCHES + 1)
    shown = taken[:MAX_MATCHES]
    lines = []
    for path, group in groupby(shown, lambda row: row[0].path):
        lines += [printable(path), *(f"  {match_row(*row)}" for row in group)]
    if len(taken) > len(shown):
        lines.append(f"[Cut at {MAX_MATCHES} matches. {rest}]")
    return Output("\n".join(lines), [Span(printable(match.path), match.line, match.line) for match, _ in shown])


def next_page(offset: int, files: int) -> str:
    return f"Files that match: {files}. Narrow the path, or pass offset={offset + MAX_MATCHES}."
