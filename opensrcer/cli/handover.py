"""`checkout`: a new git checkout of a dispatch's base, with its change committed on a branch."""

import os
from argparse import Namespace
from pathlib import Path

from opensrcer import environment, git, layers, views
from opensrcer.checkout import Origin, object_format, remove
from opensrcer.cli.output import emit, say
from opensrcer.errors import Refusal, UsageError
from opensrcer.home import Home
from opensrcer.workflow import origins


def run(args: Namespace) -> int:
    home = Home()
    story = views.Story(views.find(home, args.id))
    detail = story.detail()
    name = f"opensrcer-{views.short(detail.id)}"
    if detail.base is None or not story.patch:
        raise Refusal("It has changed nothing, so there is nothing to check out.")
    folder = Path(args.path or name).absolute()
    if folder.exists() and any(folder.iterdir()):
        raise UsageError(f"{folder} is not empty. Name a new folder, or use `opensrcer diff {args.id} | git apply`.")
    settings, request = layers.load(home, os.environ), detail.request
    on_github = None if request.is_path or request.demo else request.options.github_url
    token = environment.keys(os.environ, on_github).get(environment.GITHUB_KEY, "")
    origin = origins.recorded(home, settings, request, detail.base, token)
    branch, message = (detail.proposed.branch, detail.proposed.message) if detail.proposed else (name, detail.title)
    try:
        repo = _clone(origin, folder, branch)
        for patch in filter(None, (detail.base.edits, story.patch)):
            repo.git("apply", "--cached", "--whitespace=nowarn", stdin=patch)
        repo.git("commit", "--quiet", "--file=-", stdin=message.encode(), config=_author(settings.author))
        repo.git("reset", "--quiet", "--hard", config={"checkout.workers": "0"})
    except Refusal:
        remove(folder)
        raise
    if not request.demo:
        repo.git("remote", "add", "origin", origin.git_dir if request.is_path else detail.base.repo)
    if args.json:
        emit({"path": str(folder), "branch": branch, "commit": repo.text("rev-parse", "HEAD")})
    else:
        say(f"The change is committed on {branch}, in {folder}.")
    return 0


def _clone(origin: Origin, folder: Path, branch: str) -> git.Repo:
    git.run("init", "--quiet", f"--initial-branch={branch}", f"--object-format={object_format(origin.commit)}", folder)
    repo = git.Repo(folder)
    repo.git("fetch", "--quiet", "--no-tags", "--depth=1", origin.git_dir, origin.commit)
    repo.git("reset", "--quiet", "--no-refresh", origin.commit)
    return repo


def _author(setting: str) -> dict[str, str]:
    """The setting `author`, or else the user's git identity. Nothing else of their git settings is used."""
    name, _, email = setting.rstrip("> ").partition("<")
    theirs = {"HOME": str(Path.home()), "GIT_CONFIG_GLOBAL": str(Path.home() / ".gitconfig")}

    def configured(key: str) -> str:
        return git.run("config", key, env=theirs, cwd=Path("/"), ok=(0, 1)).decode(errors="replace").strip()

    return {
        "user.name": name.strip() or configured("user.name") or "opensrcer",
        "user.email": email or configured("user.email") or "opensrcer@localhost",
    }
