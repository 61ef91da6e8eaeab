"""A citation is valid only if its lines exist at the commit, and a tool showed them to the model."""

import re
from collections.abc import Sequence

from opensrcer import git
from opensrcer.code import files
from opensrcer.events.work import Citation
from opensrcer.tool import Span, ToolError

_LINES = r":L?(?P<line>\d{1,9})(?:(?:[-\N{EN DASH}]L?)(?P<end>\d{1,9}))?(?!\w)"
_BARE = re.compile(r"(?<![\w./:@+-])(?P<path>[\w.@+][\w./@+-]*)" + _LINES)
_QUOTED = re.compile(r"(?<=`)(?P<path>[^`\n:]{1,300})" + _LINES + r"(?=`)")
_FILE_NAME = re.compile(r"/|\.[A-Za-z]\w*$")


def check(answer: str, repo: git.Repo, shown: Sequence[Span]) -> list[Citation]:
    known = set(files.visible(repo))
    # Only in a code span can a path with a space or a bracket be told from the words around it.
    quoted = [match for match in _QUOTED.finditer(answer) if match["path"] in known]
    bare = [m for m in _BARE.finditer(answer) if not any(q.start() <= m.start() < q.end() for q in quoted)]
    found = {
        match[0]: match
        for match in sorted(quoted + bare, key=re.Match.start)
        if match["path"] in known or (_FILE_NAME.search(match["path"]) and not _is_host(match))
    }
    return [_checked(match, repo, shown) for match in found.values()]


def _is_host(match: re.Match[str]) -> bool:
    return bool(re.fullmatch(r"[\w.-]+\.(com|org|net|io|dev|local)", match["path"]))


def _checked(match: re.Match[str], repo: git.Repo, shown: Sequence[Span]) -> Citation:
    path, first, last = match["path"].removeprefix("./"), int(match["line"]), int(match["end"] or match["line"])
    why = _fault(repo, path, first, last, shown)
    return Citation(path, first, not why, last if match["end"] else None, match[0], why)


def _fault(repo: git.Repo, path: str, first: int, last: int, shown: Sequence[Span]) -> str:
    try:
        file = files.read(repo, path)
    except ToolError:
        return "there is no such file"
    if not 1 <= first <= last <= len(file.lines):
        return f"the file has {len(file.lines)} lines"
    unseen = first
    for span in sorted((span for span in shown if span.path == file.path), key=lambda span: span.first):
        if span.first <= unseen <= span.last:
            unseen = span.last + 1
    return "" if unseen > last else "the model was not shown these lines"
