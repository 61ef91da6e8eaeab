"""From a hunk whose lines have been found in the file to the edits that it makes there."""

from itertools import groupby, pairwise

from opensrcer.patch import indent
from opensrcer.patch.change import Hunk, Unplaced
from opensrcer.patch.text import Edit, Text

Anchors = dict[int, int]
"""For a position in a hunk, the index of that line in the file. Only blank lines may be left out."""


def edits(text: Text, hunk: Hunk, anchors: Anchors) -> list[Edit]:
    found = anchors | _blanks(text, hunk, anchors)
    pairs = {at: (hunk.lines[at].text, text.lines[index]) for at, index in anchors.items() if text.lines[index].strip()}
    result = []
    for kept, group in groupby(range(len(hunk.lines)), lambda at: hunk.lines[at].tag == " " and at in found):
        run = list(group)
        changed = [at for at in run if hunk.lines[at].tag != " "]
        if kept or not changed:
            continue
        # An empty line among added ones, which the file doesn't have, has lost its `+`.
        added = [hunk.lines[at].text for at in range(changed[0], changed[-1] + 1) if hunk.lines[at].tag != "-"]
        added = _indented(added, run, pairs)
        if removed := [found[at] for at in run if at in found]:
            result.append(Edit(removed[0], removed[-1] + 1, added))
        elif added:
            start = found[run[0] - 1] + 1 if run[0] else found[run[-1] + 1]
            result.append(Edit(start, start, added))
    return result


def _indented(added: list[str], run: list[int], pairs: dict[int, tuple[str, str]]) -> list[str]:
    neighbours = [at for at in pairs if at < run[0]][-1:] + [at for at in pairs if at > run[-1]][:1]
    near = [pairs[at] for at in [at for at in run if at in pairs] or neighbours]
    if not near or not added:
        return added
    if (result := indent.reindented(added, near, list(pairs.values()))) is None:
        raise Unplaced("its indentation is unlike the file's, so that of its new lines is uncertain. Copy the file's.")
    return result


def _blanks(text: Text, hunk: Hunk, anchors: Anchors) -> Anchors:
    """Pair the hunk's blank lines with those that the file has in the same gap, as far as both go."""
    found: Anchors = {}
    for before, after in pairwise([-1, *anchors, len(hunk.lines)]):
        step = -1 if before < 0 else 1
        index = anchors[after if before < 0 else before] + step
        for at in range(before + 1, after)[::step]:
            if hunk.lines[at].tag != "+" and 0 <= index < len(text.lines) and not text.lines[index].strip():
                found[at] = index
                index += step
    return found
