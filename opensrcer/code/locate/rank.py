"""Choosing the files to read, and weighing the evidence for each."""

import math
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from itertools import accumulate

import msgspec

from opensrcer import git
from opensrcer.code import files, grep
from opensrcer.code.locate.issue import Issue
from opensrcer.code.locate.parts import Evidence, examine
from opensrcer.code.locate.source import Part, Source, kind
from opensrcer.code.locate.suspects import Suspect, survey
from opensrcer.code.locate.ties import spread
from opensrcer.code.locate.weights import ELSEWHERE, FILE, PART, SHORTLIST, weigh
from opensrcer.code.locate.words import is_compound, stems, terms, words
from opensrcer.tool import ToolError

_EXAMINED = 25
_FILE_BYTES = 1_000_000
_PROGRAM_BYTES = 20_000_000
_OTHER_BYTES = 200_000
_MINIFIED_LINE = 500


class Hit(msgspec.Struct):
    path: str
    line: int
    """Where the most suspect definition begins, or the very line if the issue points into it."""
    score: float
    """The estimated chance that the fix belongs in this file."""
    why: str


def locate(repo: git.Repo, text: str, limit: int = 10) -> list[Hit]:
    """The first line of `text` is taken as the title."""
    issue = Issue(text)
    sources = _sources(repo, issue)
    suspects, rarities = survey(issue, sources)
    suspects.sort(key=lambda suspect: -weigh(suspect.evidence, SHORTLIST))
    parts = examine(issue, suspects[: max(limit, _EXAMINED)], rarities)
    spread(_odds(parts))
    odds = _odds(parts)
    total = sum(odds.values()) + ELSEWHERE * len(sources)
    return [
        Hit(suspect.source.path, _line(suspect, parts[suspect]), round(odds[suspect] / total, 3), _why(issue, suspect))
        for suspect in sorted(odds, key=lambda suspect: -odds[suspect])[:limit]
    ]


def _odds(suspects: Iterable[Suspect]) -> dict[Suspect, float]:
    return {suspect: math.exp(weigh(suspect.evidence, FILE)) for suspect in suspects}


def _sources(repo: git.Repo, issue: Issue) -> list[Source]:
    """The program, and the files that the issue names. Tests, docs and settings too, if there are few."""
    names = files.listed(repo)
    sizes = dict(_sizes(repo, (name for name in names if kind(name) == "program")))
    others = [name for name in names if name not in sizes]
    if sizes and any(total > _OTHER_BYTES for total in accumulate(size for _, size in _sizes(repo, others))):
        others = [name for name in others if issue.names_file(name)]
    sizes.update(_sizes(repo, others))
    chosen = _likeliest(repo, issue, sizes) if sum(sizes.values()) > _PROGRAM_BYTES else sizes
    texts = files.texts(repo, chosen).items()
    return [Source(name, text) for name, text in texts if len(text) < _MINIFIED_LINE * (text.count("\n") + 4)]


def _sizes(repo: git.Repo, names: Iterable[str]) -> Iterator[tuple[str, int]]:
    present = files.present(repo, names)
    return ((name, s.st_size) for name, s in present if stat.S_ISREG(s.st_mode) and 0 < s.st_size <= _FILE_BYTES)


def _likeliest(repo: git.Repo, issue: Issue, sizes: dict[str, int]) -> list[str]:
    """As much of a huge repository as there is time to read: by path, and by what `git grep` finds."""
    names = sorted(filter(is_compound, issue.names), key=lambda name: (-len(name), name))[:12]
    found: set[str] = set()
    with suppress(ToolError):
        found = set(grep.matching_files(repo, "|".join(map(re.escape, names)), []) if names else ())

    def likelihood(name: str) -> int:
        shared = sum((term in issue.terms) + 2 * (term in issue.title_terms) for term in terms(words(name)))
        return 100 * issue.names_file(name) + 6 * (name in found) + shared

    chosen, left = [], _PROGRAM_BYTES
    for name in sorted(sizes, key=likelihood, reverse=True):
        if (left := left - sizes[name]) >= 0:
            chosen.append(name)
    return chosen


def _line(suspect: Suspect, parts: list[tuple[Part, Evidence]]) -> int:
    """A line that the issue gives may be from another version, so one in a named function must lie in the best part."""
    if not parts:
        return 1
    part = max(parts, key=lambda pair: weigh(pair[1], PART))[0]
    for place in suspect.places:
        first, text = (part.line, part.text) if place.name else (1, suspect.source.text)
        if 0 <= place.line - first <= text.removesuffix("\n").count("\n"):
            return place.line
    return part.line


def _why(issue: Issue, suspect: Suspect) -> str:
    weighed = sorted(suspect.reasons, key=lambda feature: -FILE.get(feature, 0) * suspect.evidence[feature])
    reasons = list(dict.fromkeys(filter(None, map(suspect.reasons.get, weighed))))[:3]
    return "; ".join(reasons) or "shares words with the issue: " + ", ".join(_shared_words(issue, suspect.source)[:5])


def _shared_words(issue: Issue, source: Source) -> list[str]:
    own = terms([*source.words, *source.comment_words]).keys()
    return [word for word in dict.fromkeys(issue.words) if not own.isdisjoint(stems(word))]
