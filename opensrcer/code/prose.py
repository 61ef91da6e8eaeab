"""Cutting Markdown, reStructuredText or plain text into headings, paragraphs and list items."""

import re
from collections.abc import Sequence
from typing import NamedTuple

_HEADING = re.compile(r"(#{1,6}|={1,6}(?= \w))\s*(?=[^#\s])|\*\*[^*]+\*\*:?\s*$")
_UNDERLINE = re.compile(r"([=\-~^*\"#+])\1{2,}\s*$")
_ITEM = re.compile(r"[\s>]*(?:[-*+]|\d+[.)]) ")
_BOLD_LEVEL = 7
_MARKUP = str.maketrans({"*": "", "`": "", "_": " ", ">": " ", "\u2019": "'", "\u2011": "-"})


class Block(NamedTuple):
    first: int
    last: int
    level: int
    """Of a heading, from 1; otherwise 0."""
    item: bool
    words: str
    """In lower case, on one line, without emphasis."""


def blocks(lines: Sequence[str]) -> list[Block]:
    levels = _heading_levels(lines)
    spans: list[list[int]] = []
    for number, line in enumerate(lines, 1):
        if not line.strip(" \t>") or _UNDERLINE.match(line):
            continue
        if spans and spans[-1][1] == number - 1 and not (levels.keys() & {number, number - 1} or _ITEM.match(line)):
            spans[-1][1] = number
        else:
            spans.append([number, number])
    return [
        Block(first, last, levels.get(first, 0), bool(_ITEM.match(lines[first - 1])), _words(lines[first - 1 : last]))
        for first, last in spans
    ]


def _words(lines: Sequence[str]) -> str:
    return " ".join(" ".join(lines).lower().translate(_MARKUP).split())


def _heading_levels(lines: Sequence[str]) -> dict[int, int]:
    """By line number. Underlines rank in the order in which they first appear."""
    levels: dict[int, int] = {}
    ranks: dict[str, int] = {}
    fenced = False
    for number, line in enumerate(lines, 1):
        fenced ^= line.lstrip().startswith("```")
        if fenced:
            continue
        if underline := _UNDERLINE.match(line):
            if number > 1 and lines[number - 2].strip():
                levels[number - 1] = ranks.setdefault(underline[1], len(ranks) + 1)
        elif heading := _HEADING.match(line):
            levels[number] = len(heading[1]) if heading[1] else _BOLD_LEVEL
    return levels
