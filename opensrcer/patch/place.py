"""Three ways to find where a hunk belongs, each more forgiving than the last. None of them guesses."""

from collections import Counter
from collections.abc import Iterator
from difflib import SequenceMatcher

from opensrcer.patch import indent
from opensrcer.patch.change import Hunk, Line, Unplaced, sample
from opensrcer.patch.edits import edits
from opensrcer.patch.text import Edit, Text, occurrences

_DRIFT = 8
"""How many lines more than a hunk shows may lie among its context."""


def strictly(text: Text, hunk: Hunk) -> list[Edit]:
    """The old lines, as they are written."""
    positions = [position for position, line in enumerate(hunk.lines) if line.tag != "+"]
    if not text.lines and not any(hunk.old):
        return [Edit(0, 0, hunk.new)]
    if not positions:
        raise Unplaced("it has no context to place it by. Give three unchanged lines on each side.")
    starts = occurrences(text.exact_keys, [text.exact(line) for line in hunk.old])
    start = _chosen(text, hunk, {start: start for start in starts})
    return edits(text, hunk, {position: start + offset for offset, position in enumerate(positions)})


def loosely(text: Text, hunk: Hunk) -> list[Edit]:
    """The old lines, whatever their spacing, indentation and blank lines."""
    positions, keys = _solid(text, hunk)
    if not positions:
        return strictly(text, hunk)
    blanks_before = sum(line.tag != "+" for line in hunk.lines[: positions[0]])
    start = _chosen(text, hunk, {text.solid[at] - blanks_before: at for at in occurrences(text.loose_keys, keys)})
    return edits(text, hunk, dict(zip(positions, text.solid[start:], strict=False)))


def by_content(text: Text, hunk: Hunk) -> list[Edit]:
    """Each run of changed lines, where its removed lines are and its context fits better than anywhere else."""
    positions, keys = _solid(text, hunk)
    if not positions or occurrences(text.loose_keys, keys):
        return loosely(text, hunk)
    result: list[Edit] = []
    for first, last in _runs(hunk):
        above = sum(position < first for position in positions)
        below = sum(position <= last for position in positions)
        at = _best_place(text, hunk, keys, above, below) - above
        near = range(max(above - 1, 0), min(below + 1, len(keys)))
        anchors = {positions[n]: text.solid[at + n] for n in near if _is_at(text, at + n, keys[n])}
        begin = positions[above - 1] if above else 0
        end = positions[below] + 1 if below < len(keys) else len(hunk.lines)
        begin += above > 0 and begin not in anchors
        end -= below < len(keys) and end - 1 not in anchors
        found = edits(text, Hunk(hunk.lines[begin:end]), {key - begin: index for key, index in anchors.items()})
        if result and found and found[0].start < result[-1].end:
            raise Unplaced("its changes are not in the order of the file. " + nearest(text, hunk))
        result += found
    return result


def nearest(text: Text, hunk: Hunk) -> str:
    """The real lines that are most like the hunk's, in a sentence."""
    keys = _solid(text, hunk)[1]
    frequency = Counter(text.loose_keys)
    offsets = {key: offset for offset, key in enumerate(keys)}
    votes: dict[int, float] = {}
    for at, key in enumerate(text.loose_keys):
        if key in offsets:
            votes[at - offsets[key]] = votes.get(at - offsets[key], 0) + len(key) / frequency[key]
    if not votes and keys:
        longest = max(keys, key=len)
        pairs = {longest[n : n + 3] for n in range(min(len(longest), 200))}
        for at, key in enumerate(text.loose_keys):
            votes[at - offsets[longest]] = sum(pair in key[:200] for pair in pairs) / (len(key) + len(longest))
    if not votes:
        return f"{text.path} is empty." if not text.solid else f"Read {text.path} again."
    start = text.solid[max(max(votes, key=votes.__getitem__), 0)]
    return f"The nearest real lines are:\n{text.excerpt(start - 2, start + len(hunk.old) + 3)}"


def _solid(text: Text, hunk: Hunk) -> tuple[list[int], list[str]]:
    """The positions and the keys of the old lines that are not blank."""
    keys = {at: text.loose(line.text) for at, line in enumerate(hunk.lines) if line.tag != "+"}
    return [at for at, key in keys.items() if key], [key for key in keys.values() if key]


