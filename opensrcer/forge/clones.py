"""The cache of shallow clones. Live checkouts borrow its objects, so a clone only ever grows until it is removed."""

import fcntl
import hashlib
import os
import re
import time
from collections.abc import Callable, Iterator
from contextlib import contextmanager, suppress
from itertools import accumulate
from pathlib import Path

from opensrcer import git
from opensrcer.checkout import Checkout, Origin
from opensrcer.errors import NotFound, Refusal
from opensrcer.forge.address import check_branch
from opensrcer.forge.remote import Remote, too_large

FRESH_S = 24 * 3600
_HISTORY = 200


def fetch(
    cache: Path, url: str, *, token: str, branch: str = "", commit: str = "", refresh: bool, max_mb: int
) -> Origin:
    """`commit`, or else the tip of `branch` or of the default branch: as of today, or with `refresh` as of now."""
    folder = cache / _folder_name(url)
    with _locked(folder):
        note = folder / "tips" / _digest(check_branch(branch))
        if known := _known(folder, note, branch, commit, refresh):
            return known
        remote, refs = _reach(folder, url, token, branch)
        origin = Origin(folder, commit, branch) if commit else Origin(folder, *_resolve(url, refs, branch))
        _bring(remote, origin.commit, max_mb)
        if not commit:
            note.with_suffix(".new").write_text(f"{origin.commit} {origin.branch}", "utf-8")
            note.with_suffix(".new").replace(note)
        return origin


def history(checkout: Checkout, url: str, *, token: str, max_mb: int) -> Callable[[list[str]], None]:
    """For a three-way merge: brings the base's recent history into the checkout, once, if it can be had.

    A diff abbreviates the names of its blobs, so the server can't be asked for just those.
    """
    waiting = [Remote(checkout.git_dir, url, token)]

    def deepen(_blobs: list[str]) -> None:
        if waiting:
            with suppress(Refusal):
                waiting.pop().fetch(checkout.base, depth=_HISTORY, max_mb=max_mb)

    return deepen


def _known(folder: Path, note: Path, branch: str, commit: str, refresh: bool) -> Origin | None:
    """What can be served without asking the remote. That is never so for a clone that has ever been private."""
    if (folder / "private").exists():
        return None
    if commit:
        return Origin(folder, commit, branch) if (folder / "checked" / commit).exists() else None
    if not refresh and note.exists() and time.time() - note.stat().st_mtime < FRESH_S:
        return Origin(folder, *note.read_text("utf-8").split(" "))
    return None


def _reach(folder: Path, url: str, token: str, branch: str) -> tuple[Remote, dict[str, str]]:
    """Asking first as nobody is what tells a private repository from a public one."""
    names = [f"refs/{kind}/{name}" for name in _prefixes(branch) for kind in ("heads", "tags")]
    patterns = ["HEAD", *names, *(name + "^{}" for name in names)]
    remote = Remote(folder, url)
    try:
        return remote, remote.refs(*patterns)
    except NotFound:
        (folder / "private").touch()
        if not token:
            raise
    remote = Remote(folder, url, token)
    return remote, remote.refs(*patterns)


def _resolve(url: str, refs: dict[str, str], branch: str) -> tuple[str, str]:
    if not branch:
        if "HEAD" not in refs:
            raise Refusal(f"{url} has no commits. Push something to it first.")
        return refs["HEAD"], refs.get("->HEAD", "HEAD").removeprefix("refs/heads/")
    for name in _prefixes(branch):
        for ref in (f"refs/heads/{name}", f"refs/tags/{name}^{{}}", f"refs/tags/{name}"):
            if ref in refs:
                return refs[ref], name
        if re.fullmatch("[0-9a-f]{40}", name):
            return name, name
    raise NotFound(f"{url} has no branch named {branch}. Check its spelling.")


def _prefixes(branch: str) -> list[str]:
    """`a/b/c`, `a/b`, `a`: in a pasted address, the branch runs on into a folder."""
    return list(accumulate(branch.split("/"), "{}/{}".format))[::-1] if branch else []


def _bring(remote: Remote, commit: str, max_mb: int) -> None:
    checked = remote.git_dir / "checked" / commit
    if checked.exists():
        return
    for stale in (remote.git_dir / "shallow.lock", remote.git_dir / f"refs/kept/{commit}.lock"):
        stale.unlink(missing_ok=True)
    remote.fetch(commit, max_mb=max_mb)
    # A small pack can hold a huge tree.
    listing = git.run("ls-tree", "-r", "-l", commit, env={"GIT_DIR": str(remote.git_dir)})
    if sum(map(int, re.findall(rb"(?m)^\d+ blob \w+ +(\d+)\t", listing))) > max_mb << 20:
        raise too_large(remote.url, max_mb)
    checked.touch()


@contextmanager
def _locked(folder: Path) -> Iterator[None]:
    """Hold a bare repository, made if need be. Its time of last change becomes its time of last use."""
    for name in ("objects/pack", "refs", "tips", "checked"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    with (folder / "lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        if not (folder / "HEAD").exists():
            (folder / "HEAD.new").write_text("ref: refs/heads/none\n")
            (folder / "HEAD.new").replace(folder / "HEAD")
        os.utime(folder)
        yield


def _folder_name(url: str) -> str:
    address = url.removesuffix(".git")
    return re.sub(r"[^\w-]+", "-", "-".join(address.split("/")[-2:]))[:80] + "-" + _digest(address)


def _digest(text: str) -> str:
    return hashlib.sha256(text.encode()).hexdigest()[:20]
