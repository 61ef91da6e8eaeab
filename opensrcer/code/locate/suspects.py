"""The evidence that is cheap to gather for every file."""

import math
import re
from collections import Counter, defaultdict
from collections.abc import Sequence
from itertools import pairwise

from opensrcer.code.locate.issue import Issue, Place
from opensrcer.code.locate.source import Source
from opensrcer.code.locate.words import Index, stems, terms, words

_GENERATED = re.compile(r"(?i)do not edit|(?:auto-?|automatically |code )generated")


class Suspect:
    def __init__(self, source: Source) -> None:
        self.source = source
        self.evidence: dict[str, float] = defaultdict(float)
        self.reasons: dict[str, str] = {}
        """What to tell of each kind of evidence."""
        self.places: list[Place] = []

    def note(self, feature: str, value: float, reason: str = "") -> None:
        """Keep the strongest of its kind."""
        if value > self.evidence[feature]:
            self.evidence[feature] = value
            self.reasons[feature] = reason


def relative(suspects: Sequence[Suspect], feature: str, values: Sequence[float], floor: float) -> None:
    """As a share of the best value, so that issues and repositories of any size compare."""
    best = max([floor, *values])
    for suspect, value in zip(suspects, values, strict=True):
        suspect.evidence[feature] = value / best


def survey(issue: Issue, sources: Sequence[Source]) -> tuple[list[Suspect], dict[str, float]]:
    """The files that have anything in common with the issue, and the rarity of each of its terms, up to 1."""
    suspects = [Suspect(source) for source in sources]
    rarities = _vocabulary(issue, suspects)
    _path_words(issue, suspects, rarities)
    _places(issue, suspects)
    _definitions(issue, suspects, rarities)
    suspects = [suspect for suspect in suspects if any(suspect.evidence.values())]
    for suspect in suspects:
        _nature(suspect)
        inner_folders = terms(words(" ".join(suspect.source.module[1:-1])))
        suspect.evidence["foreign_folders"] = sum(term not in issue.terms for term in inner_folders) / 2
    return suspects, rarities


def _vocabulary(issue: Issue, suspects: list[Suspect]) -> dict[str, float]:
    sources = [suspect.source for suspect in suspects]
    code = Index([source.words for source in sources], issue.terms, 0.5, 0.6)
    comments = Index([source.comment_words for source in sources], issue.terms)
    defined = Index([source.defined for source in sources], issue.terms, 0.5)
    exact = Index([source.words for source in sources], issue.names, 0.3, forms=lambda word: (word,))
    for feature, index, query in (
        ("title_in_code", code, issue.title_terms),
        ("opening_in_code", code, terms(issue.prose_words[:60])),
        ("text_in_code", code, issue.terms),
        ("title_in_comments", comments, issue.title_terms),
        ("text_in_comments", comments, issue.terms),
        ("title_in_definitions", defined, issue.title_terms),
        ("text_in_definitions", defined, issue.terms),
        ("names_in_code", exact, Counter(sorted(issue.names))),
    ):
        relative(suspects, feature, index.scores(query), 0.4)
    return {term: min(code.rarity.get(term, 1), comments.rarity.get(term, 1)) for term in code.rarity | comments.rarity}


def _path_words(issue: Issue, suspects: list[Suspect], rarities: dict[str, float]) -> None:
    names = [terms(words(suspect.source.module[-1])) for suspect in suspects]
    folders = [Counter(set(words(" ".join(suspect.source.module[:-1])))) for suspect in suspects]
    relative(suspects, "text_in_folder", Index(folders, issue.terms).scores(issue.terms), 0.3)
    pairs = {pair for name in issue.dotted for pair in pairwise(name)}
    beginnings = {term[:6] for term in issue.title_terms if len(term) > 5}
    for suspect, name, folder in zip(suspects, names, folders, strict=True):
        shared = sorted(term for term in {*name, *terms(folder)} if term in issue.title_terms or term[:6] in beginnings)
        suspect.note("title_in_path", sum(rarities.get(term, 1) for term in shared), "its path has words of the title")
        if name and all(term in issue.terms for term in name):
            suspect.note("name_in_text", 1, "its name is among the issue's words")
            suspect.note("rare_name", max(rarities.get(term, 1) for term in name) ** 2)
        if suspect.source.module[-1] in issue.names or tuple(suspect.source.module[-2:]) in pairs:
            suspect.note("module", 1, "its module is named in the issue")


