"""The bundled repository, and the dispatches that run on it. Only the model's replies are recorded."""

import tempfile
from contextlib import suppress
from pathlib import Path

from opensrcer import git
from opensrcer.checkout import Origin, local_origin
from opensrcer.events.work import Kind, Request
from opensrcer.home import Home
from opensrcer.settings import Options

FOLDER = Path(__file__).parent.parent / "demo"
NOTICE = "This is the demo: the model's replies are recorded. The daemon, worker, tools and tests are real."
_QUESTION = "How is a bill split between people?"


def request(kind: Kind) -> Request:
    if kind == "fix":
        text, options = (FOLDER / "issue.md").read_text().strip(), Options(model="recorded:fix", route="agent")
        return Request(kind=kind, repo="demo", text=text, demo=True, options=options)
    return Request(kind="ask", repo="demo", text=_QUESTION, demo=True, options=Options(model="recorded:ask"))


def origin(home: Home) -> Origin:
    folder = home.clones / "demo"
    if not folder.exists():
        home.clones.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=home.clones) as draft:
            repo = git.Repo(FOLDER / "fairshare", Path(draft, "git"))
            git.run("init", "--quiet", "--bare", "--initial-branch=main", Path(draft, "git"))
            repo.git("add", "--", ".", ":!*.pyc", config={"core.fileMode": "false"})
            repo.git("commit", "--quiet", "--message=Split bills", env=git.NOBODY)
            with suppress(OSError):  # Another demo was quicker.
                Path(draft, "git").rename(folder)
    folder.touch()
    return local_origin(folder)
