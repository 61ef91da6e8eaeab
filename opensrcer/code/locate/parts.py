"""A closer look at the likely files: their functions one by one, and what the issue quotes of them."""

import math
from collections import Counter
from collections.abc import Iterable, Iterator, Sequence
from itertools import chain, pairwise

from opensrcer.code.locate.issue import Issue
from opensrcer.code.locate.source import Part
from opensrcer.code.locate.suspects import Suspect, relative
from opensrcer.code.locate.weights import PART, weigh
from opensrcer.code.locate.words import Index, stems, terms, words

Evidence = dict[str, float]
Parts = dict[Suspect, list[tuple[Part, Evidence]]]


def examine(issue: Issue, suspects: list[Suspect], rarities: dict[str, float]) -> Parts:
    """Adds to the evidence of `suspects`, and gives that of their parts."""
    quoted = {gram for line in issue.text.split("\n") for gram in _grams(words(line))}
    parts = {suspect: _parts(issue, suspect, rarities, quoted) for suspect in suspects}
    _vocabulary(issue, parts, rarities)
    _quotations(suspects, quoted)
    _phrases(issue, suspects)
    return parts


def _parts(
    issue: Issue, suspect: Suspect, rarities: dict[str, float], quoted: set[tuple[str, ...]]
) -> list[tuple[Part, Evidence]]:
    mentioned, title = set(issue.words), set(issue.title_words)
    result = []
    for part in suspect.source.parts:
        name, owner, is_type, _ = part.definition
        lines = part.text.count("\n") + 1
        pieces = stems(name)[:-1] or stems(name)
        whole = sum(rarities.get(term, 0.7) for term in pieces) + 0.15
        pointers = (
            1 / rank
            for rank, place in enumerate(suspect.places, 1)
            if (place.name == name if place.name else part.line <= place.line < part.line + lines - 1)
        )
        evidence: Evidence = {
            "pointed_at": next(pointers, 0),
            "quoted": math.log1p(len(quoted.intersection(_grams(part.words)))) / 3,
            "named": name in mentioned,
            "named_as_code": name in issue.names,
            "named_in_title": name in title,
            "name_words": sum(rarities.get(term, 0) for term in pieces) / whole,
            "name_words_in_title": sum(rarities.get(term, 0) for term in pieces if term in issue.title_terms) / whole,
            "owner_named": owner in mentioned,
            "owner_in_title": owner in title,
            "type": is_type,
            "preamble": not name,
            "length": math.log(lines) / 5,
            "branches": math.log1p(part.words.count("if")) / 3,
        }
        result.append((part, evidence))
    return result


def _vocabulary(issue: Issue, parts: Parts, rarities: dict[str, float]) -> None:
    """A file in which one function has all the words is likelier than one that has them here and there."""
    every = list(chain.from_iterable(parts.values()))
    index = Index([Counter(part.words) for part, _ in every], issue.terms, 0.6)
    blend = {term: (value + index.rarity.get(term, 0)) / 2 for term, value in rarities.items()}
    for name, query in (("title", issue.title_terms), ("prose", terms(issue.prose_words)), ("text", issue.terms)):
        scores = index.scores(query, blend)
        best = max([0.4, *scores])
        for (_, evidence), score in zip(every, scores, strict=True):
            evidence[name] = score / best
    for suspect, own in parts.items():
        for part, evidence in own:
            like = f"{part.definition.name or 'its text'} is like the issue"
            suspect.note("fitting_function", evidence["text"] * evidence["name_words"], like)
            suspect.note("branching_function", evidence["text"] * evidence["branches"], like)
            suspect.note("best_part", weigh(evidence, PART) / 8)


def _grams(some: Sequence[str]) -> Iterator[tuple[str, ...]]:
    return zip(some, some[1:], some[2:], some[3:], strict=False)


def _quotations(suspects: list[Suspect], quoted: set[tuple[str, ...]]) -> None:
    """Runs of four words that the issue and a file share: error messages, and pasted code."""
    shared = [quoted.intersection(_grams(suspect.source.all_words)) for suspect in suspects]
    spread = Counter(chain.from_iterable(shared))
    for suspect, found in zip(suspects, shared, strict=True):
        if found:
            reason = f'has "{" ".join(min(sorted(found), key=spread.__getitem__))}"'
            suspect.note("quotation", math.log1p(math.fsum(1 / spread[gram] for gram in found)) / 3, reason)


def _phrases(issue: Issue, suspects: list[Suspect]) -> None:
    """Neighbouring words of the prose that are neighbours in a file too."""
    prose, title = set(_pairs(issue.prose_words)), set(_pairs(issue.title_words))
    shared = [prose.intersection(_pairs(suspect.source.all_words)) for suspect in suspects]
    spread = Counter(chain.from_iterable(shared))
    for feature, wanted in (("phrases", prose), ("title_phrases", title)):
        relative(suspects, feature, [math.fsum(1 / spread[pair] for pair in found & wanted) for found in shared], 1)


def _pairs(some: Iterable[str]) -> Iterator[tuple[str, str]]:
    return pairwise(chain.from_iterable(map(stems, some)))
