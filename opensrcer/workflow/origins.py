"""Where a dispatch's base commit comes from: a local checkout, the clone cache, or the demo."""

import os
from pathlib import Path

from opensrcer import git
from opensrcer.checkout import Checkout, Origin, bulky, local_origin, within
from opensrcer.code import files
from opensrcer.errors import Refusal
from opensrcer.events.work import Base, Request
from opensrcer.forge import address, clones
from opensrcer.home import Home
from opensrcer.settings import Settings
from opensrcer.workflow import demo


def newest(home: Home, settings: Settings, request: Request, url: str, branch: str, token: str) -> Origin:
    """The tip of `branch`, or else of the default branch."""
    if request.demo:
        return demo.origin(home)
    if request.is_path:
        return local_origin(Path(request.repo), branch or "HEAD")
    token = _token(request, token)
    return clones.fetch(home.clones, url, token=token, branch=branch, refresh=True, max_mb=settings.max_repo_mb)


def recorded(home: Home, settings: Settings, request: Request, base: Base, token: str) -> Origin:
    """The commit that the log names, wherever its branch has moved since."""
    if request.demo:
        origin = demo.origin(home)
    elif base.repo.startswith("/"):
        try:
            origin = local_origin(Path(base.repo), base.commit)
        except Refusal as error:
            raise Refusal(
                f"{base.repo} no longer has commit {base.commit[:12]}, which this work started from."
            ) from error
    else:
        token, size = _token(request, token), settings.max_repo_mb
        origin = clones.fetch(home.clones, base.repo, token=token, commit=base.commit, refresh=False, max_mb=size)
    return Origin(origin.git_dir, base.commit, base.branch)


def has_edits(path: Path, checkout: Checkout) -> bool:
    """Whether the user's files differ from the base. Asked through our git directory, so none of their filters runs."""
    query = ("--path-format=absolute", "--git-path", "index", "--show-toplevel")
    places = os.fsdecode(git.run("rev-parse", *query, cwd=path, ok=(0, 128))).splitlines()
    if len(places) < 2:  # A bare repository has no files.
        return False
    theirs, ignored = git.Repo(Path(places[1]), checkout.git_dir), checkout.origin.git_dir / "info/exclude"
    env, config = {"GIT_INDEX_FILE": places[0]}, {"core.excludesFile": str(ignored)}
    return bool(theirs.git("status", "--porcelain", "--ignore-submodules", env=env, config=config, ok=(0, 128)))


def edits(path: Path, checkout: Checkout) -> bytes:
    """The user's uncommitted change, less ignored files, new ones that are bulky, and any that holds credentials."""
    repo = files.whole_checkout(path)
    too_large = bulky(repo, files.listed(repo, tracked=False))
    names = [name for name in files.visible(repo) if not (within(name, too_large) or files.is_credential(name))]
    return checkout.between(checkout.base, checkout.snapshot(repo.tree, names, unchanged=files.is_credential))


def _token(request: Request, token: str) -> str:
    """The token is for the configured GitHub alone."""
    return token if request.is_path or address.repo(request.repo, request.options.github_url).slug else ""
