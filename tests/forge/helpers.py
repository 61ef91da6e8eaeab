from datetime import UTC, datetime

from opensrcer.checkout import Checkout
from opensrcer.events.evidence import Judgement
from opensrcer.forge import clones
from opensrcer.forge.github import GitHub
from opensrcer.forge.proposal import propose
from opensrcer.forge.publish import publish
from opensrcer.settings import Options
from tests.support import write

FILES = {"calc.py": "def add(a, b):\n    return a - b\n", "notes.txt": "".join(f"{n}\n" for n in range(50))}
FIX = {"calc.py": "def add(a, b):\n    return a + b\n"}
BRANCH = "opensrcer/issue-1-abc"
WHEN = datetime(2027, 1, 2, tzinfo=UTC)


def connect(repo, token=None):
    return GitHub(repo.slug, Options(github_url=repo.hub.url), repo.hub.token if token is None else token)


def fetch(repo, **changes):
    usual = {"token": repo.hub.token, "refresh": True, "max_mb": 50}
    return clones.fetch(repo.hub.folder.parent / "clones", f"{repo.url}.git", **usual | changes)


class Fix:
    """A tested change to a repository of the stand-in, as the workflow would hand it over."""

    def __init__(self, repo, files=FIX, origin=None, issue=None):
        self.repo, self.issue = repo, issue
        self.checkout = Checkout(repo.hub.folder.parent / "checkout", origin or fetch(repo))
        self.change(files)

    def change(self, files):
        write(self.checkout.tree, files)
        self.checkout.stage()
        self.tree = self.checkout.tree_of(self.checkout.diff())

    def propose(self, forge=None, **changes):
        evidence = {"command": "pytest", "passed": 3, "fixed": ["test_calc.py::test_add"]}
        judgement = Judgement(status="proven", reason="", tree=self.tree, **evidence)
        words = {"title": "Adding subtracts", "summary": "The sign was wrong.", "model": "a-model"}
        usual = {"issue": self.issue, "judgement": judgement, "findings": [], "branch": BRANCH, "holds": []}
        return propose(self.checkout, forge, **usual | words | changes)

    def publish(self, previous=None, token=None):
        options = {"author": "Dev <dev@example.com>", "when": WHEN, "issue": self.issue, "previous": previous}
        return publish(connect(self.repo, token), self.checkout, self.propose(), **options)
