"""Searching the working tree with `git grep`: first for the files that match, then for lines in as few as needed."""

import os
import re
import stat
from collections.abc import Iterator, Sequence
from concurrent.futures import ThreadPoolExecutor
from typing import NamedTuple

from opensrcer import git
from opensrcer.code import files
from opensrcer.tool import ToolError

SKIPPED = "Ignored, binary and huge files are not searched."
_HUGE_BYTES = 2_000_000
_TIMEOUT_S = 10
_MAX_PATTERN = 10_000
# Each option overrides a setting that a checkout may have.
_PLAIN = ("-z", "-I", "-P", "--no-color", "--no-full-name", "--no-textconv", "--no-recurse-submodules")
_BEYOND_ASCII = re.compile(r"[^\0-\x7f]|\\[pP]|\\x\{")
_LINE = re.compile(rb"([^\0]+)\0(\d+)\0(\d+)\0(.*)\n")


class Match(NamedTuple):
    path: str
    line: int
    column: int
    """In bytes, from 0."""
    data: bytes


def word(name: str) -> str:
    return rf"(?<![\w$]){re.escape(name)}(?![\w$])"


def matching_files(repo: git.Repo, pattern: str, pathspecs: Sequence[str]) -> list[str]:
    """`git grep --untracked` would skip a tracked file that an ignore rule matches, so the two kinds go apart."""
    with ThreadPoolExecutor(1) as pool:
        tracked = pool.submit(_grep, repo, pattern, pathspecs, "-l")
        untracked = _searchable(repo, files.listed(repo, *pathspecs, tracked=False))
        found = _searchable(repo, git.names(tracked.result()))
    for output in _grep_named(repo, pattern, untracked, 500, "-l"):
        found += git.names(output)
    return sorted(set(found))


def matches(repo: git.Repo, pattern: str, names: Sequence[str]) -> Iterator[Match]:
    """The matching lines of files that are known to be visible, in their order, found as they are asked for."""
    order = {os.fsencode(name): place for place, name in enumerate(names)}
    for output in _grep_named(repo, pattern, names, 60, "-n", "--column"):
        for path, line, column, data in sorted(_LINE.findall(output), key=lambda hit: order[hit[0]]):
            yield Match(os.fsdecode(path), int(line), int(column) - 1, data)


def _searchable(repo: git.Repo, names: list[str]) -> list[str]:
    present = files.present(repo, names)
    return [name for name, status in present if stat.S_ISREG(status.st_mode) and status.st_size <= _HUGE_BYTES]


def _grep_named(repo: git.Repo, pattern: str, names: Sequence[str], batch: int, *options: str) -> Iterator[bytes]:
    for start in range(0, len(names), batch):
        pathspecs = [files.literal(name) for name in names[start : start + batch]]
        yield _grep(repo, pattern, pathspecs, "--untracked", "--no-exclude-standard", *options)


def _grep(repo: git.Repo, pattern: str, pathspecs: Sequence[str], *options: str) -> bytes:
    if len(pattern) > _MAX_PATTERN or re.search("[\0\n\ud800-\udfff]", pattern):
        raise ToolError("A pattern matches within one line of text. Search for a part of one line.")
    locale, mark = ("C.UTF-8", "\ufeff") if _BEYOND_ASCII.search(pattern) else ("C", r"\xEF\xBB\xBF")
    command = ("grep", *_PLAIN, *options, "-e", _however_saved(pattern, mark), "--", *pathspecs)
    try:
        return files.ask_git(repo, *command, ok=(0, 1), timeout=_TIMEOUT_S, locale=locale)
    except git.GitError as error:
        cause = str(error).rpartition(": ")[2].rstrip(".")
        advice = "Simplify the pattern, or escape ( [ { * with a backslash."
        raise ToolError(f"The search failed: {cause}. {advice}") from error


def _however_saved(pattern: str, mark: str) -> str:
    """Let `$` match before CRLF, and an opening `^` after a byte order mark."""
    return "(*ANYCRLF)" + re.sub(r"^(\(\?\w+\))?\^", lambda start: f"{start[0]}(?:{mark})?", pattern)
