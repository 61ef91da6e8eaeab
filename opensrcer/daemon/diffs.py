"""A patch from git, as files of numbered and highlighted lines."""

import re
from collections.abc import Iterator
from typing import Literal

from msgspec import Struct

MOST_LINES = 4000
_HUNK = re.compile(r"^(@@ -(\d+)(?:,\d+)? \+(\d+)(?:,\d+)? @@[^\n]*)\n", re.MULTILINE)
_NOTES = re.compile(r"^(new file|deleted file|rename from [^\n]*|new mode \d+|GIT binary patch)", re.MULTILINE)


class DiffLine(Struct):
    sign: Literal["+", "-", " "]
    old: int | None
    new: int | None
    html: str


class Hunk(Struct):
    header: str
    lines: list[DiffLine]


class DiffFile(Struct):
    path: str
    notes: list[str]
    """Such as "new file" or "rename from a.py"."""
    added: int
    removed: int
    hunks: list[Hunk]
    cut: bool
    """The file's change is too long for the page, and `hunks` is empty."""


def files(diff: str) -> list[DiffFile]:
    found, room = [], MOST_LINES
    for section in ("\n" + diff).split("\ndiff --git ")[1:]:
        head, *parts = _HUNK.split(section + "\n")
        path, bodies = _path(head), parts[3::4]
        signs = [line[:1] for body in bodies for line in body.split("\n")]
        cut = len(signs) > room
        room -= 0 if cut else len(signs)
        hunks = (
            [] if cut else [Hunk(parts[at], [*_lines(path, *parts[at + 1 : at + 4])]) for at in range(0, len(parts), 4)]
        )
        notes = [note.replace("GIT binary patch", "binary") for note in _NOTES.findall(head)]
        found.append(DiffFile(path, notes, signs.count("+"), signs.count("-"), hunks, cut))
    return found


def _path(head: str) -> str:
    if renamed := re.search(r"^rename to ([^\n]*)", head, re.MULTILINE):
        return renamed[1]
    both = head.partition("\n")[0]
    return both[len(both) // 2 + 1 :].replace("b/", "", 1)


def _lines(path: str, old_start: str, new_start: str, body: str) -> Iterator[DiffLine]:
    """Each side is highlighted as a whole, so that a string of several lines keeps its colour."""
    from opensrcer.daemon import highlight

    rows = [row for row in body.split("\n") if row[:1] in ("+", "-", " ")]

    def side(without: str, start: str) -> Iterator[tuple[int, str]]:
        text = "".join(row[1:] + "\n" for row in rows if row[0] != without)
        return enumerate(highlight.lines(text, highlight.for_path(path)), int(start))

    olds, news = side("+", old_start), side("-", new_start)
    for row in rows:
        if row[0] == "-":
            old, html = next(olds)
            yield DiffLine("-", old, None, html)
        else:
            new, html = next(news)
            yield DiffLine("+", None, new, html) if row[0] == "+" else DiffLine(" ", next(olds)[0], new, html)
