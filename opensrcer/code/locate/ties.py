"""Suspicion spreads: an issue often describes a symptom in one file, when the fault is in a file tied to it."""

import math
from collections import Counter
from collections.abc import Mapping
from itertools import chain

from opensrcer.code.locate.suspects import Suspect
from opensrcer.code.locate.words import is_compound

_LEADERS = 5
_UNSHARED = 0.3
"""So that one weak tie does not take all of a leader's chance."""


def spread(odds: Mapping[Suspect, float]) -> None:
    """Adds to the evidence of each file, by the odds so far of those that it is tied to."""
    total = sum(odds.values())
    chances = {suspect: odds[suspect] / total for suspect in sorted(odds, key=lambda suspect: -odds[suspect])}
    _imports(list(chances))
    _helpers(chances)
    _neighbours(chances)


def _imports(suspects: list[Suspect]) -> None:
    """The fault is seldom in what everything imports."""
    importers = Counter(chain.from_iterable(suspect.source.imported for suspect in suspects))
    for rank, leader in enumerate(suspects[:_LEADERS], 1):
        for suspect in suspects:
            if suspect is not leader and (name := suspect.source.module[-1]) in leader.source.imported:
                suspect.note("imported", 1 / rank / importers[name] ** 0.5, f"is imported by {leader.source.path}")


def _helpers(chances: Mapping[Suspect, float]) -> None:
    """A leader's chance is shared among the files that define the names it uses, and most by names that few use."""
    defined = {suspect: suspect.source.defined.keys() for suspect in chances}
    names = set(filter(is_compound, set().union(*defined.values())))
    used = {suspect: names.intersection(suspect.source.all_words) for suspect in chances}
    users = Counter(chain.from_iterable(used.values()))
    received: dict[Suspect, list[tuple[float, str]]] = {}
    for leader in list(chances)[:_LEADERS]:
        borrowed = used[leader] - defined[leader]
        links = {suspect: sorted(shared) for suspect in chances if (shared := borrowed & defined[suspect])}
        total = sum(1 / users[name] for found in links.values() for name in found) + _UNSHARED
        for suspect, found in links.items():
            share = chances[leader] * sum(1 / users[name] for name in found) / total
            reason = f"defines {min(found, key=users.__getitem__)}, which {leader.source.path} uses"
            received.setdefault(suspect, []).append((share, reason))
    for suspect, shares in received.items():
        suspect.note("helper", math.sqrt(sum(share for share, _ in shares)), max(shares)[1])


def _neighbours(chances: Mapping[Suspect, float]) -> None:
    """Lying in the folder of a likely file, or below it, tells more the fewer do."""
    for other, chance in chances.items():
        folder = other.source.path[: other.source.path.rfind("/") + 1]
        within = [suspect for suspect in chances if suspect.source.path.startswith(folder)]
        for suspect in within:
            if suspect is not other:
                suspect.evidence["neighbour"] += chance * math.sqrt(1 - len(within) / len(chances))
