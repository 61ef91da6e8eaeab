"""What git can do with the content ids on a diff's `index` line."""

import hashlib
import tempfile
from collections.abc import Callable
from pathlib import Path

from opensrcer import git
from opensrcer.patch.change import Change, PatchError

Fetch = Callable[[list[str]], None]
"""Brings in the objects with these ids, if it can."""


def has_id(data: bytes, blob: str) -> bool:
    if not blob.strip("0"):
        return not data
    stored = b"blob %d\0%b" % (len(data), data)
    return any(digest(stored).hexdigest().startswith(blob) for digest in (hashlib.sha1, hashlib.sha256))


def content(repo: git.Repo, blob: str, fetch: Fetch | None) -> bytes | None:
    """Git is allowed no protocol, so a partial clone starts no program of its own to fetch with."""
    try:
        return repo.git("cat-file", "blob", blob, env={"GIT_ALLOW_PROTOCOL": ""})
    except git.GitError:
        if fetch is None:
            return None
    fetch([blob])
    return content(repo, blob, None)


def merged(current: bytes, base: bytes, patched: bytes) -> bytes | None:
    """None on a conflict."""
    with tempfile.TemporaryDirectory() as folder:
        for name, data in (("current", current), ("base", base), ("patched", patched)):
            Path(folder, name).write_bytes(data)
        try:
            return git.run("merge-file", "--stdout", "current", "base", "patched", cwd=Path(folder))
        except git.GitError:
            return None


def binary(change: Change, data: bytes) -> bytes:
    """Git checks a binary patch against the ids on both sides."""
    old, new = change.blobs or ("", "")
    status = "" if change.old else "new file mode 100644\n"
    status += "" if change.new else "deleted file mode 100644\n"
    patch = f"diff --git a/file b/file\n{status}index {old}..{new}\nGIT binary patch\n{change.binary}"
    with tempfile.TemporaryDirectory() as folder:
        file = Path(folder, "file")
        if change.old:
            file.write_bytes(data)
        try:
            git.run("apply", cwd=file.parent, stdin=patch.encode(errors="replace"), env={"GIT_DIR": f"{folder}/none"})
        except git.GitError as error:
            raise PatchError(f"The binary patch for {change.path} is cut, or is for another version of it.") from error
        return file.read_bytes() if change.new else b""


def verbatim(change: Change, data: bytes) -> bytes | None:
    """The hunks, byte for byte at their line numbers, if the ids prove that this is what git itself wrote.

    Only such a diff can change line ends or a BOM, or do without context.
    """
    if not change.blobs or not has_id(data, change.blobs[0]):
        return None
    lines = data.split(b"\n")
    result: list[bytes] = []
    done = 0
    for hunk in change.hunks:
        if hunk.start is None:
            return None
        result += lines[done : hunk.start] + [line.encode(errors="surrogateescape") for line in hunk.new]
        done = hunk.start + len(hunk.old)
    joined = b"\n".join(result + lines[done:])
    endings = (joined, joined + b"\n", joined.removesuffix(b"\n"))
    return next((candidate for candidate in endings if has_id(candidate, change.blobs[1])), None)