def _chosen(text: Text, hunk: Hunk, matches: dict[int, int]) -> int:
    """The one match, of those given by their first line. A sound header may tell equal ones apart."""
    if not matches:
        raise Unplaced("its lines are not in the file.")
    starts = list(matches)
    if len(starts) > 1 and hunk.heading:
        starts = [start for start in starts if _is_under(text, start, hunk.heading)] or starts
    if len(starts) == 1 and hunk.start not in matches.keys() - starts:
        return matches[starts[0]]
    if hunk.start in starts and hunk.sound:
        return matches[hunk.start]
    raise _ambiguous(list(matches))


def _ambiguous(indexes: list[int]) -> Unplaced:
    places = ", ".join(str(index + 1) for index in indexes[:8])
    return Unplaced(f"it is ambiguous, as it fits at lines {places}. Give more context, so that only one place fits.")


def _is_under(text: Text, start: int, heading: str) -> bool:
    """Whether the line at `start` is in a block that begins with `heading`."""
    depth = 1000
    for line in reversed(text.lines[: start + 1]):
        if line.strip() and indent.width(line) < depth and line.lstrip()[0] not in ")]{#":
            if text.loose(line).startswith(text.loose(heading)):
                return True
            depth = indent.width(line)
    return False


def _runs(hunk: Hunk) -> Iterator[tuple[int, int]]:
    """The first and last position of each run of changes. Blank context doesn't end a run."""
    run: list[int] = []
    for position, line in enumerate([*hunk.lines, Line(" ", "end")]):
        if line.tag != " ":
            run.append(position)
        elif run and line.text.strip():
            yield run[0], run[-1]
            run = []


def _is_at(text: Text, at: int, key: str) -> bool:
    return 0 <= at < len(text.loose_keys) and text.loose_keys[at] == key


def _best_place(text: Text, hunk: Hunk, keys: list[str], above: int, below: int) -> int:
    """Where `keys[above:below]` are removed. An insertion removes nothing, so it needs both its neighbours."""
    first, last = (above, below) if below > above else (max(above - 1, 0), below + 1)
    places = occurrences(text.loose_keys, keys[first:last])
    if not places:
        absent = [line for line in hunk.old if text.loose(line) in set(keys[first:last]) - set(text.loose_keys)]
        cause = f"the file has no line {sample(absent[0])}." if absent else "its lines are not together in the file."
        raise Unplaced(f"{cause} {nearest(text, hunk)}")
    support = {at: _support(text, keys, first, last, at) for at in places[:200]}
    best = max(support, key=lambda at: len(support[at]))
    rivals = [at for at in places if at != best and not support.get(at, support[best]) < support[best]]
    context = len(keys) - len(keys[first:last])
    neighbours = {n for n in (above - 1, below) if 0 <= n < len(keys)}
    touching = {n for n in neighbours if _is_at(text, best - first + n, keys[n])}
    if rivals and touching == neighbours:
        rivals = [at for at in rivals if 2 * len(support.get(at, keys)) >= len(support[best])]
    if rivals:
        raise _ambiguous([text.solid[at] for at in sorted([best, *rivals])])
    if not (touching == neighbours or (touching and len(places) == 1)) or (context and not support[best] | touching):
        raise Unplaced(f"its context is not around the lines that it changes. {nearest(text, hunk)}")
    return best + above - first


def _support(text: Text, keys: list[str], first: int, last: int, at: int) -> set[int]:
    """Which of the other `keys` are found, in order, around `keys[first:last]` if those lie at `at`."""
    end = at + last - first
    sides = (
        (0, keys[:first], text.loose_keys[max(at - first - _DRIFT, 0) : at]),
        (last, keys[last:], text.loose_keys[end : end + len(keys) - last + _DRIFT]),
    )
    return {
        offset + block.a + n
        for offset, ours, theirs in sides
        for block in SequenceMatcher(None, ours, theirs, autojunk=False).get_matching_blocks()
        for n in range(block.size)
    }
