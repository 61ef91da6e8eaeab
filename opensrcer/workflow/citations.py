"""A citation is valid only if its lines exist at the commit, and a tool showed them to the model."""

import re
from collections.abc import Sequence
from posixpath import splitext

from opensrcer import git
from opensrcer.code import files
from opensrcer.events.work import Citation
from opensrcer.tool import Span, ToolError

_LINES = r":L?(?P<line>\d{1,9})(?:(?:[-\N{EN DASH}]L?)(?P<end>\d{1,9}))?(?!\w)"
_BARE = re.compile(r"(?<![\w./:@+-])(?P<path>[\w.@+][\w./@+-]*)" + _LINES)
_QUOTED = re.compile(r"(?<=`)(?P<path>[^`\n:]{1,300})" + _LINES + r"(?=`)")
_FILE_NAME = re.compile(r"/|\.[A-Za-z]\w*$")
_ROUTE = re.compile(r"[\w./@+()\[\]$-]+/[\w.@+\[\]$-]+\.\w+")
_HOST = re.compile(r"[\w.-]+\.(com|org|net|io|dev|local)")
_CODE = re.compile(r"(?s)```.*?(?:```|\Z)|`[^`\n]+`")


def check(answer: str, repo: git.Repo, shown: Sequence[Span]) -> list[Citation]:
    known = set(files.visible(repo))
    suffixes = {splitext(name)[1] for name in known} - {""}
    code = list(_CODE.finditer(answer))

    def names_a_file(match: re.Match[str]) -> bool:
        """Amid other code, `rows[self.start:10]` and `redis/redis:7` name none."""
        path = match["path"]
        if path.removeprefix("./") in known or splitext(path)[1] in suffixes:
            return True
        amid_code = _within(match, [span for span in code if span[0].strip("`") != match[0]])
        return bool(_FILE_NAME.search(path)) and not _HOST.fullmatch(path) and not amid_code

    # Only in a code span can a path with a space or a bracket be told from the words around it.
    quoted = [m for m in _QUOTED.finditer(answer) if m["path"] in known or _ROUTE.fullmatch(m["path"])]
    bare = [match for match in _BARE.finditer(answer) if not _within(match, quoted)]
    found = {match[0]: match for match in sorted(quoted + bare, key=re.Match.start) if names_a_file(match)}
    return [_checked(match, repo, shown) for match in found.values()]


def _within(match: re.Match[str], others: Sequence[re.Match[str]]) -> bool:
    return any(other.start() <= match.start() < other.end() for other in others)


def _checked(match: re.Match[str], repo: git.Repo, shown: Sequence[Span]) -> Citation:
    path, first, last = match["path"].removeprefix("./"), int(match["line"]), int(match["end"] or match["line"])
    why = _fault(repo, path, first, last, shown)
    return Citation(path, first, not why, last if match["end"] else None, match[0], why)


def _fault(repo: git.Repo, path: str, first: int, last: int, shown: Sequence[Span]) -> str:
    try:
        file = files.read(repo, path)
    except ToolError:
        return "there is no such file"
    if not 1 <= first <= last:
        return "there are no such lines"
    if last > len(file.lines):
        return f"the file ends at line {len(file.lines)}"
    unseen = first
    for span in sorted((span for span in shown if span.path == file.path), key=lambda span: span.first):
        if span.first <= unseen <= span.last:
            unseen = span.last + 1
    return "" if unseen > last else "the model was not shown these lines"
