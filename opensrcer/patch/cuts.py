"""Telling a diff that was cut short from one whose counts are merely wrong, as models' often are."""

from opensrcer.patch.change import Change, Hunk, PatchError
from opensrcer.patch.objects import has_id
from opensrcer.patch.text import Edit, Text

_CONTEXT = 3


def refuse_by_shape(text: Text, hunk: Hunk, edits: list[Edit]) -> None:
    if hunk.last and (not hunk.changes or (edits and _is_short(text, hunk, edits))):
        raise _cut(text.path)


def refuse_by_ids(change: Change, before: bytes, after: bytes) -> None:
    """Git wrote this diff for this very file, and the result is not the one that it names."""
    if not change.blobs or not change.new or not has_id(before, change.blobs[0]) or has_id(after, change.blobs[1]):
        return
    hunk = change.hunks[-1] if change.hunks else None
    if hunk is None or (change.old and hunk.last and (hunk.torn or max(hunk.missing) > 0)):
        raise _cut(change.path)


def _is_short(text: Text, hunk: Hunk, edits: list[Edit]) -> bool:
    """A cut takes the closing context with it, and leaves both counts short by at least that much."""
    old, new = hunk.missing
    tags = "".join(line.tag for line in hunk.lines)
    opening, closing = len(tags) - len(tags.lstrip()), len(tags) - len(tags.rstrip())
    left = len(text.lines) - edits[-1].end - closing
    if hunk.torn and new > 0:
        return True
    if max(old, new) <= 0 or old > left:
        return False
    usual = min(opening, _CONTEXT) if edits[0].start > opening else _CONTEXT
    lost = min(usual - closing, left)
    if closing:
        return lost > 0 and min(old, new) >= lost and old != new
    return min(old, new) >= lost and (lost > 0 or hunk.start == edits[0].start - opening)


def _cut(path: str) -> PatchError:
    return PatchError(
        f"The diff is cut: its part for {path} stops short. Send all of it, or correct the counts after `@@`."
    )
