"""Applying a diff: every change in its one certain place, or nothing at all."""

from typing import NamedTuple

from opensrcer import git
from opensrcer.patch import checks, objects
from opensrcer.patch.change import LINK, Change, PatchError
from opensrcer.patch.draft import Draft, Entry
from opensrcer.patch.parse import parse
from opensrcer.patch.rungs import RUNGS, climb

__all__ = ["Applied", "PatchError", "apply"]


class Applied(NamedTuple):
    rung: str
    """The most forgiving rung that any file needed."""
    files: list[str]


def apply(
    repo: git.Repo, diff: str | bytes, *, fetch: objects.Fetch | None = None, whole: bool = False, syntax: bool = True
) -> Applied:
    """Only the working tree changes. `fetch` is asked for the versions that a three-way merge lacks.

    If the text is known to have arrived `whole`, a new file that is shorter than announced was only miscounted.
    A caller that will compile the result itself may turn the check of `syntax` off.
    """
    draft = Draft(repo.tree)
    origins: dict[str, bytes] = {}
    rungs = []
    for change in parse(diff, whole=whole):
        source, target = _names(draft, change)
        before = _source(draft, change, source)
        rung, data = climb(repo, change, before.data, fetch)
        rungs.append(rung)
        if source and source != target and change.move != "copy":
            draft.put(source, None)
        if target is None:
            if data.strip() and change.hunks:
                raise PatchError(f"The diff deletes {source}, which has lines that it doesn't show. Read it again.")
            continue
        if source != target and draft.get(target):
            raise PatchError(f"{target} already exists. Send a diff against its present content.")
        draft.put(target, Entry(data, _mode(before.mode, change.mode)))
        origins.setdefault(target, before.data if change.hunks else data)
    for name, entry in draft.changed.items():
        if syntax and entry and not entry.is_link and entry.data != origins[name]:
            checks.refuse_broken(name, origins[name], entry.data)
    if not draft.changed:
        raise PatchError("The diff changes nothing: the files are already as it would leave them.")
    return Applied(max(rungs, key=RUNGS.index), draft.save())


def _names(draft: Draft, change: Change) -> tuple[str | None, str | None]:
    """An edit goes through a link to its file, unless it is git's way of changing the link's target."""
    follow = change.old == change.new and change.mode != LINK
    old, new = (path and draft.name(path, follow=follow) for path in (change.old, change.new))
    if old and old == new and not draft.get(old) and old.startswith(("a/", "b/")):
        old = new = draft.name(old[2:])
    return old, new


def _source(draft: Draft, change: Change, name: str | None) -> Entry:
    entry = name and (draft.original(name) if change.move == "copy" else draft.get(name))
    if entry:
        return entry
    if name is None or (change.old == change.new and change.hunks and not any(hunk.old for hunk in change.hunks)):
        return Entry(b"")
    raise PatchError(f"There is no file {name}. Give its path from the root, or `--- /dev/null` to create it.")


def _mode(present: int, asked: int | None) -> int:
    """Git knows only whether a file is executable. The other permissions stay."""
    if asked is None:
        return present
    if LINK in (present, asked):
        return asked
    return present | (present & 0o444) >> 2 if asked & 0o100 else present & ~0o111
