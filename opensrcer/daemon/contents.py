"""What a dispatch holds, ready for a page: its log, its change, its pull request and its repository's files."""

from collections.abc import Iterator
from itertools import islice
from pathlib import Path
from typing import Annotated

from msgspec import Meta, Struct
from starlette.responses import Response, StreamingResponse

from opensrcer import git
from opensrcer.code.paths import inside
from opensrcer.daemon import diffs, stories, timeline
from opensrcer.daemon.endpoint import Call, Router
from opensrcer.environment import GITHUB_KEY
from opensrcer.errors import NotFound, Refusal, UsageError
from opensrcer.events.evidence import Finding, Verdict
from opensrcer.events.work import Proposed
from opensrcer.tool import ToolError

route = Router()
Offset = Annotated[int, Meta(ge=0, le=2**53)]
MOST_LINES = 5000
MOST_BYTES = 5_000_000


class Preview(Struct):
    proposed: Proposed
    html: str
    """The body, as safe HTML."""
    repo: str
    base: str
    verdict: Verdict | None
    findings: list[Finding]
    files: list[diffs.DiffFile]
    pull_request: str | None
    """The one that is open already, and would gain a commit."""
    reply: str
    """What would be posted to its reviewers."""


class Source(Struct):
    commit: str
    first: int
    """The number of the first of `lines`."""
    total: int
    lines: list[str]
    """As safe HTML."""


@route("GET", "/api/dispatches/{id}/lines")
def lines(call: Call, id: str, before: Offset | None = None) -> timeline.Page:
    """The last events, or the last before an offset. Streamed text is left out once a later event holds it whole."""
    path = call.find(id)
    stories.detail(path)  # Refuses a file that is no log.
    return timeline.page(path, before)


@route("GET", "/api/dispatches/{id}/log")
def raw_log(call: Call, id: str, last: Annotated[int, Meta(ge=1, le=10_000)] | None = None) -> Response:
    """The log as it is on disk, or its `last` lines."""
    path = call.find(id)
    stories.detail(path)
    if last is None:
        return StreamingResponse(_chunks(path), media_type="text/plain")
    found = [line for _, line in islice(timeline.backwards(path), last)]
    return Response(b"".join(reversed(found)), media_type="text/plain")


def _chunks(path: Path) -> Iterator[bytes]:
    with path.open("rb") as file:
        yield from iter(lambda: file.read(1 << 20), b"")


@route("GET", "/api/dispatches/{id}/diff")
def diff(call: Call, id: str) -> list[diffs.DiffFile]:
    """The change so far, highlighted."""
    return diffs.files(stories.detail(call.find(id)).diff)


@route("GET", "/api/dispatches/{id}/preview")
def preview(call: Call, id: str) -> Preview:
    """The pull request as it would be opened."""
    from opensrcer.daemon.markup import markdown

    detail = stories.detail(call.find(id))
    if detail.proposed is None or detail.base is None:
        raise Refusal("It has no fix that could be published.")
    return Preview(
        proposed=detail.proposed,
        html=markdown(detail.proposed.body),
        repo=detail.base.page or detail.base.repo,
        base=detail.base.branch,
        verdict=detail.verdict,
        findings=detail.findings,
        files=diffs.files(detail.diff),
        pull_request=detail.pull_request,
        reply=detail.reply,
    )


@route("GET", "/api/dispatches/{id}/files")
def files(call: Call, id: str) -> list[str]:
    """The paths at the commit that the dispatch started from."""
    git_dir, commit = _base(call, id)
    listing = git.run("--git-dir", git_dir, "ls-tree", "-rz", "--name-only", "--full-tree", commit, cwd=git_dir)
    return listing.decode(errors="replace").split("\0")[:-1]


@route("GET", "/api/dispatches/{id}/file")
def file(call: Call, id: str, path: str, around: Offset = 0) -> Source:
    """A file at that commit, highlighted. Of a long one, the part `around` a line."""
    from opensrcer.daemon import highlight

    git_dir, commit = _base(call, id)
    content = _blob(git_dir, commit, path)
    if b"\0" in content[:8000]:
        raise Refusal(f"{path} is not text.")
    every = highlight.lines(content.decode("utf-8-sig", "replace"), highlight.for_path(path))
    start = max(0, min(around - MOST_LINES // 2, len(every) - MOST_LINES))
    return Source(commit, start + 1, len(every), every[start : start + MOST_LINES])


def _base(call: Call, id: str) -> tuple[Path, str]:
    log = call.find(id)
    base = stories.detail(log).base
    if base is None:
        raise NotFound("The repository has not been cloned yet.")
    return call.desk.origin(log, call.keys.get(GITHUB_KEY, "")), base.commit


def _blob(git_dir: Path, commit: str, path: str) -> bytes:
    """Nothing is read from a working tree. Git follows the commit's own links, and none that leads out of it."""
    root = Path("/nonexistent")
    try:
        name = inside(root, path).relative_to(root).as_posix()
    except ToolError as error:
        raise UsageError(str(error)) from error
    query = f"{commit}:{name}\0".encode()
    check = ("cat-file", "--batch-check=%(objecttype) %(objectsize) %(objectname)", "--follow-symlinks", "-z")
    kind, *facts = git.run("--git-dir", git_dir, *check, stdin=query, cwd=git_dir).decode(errors="replace").split()
    if kind != "blob":
        raise NotFound(f"There is no file {path} at {commit[:7]}.")
    if int(facts[0]) > MOST_BYTES:
        raise Refusal(f"{path} has {int(facts[0]) / 1e6:.0f} MB, which is too much to show.")
    return git.run("--git-dir", git_dir, "cat-file", "blob", facts[1], cwd=git_dir)