def _places(issue: Issue, suspects: list[Suspect]) -> None:
    by_name = defaultdict(list)
    for suspect in suspects:
        by_name[suspect.source.path.rpartition("/")[2]].append(suspect)

    def resolved(place: Place) -> list[Suspect]:
        parts = place.path.split("/")
        shared = {each: _shared_end(each.source.path.split("/"), parts) for each in by_name.get(parts[-1], ())}
        best = [each for each, count in shared.items() if count == max(shared.values())]
        # `/usr/lib/json/decoder.py` is not this repository's `codec/decoder.py`.
        return [each for each in best if shared[each] > 1 or len(parts) == 1 or each.source.path == parts[-1]]

    for place in issue.paths:
        for suspect in (found := resolved(place)):
            suspect.note("path" if "/" in place.path else "file_name", 1 / len(found), "is named in the issue")
            suspect.note("line", bool(place.line) / len(found), f"the issue points at line {place.line}")
            suspect.places.append(place)
    seen: dict[Suspect, None] = {}
    for frame in issue.frames:
        for suspect in (found := resolved(frame)):
            suspect.places.append(frame)
            suspect.note("frame", 1 / len(found), "is in the stack trace")
            if suspect not in seen:
                suspect.note("inner_frame", 1 / len(found) / (1 + len(seen)) ** 2, "is in the stack trace")
        seen |= dict.fromkeys(found)


def _shared_end(ours: Sequence[str], theirs: Sequence[str]) -> int:
    pairs = list(zip(reversed(ours), reversed(theirs), strict=False))
    return next((count for count, (a, b) in enumerate(pairs) if a != b), len(pairs))


def _definitions(issue: Issue, suspects: list[Suspect], rarities: dict[str, float]) -> None:
    mentioned, title = set(issue.words), set(issue.title_words)
    qualified = {pair for name in issue.dotted for pair in pairwise(name)}
    homes: dict[str, dict[Suspect, bool]] = defaultdict(dict)
    for suspect in suspects:
        for name, owner, is_type, _ in suspect.source.definitions:
            if name in mentioned:
                homes[name][suspect] = is_type
                if (owner, name) in qualified or (suspect.source.module[-1], name) in qualified:
                    suspect.note("qualified", 1, f"defines {owner or suspect.source.module[-1]}.{name}")
    for name, home in homes.items():
        rare = max((rarities.get(term, 0) for term in stems(name)), default=0)
        for suspect, is_type in home.items():
            if is_type and name in title:
                suspect.note("title_type", math.sqrt(rare) / len(home), f"defines {name}")
            elif name in title or name in issue.names:
                suspect.note("defines", rare / len(home), f"defines {name}")


def _nature(suspect: Suspect) -> None:
    """Faults lie in code that decides things, more than in declarations, documentation or a file of everything."""
    source = suspect.source
    code, size = source.words.total(), source.words.total() + source.comment_words.total() + 1
    suspect.evidence |= {
        source.kind: 1,
        "branches": math.log1p(source.words["if"]) / 6,
        "commentary": 1 - code / size,
        "huge": max(math.log(size / 7_000), 0),
        "header": source.path.endswith((".h", ".hpp")),
        "near_tests": source.kind == "program" and "test" in source.path.rpartition("/")[0].lower(),
        "generated": bool(_GENERATED.search(source.text, 0, 1500)),
    }
