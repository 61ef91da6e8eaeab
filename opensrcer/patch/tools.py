"""The tools with which a model edits files."""

from collections.abc import Iterator
from contextlib import contextmanager
from difflib import SequenceMatcher

from opensrcer import git
from opensrcer.code import files
from opensrcer.patch import checks, ladder, place
from opensrcer.patch.change import Hunk, Line, PatchError
from opensrcer.patch.draft import Draft, Entry
from opensrcer.patch.objects import Fetch
from opensrcer.patch.parse import parse
from opensrcer.patch.text import Edit, Text
from opensrcer.tool import Tool, ToolError


def editing_tools(repo: git.Repo, fetch: Fetch | None = None) -> list[Tool]:
    def apply_patch(diff: str) -> str:
        """Apply a unified diff, all or nothing. It may change, add, delete and rename several files. Hunks are
        placed by their context, so line numbers need not be exact."""
        with _refusals():
            if repo.git_dir is None:
                for change in parse(diff, whole=True):
                    _refuse_hidden(repo, change.old or change.path)
            applied = ladder.apply(repo, diff, fetch=fetch, whole=True)
        return f"Applied (rung: {applied.rung}): {', '.join(applied.files)}"

    def write_file(path: str, content: str) -> str:
        """Create a file, or replace all of one."""
        with _refusals():
            draft, name, entry = _open(repo, path)
            before = entry or Entry(b"")
            data = _rewritten(name, before.data, content)
            draft.put(name, before._replace(data=data))
            draft.save()
        error = checks.syntax(name, before.data, data)
        return f"Wrote {name}." + (f" It has a syntax error ({error})." if error else "")

    def edit_file(path: str, old: str, new: str, replace_all: bool = False) -> str:
        """Replace the text `old`, which must occur exactly once unless `replace_all`, with `new`."""
        with _refusals():
            draft, name, entry = _open(repo, path)
            if entry is None:
                raise PatchError(f"There is no file {name}. Use write_file to create it.")
            text = Text(name, entry.data)
            edits = _replacements(text, old.replace("\r\n", "\n"), new.replace("\r\n", "\n"), replace_all)
            data = text.edited(edits)
            checks.refuse_broken(name, entry.data, data)
            draft.put(name, entry._replace(data=data))
            draft.save()
        return f"Edited {name} at line {', '.join(str(edit.start + 1) for edit in edits[:20])}."

    return [Tool(function, "write") for function in (apply_patch, write_file, edit_file)]


@contextmanager
def _refusals() -> Iterator[None]:
    try:
        yield
    except PatchError as error:
        raise ToolError(f"No file was changed. {error}") from error
    except UnicodeEncodeError as error:
        raise ToolError("No file was changed. The text holds half of a character. Send it again.") from error


def _open(repo: git.Repo, path: str) -> tuple[Draft, str, Entry | None]:
    draft = Draft(repo.tree)
    name = draft.name(path)
    if repo.git_dir is None:
        _refuse_hidden(repo, name)
    return draft, name, draft.get(name)


def _refuse_hidden(repo: git.Repo, path: str) -> None:
    """A refusal quotes real lines, so in a user's own checkout what may not be read may not be edited."""
    for name in {Draft(repo.tree).name(spelling) for spelling in (path, path.removeprefix("a/").removeprefix("b/"))}:
        if (repo.tree / name).is_file() and name not in files.listed(repo, files.literal(name)):
            raise PatchError(f"{name} is ignored, or an untracked credential file, so it is off limits.")


def _rewritten(name: str, before: bytes, content: str) -> bytes:
    """New content, with the line ends and BOM of the text that it replaces."""
    if before.count(b"\r\n") * 2 > before.count(b"\n"):
        content = content.replace("\r\n", "\n").replace("\n", "\r\n")
    if before.startswith("\ufeff".encode()):
        content = "\ufeff" + content.removeprefix("\ufeff")
    if "\ufffd" in content and b"\0" not in before[:8000] and Text(name, before).legacy:
        raise PatchError(f"{name} is not UTF-8, and rewriting it would lose characters. Use edit_file.")
    return content.encode(errors="surrogateescape")


def _replacements(text: Text, old: str, new: str, everywhere: bool) -> list[Edit]:
    if not old or old == new:
        raise PatchError("`old` must be text of the file, and `new` must differ from it.")
    content = "".join(line + "\n" for line in text.lines)
    count = content.count(old)
    if count == 0:
        sides = (("-", old), ("+", new))
        hunk = Hunk([Line(tag, line) for tag, side in sides for line in side.removesuffix("\n").split("\n") if side])
        try:
            return place.loosely(text, hunk)
        except PatchError as error:
            raise PatchError(f"`old` does not fit {text.path}: {error} {place.nearest(text, hunk)}") from error
    if not everywhere and content.find(old) != content.rfind(old):
        raise PatchError(f"`old` occurs more than once in {text.path}. Give more of its lines, or set replace_all.")
    return _differences(text.lines, content.replace(old, new))


def _differences(before: list[str], content: str) -> list[Edit]:
    """Only the lines that differ are rewritten, so the others keep their own line ends."""
    after = content.removesuffix("\n").split("\n") if content else []
    if len(before) == len(after):
        return [Edit(at, at + 1, [line]) for at, line in enumerate(after) if line != before[at]]
    steps = SequenceMatcher(None, before, after).get_opcodes()
    return [Edit(start, end, after[first:last]) for step, start, end, first, last in steps if step != "equal"]
