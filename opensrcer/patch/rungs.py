"""The ladder for one file: from its bytes and its hunks to its new bytes."""

from collections.abc import Callable
from contextlib import suppress
from itertools import pairwise

from opensrcer import git
from opensrcer.patch import cuts, objects, place
from opensrcer.patch.change import Change, Hunk, PatchError, Unplaced
from opensrcer.patch.text import Edit, Text, occurrences

RUNGS = ("strict", "whitespace", "three-way", "three-way+whitespace", "content")

Way = Callable[[Text, Hunk], list[Edit]]
_WAYS: tuple[Way, ...] = (place.strictly, place.loosely, place.by_content)


def climb(repo: git.Repo, change: Change, data: bytes, fetch: objects.Fetch | None) -> tuple[str, bytes]:
    """The first rung that holds, and its result."""
    if change.binary:
        return "strict", objects.binary(change, data)
    if change.hunks and (exact := objects.verbatim(change, data)) is not None:
        return "strict", exact
    rung, result = _by_lines(repo, change, data, fetch) if change.hunks else ("strict", data)
    cuts.refuse_by_ids(change, data, result)
    return rung, result


def _by_lines(repo: git.Repo, change: Change, data: bytes, fetch: objects.Fetch | None) -> tuple[str, bytes]:
    text = Text(change.path, data)
    for rung, ways in (("strict", _WAYS[:1]), ("whitespace", _WAYS[:2])):
        with suppress(Unplaced):
            return rung, _patched(text, change.hunks, ways)
    return _three_way(repo, change, data, fetch) or ("content", _patched(text, change.hunks, _WAYS))


def _three_way(repo: git.Repo, change: Change, data: bytes, fetch: objects.Fetch | None) -> tuple[str, bytes] | None:
    """Patch the version that the diff was made from, and merge that with what has happened since."""
    if not change.blobs or not change.old or objects.has_id(data, change.blobs[0]):
        return None
    if (base := objects.content(repo, change.blobs[0], fetch)) is None:
        return None
    for rung, ways in (("three-way", _WAYS[:1]), ("three-way+whitespace", _WAYS[:2])):
        with suppress(Unplaced):
            result = objects.merged(data, base, _patched(Text(change.path, base), change.hunks, ways))
            return None if result is None or result == data else (rung, result)
    return None


def _patched(text: Text, hunks: list[Hunk], ways: tuple[Way, ...]) -> bytes:
    edits: list[Edit] = []
    terminated = None
    for number, hunk in enumerate(hunks, 1):
        try:
            found = _placed(text, hunk, ways) if hunk.changes else []
        except Unplaced as error:
            cause = "it is already applied." if _is_applied(text, hunk) else str(error)
            raise Unplaced(f"Hunk {number} of {text.path} does not apply: {cause}") from error
        cuts.refuse_by_shape(text, hunk, found)
        if found and found[-1].end == len(text.lines) and hunk.unterminated.strip():
            terminated = "+" not in hunk.unterminated
        edits += found
    edits.sort(key=lambda edit: edit[:2])
    for first, second in pairwise(edits):
        if first.end > second.start or first[:2] == second[:2]:
            raise PatchError(f"Two hunks change line {second.start + 1} of {text.path}. Make them one hunk.")
    return text.edited(edits, terminated)


def _placed(text: Text, hunk: Hunk, ways: tuple[Way, ...]) -> list[Edit]:
    for way in ways[:-1]:
        with suppress(Unplaced):
            return _unless_applied(text, hunk, way(text, hunk))
    return _unless_applied(text, hunk, ways[-1](text, hunk))


def _unless_applied(text: Text, hunk: Hunk, edits: list[Edit]) -> list[Edit]:
    """A hunk that only adds lines at its edge still fits once it has been applied."""
    if len(hunk.new) > len(hunk.old) and all(edit.start == edit.end for edit in edits):
        for start in occurrences(text.exact_keys, [text.exact(line) for line in hunk.new]):
            if edits and start <= edits[0].start <= start + len(hunk.new):
                raise Unplaced("it is already applied.")
    return edits


def _is_applied(text: Text, hunk: Hunk) -> bool:
    old, new = ([key for key in map(text.loose, side) if key] for side in (hunk.old, hunk.new))
    return bool(old and new and occurrences(text.loose_keys, new) and not occurrences(text.loose_keys, old))
