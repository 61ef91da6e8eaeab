"""Words as `locate` compares them, and BM25 over them."""

import math
import re
from collections import Counter
from collections.abc import Callable, Iterable, Mapping, Sequence
from functools import lru_cache
from itertools import chain

_GAPS = bytes(byte if byte > 127 or chr(byte).isalnum() or chr(byte) == "_" else 32 for byte in range(256))
_PART = re.compile(r"[A-Z]+(?![a-z])|[A-Z]?[^\W\dA-Z_]+")
_ENDING = re.compile(
    r"(?<=...)(?:i[sz]ations?|i[sz](?:e[sdr]?|ing)|ations?|ions?|ings?|ers?|ors?|ies|ied|e[sd]?|y|(?<!s)s)$"
)
_COMMON = frozenset(
    """a about after also am an and any are as at be because been but by can could did do does doesn don for from had
    has have here how i if in into is isn it its just like may me might more my no not of on one only or other our
    please seems self should since so some such than thanks that the their them then there these they think this to us
    using very was we were what when where which while who why will with would you your""".split()  # noqa: SIM905
)


def words(text: str) -> list[str]:
    """Identifiers and plain words, as they are written."""
    return text.encode(errors="replace").translate(_GAPS).decode().split()


@lru_cache(maxsize=200_000)
def stems(word: str) -> tuple[str, ...]:
    """`parseHeaders` gives `pars` and `head`, and `parseheaders` too, which `parse_headers` also gives."""
    parts = _PART.findall(word[:80])
    found = filter(None, map(_stem, parts))
    return (*found, "".join(parts).lower()) if len(parts) > 1 else tuple(found)


@lru_cache(maxsize=50_000)
def _stem(part: str) -> str:
    return "" if len(part) < 2 or part.lower() in _COMMON else _ENDING.sub("", part.lower())


_ROUTINE = frozenset(
    stems(word)[0]
    for word in """add all behavior behaviour bug call case cause change code com crash current currently describe
    error example expected fail false file fix following function get github however https import incorrect instead
    issue last line make method most name new none object org output package possible print problem py python raise
    recent reproduce result return run same see site something support test traceback true try use used value version
    work wrong""".split()  # noqa: SIM905
)
"""What any issue says, whatever its subject."""


def terms(some: Iterable[str]) -> Counter[str]:
    return Counter(chain.from_iterable(map(stems, some)))


def is_compound(word: str) -> bool:
    """Whether it can only be a name from code."""
    return "_" in word or (not word[1:].islower() and not word.isupper() and len(word) > 2 and not word.isdigit())


def _rarity(count: int, among: int) -> float:
    return math.log(1 + (among - count + 0.5) / (count + 0.5))


class Index:
    """BM25 over counts of words, kept only for the terms that will be asked about. `b` and `k` are its constants."""

    def __init__(
        self,
        texts: Sequence[Counter[str]],
        wanted: Iterable[str],
        b: float = 0.75,
        k: float = 1.5,
        forms: Callable[[str], Sequence[str]] = stems,
    ) -> None:
        wanted = set(wanted)
        bearing = {
            word: wanted.intersection(forms(word)) for word in set().union(*texts) if not wanted.isdisjoint(forms(word))
        }
        sizes = [text.total() for text in texts]
        mean = sum(sizes) / len(sizes) if any(sizes) else 1
        self._size = len(texts)
        self._postings: dict[str, list[tuple[int, float]]] = {}
        for number, (text, size) in enumerate(zip(texts, sizes, strict=True)):
            half = k * (1 - b + b * size / mean)
            counts: dict[str, int] = {}
            for word in text.keys() & bearing.keys():
                for term in bearing[word]:
                    counts[term] = counts.get(term, 0) + text[word]
            for term, count in counts.items():
                self._postings.setdefault(term, []).append((number, count / (count + half)))
        rarest = _rarity(1, len(texts) or 1)
        self.rarity = {term: _rarity(len(found), len(texts)) / rarest for term, found in self._postings.items()}

    def scores(self, query: Mapping[str, int], rarities: Mapping[str, float] | None = None) -> list[float]:
        result = [0.0] * self._size
        for term, count in query.items():
            weight = (1 + math.log(count)) * (rarities or self.rarity).get(term, 0) * (0.5 if term in _ROUTINE else 1)
            for number, share in self._postings.get(term, ()):
                result[number] += weight * share
        return result
