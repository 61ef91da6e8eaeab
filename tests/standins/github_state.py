"""What the GitHub stand-in holds, and the ways for a test to arrange it."""

import itertools
import tempfile
from dataclasses import dataclass, field
from datetime import UTC, datetime
from pathlib import Path

from tests.support import git, make_repo, write

_IDS = itertools.count(1000)
_WORKFLOW_GUARD = """#!/bin/sh
while read old new ref; do
  if [ -z "$MAY_EDIT_WORKFLOWS" ] && git log --format= --name-only $new --not --all | grep -q '^.github/workflows/'
  then echo 'refusing to allow a Personal Access Token to create or update workflow without `workflow` scope'; exit 1
  fi
done
"""


def now():
    return datetime.now(UTC).replace(microsecond=0)


@dataclass
class Reply:
    status: int
    body: object = b""
    headers: dict = field(default_factory=dict)


def error(status, message, *details, **headers):
    body = {"message": message, "status": str(status)} | ({"errors": list(details)} if details else {})
    return Reply(status, body, {name.replace("_", "-"): value for name, value in headers.items()})


@dataclass
class Token:
    login: str
    scopes: tuple
    permissions: dict | None

    def may(self, permission, repo):
        if self.permissions is not None:
            return self.permissions.get(permission) == "write"
        return "repo" in self.scopes or ("public_repo" in self.scopes and not repo.private)


@dataclass(kw_only=True)
class Said:
    """A comment, a review (which has a `state`), or an inline comment (which has a `path`)."""

    user: str
    body: str
    state: str = ""
    path: str = ""
    line: int | None = None
    review: "Said | None" = None
    reply_to: int | None = None
    minimized: bool = False
    at: datetime = field(default_factory=now)
    id: int = field(default_factory=_IDS.__next__)


@dataclass(eq=False)
class Issue:
    repo: "Repo" = field(repr=False)
    number: int
    title: str
    body: str | None = None
    user: str = "reporter"
    state: str = "open"
    locked: bool = False
    assignees: tuple = ()
    labels: tuple = ()
    comments: list = field(default_factory=list)
    linked: list = field(default_factory=list)
    """Pull requests that were linked in the sidebar."""
    moved_to: "Issue | None" = None
    updated: datetime = field(default_factory=now)

    @property
    def url(self):
        return f"{self.repo.url}/{'pull' if isinstance(self, Pull) else 'issues'}/{self.number}"

    def comment(self, user, body, **traits):
        self.comments.append(Said(user=user, body=body, **traits))
        return self.comments[-1]


@dataclass(eq=False, kw_only=True)
class Pull(Issue):
    head_repo: "Repo" = field(repr=False)
    branch: str
    base: str
    draft: bool = False
    merged: datetime | None = None
    last_commit: str = "0" * 40
    reviews: list = field(default_factory=list)
    inline: list = field(default_factory=list)

    @property
    def commit(self):
        if self.state == "open":
            self.last_commit = self.head_repo.tip(self.branch) or self.last_commit
        return self.last_commit

    @property
    def tree(self):
        return self.head_repo.git("rev-parse", f"{self.commit}^{{tree}}")

    def review(self, user, body="", *, state="CHANGES_REQUESTED", inline=(), **traits):
        """`inline` holds (path, line, text)."""
        self.reviews.append(review := Said(user=user, body=body, state=state, **traits))
        self.inline += [Said(user=user, body=text, path=path, line=line, review=review) for path, line, text in inline]
        return review

    def check(self, name, conclusion="failure", summary="", annotations=()):
        self.repo.checks.append((next(_IDS), self.commit, name, conclusion, summary, now(), annotations))

    def status(self, name, state="failure", description=None):
        self.repo.statuses.append((next(_IDS), self.commit, name, state, description, now()))


@dataclass(eq=False)
class Repo:
    hub: object = field(repr=False)
    slug: str
    writers: set
    default_branch: str = "main"
    private: bool = False
    archived: bool = False
    drafts: bool = True
    allow_forking: bool = True
    pull_policy: str = "all"
    readers: tuple = ()
    parent: "Repo | None" = None
    delay: int = 0
    items: dict = field(default_factory=dict, repr=False)
    checks: list = field(default_factory=list)
    statuses: list = field(default_factory=list)
    id: int = field(default_factory=_IDS.__next__)

    @property
    def owner(self):
        return self.slug.partition("/")[0]

    @property
    def path(self):
        return self.hub.folder / f"{self.id}.git"

    @property
    def url(self):
        return f"{self.hub.url}/{self.slug}"

    @property
    def pulls(self):
        return [item for item in self.items.values() if isinstance(item, Pull)]

    @property
    def forks(self):
        return [repo for repo in self.hub.repos.values() if repo.parent is self]

    @property
    def branches(self):
        return self.git("for-each-ref", "--format=%(refname:lstrip=2)", "refs/heads").split()

    def writable(self, login):
        """The user "maintainer" has the right everywhere."""
        return login in {self.owner, "maintainer", *self.writers}

    def readable(self, token):
        invited = token and (self.writable(token.login) or token.login in self.readers)
        return not self.private or bool(invited and "repo" in token.scopes)

    def is_ready(self):
        self.delay -= 1
        return self.delay < 0

    def git(self, *args):
        return git(self.path, *args).strip()

    def tip(self, branch):
        lines = self.git("for-each-ref", "--format=%(refname) %(objectname)", f"refs/heads/{branch}").splitlines()
        return dict(line.split() for line in lines).get(f"refs/heads/{branch}")

    def fill(self, source):
        self.path.mkdir(parents=True)
        self.git("init", "-q", "--bare", "--template=", "-b", self.default_branch)
        write(self.path, {"hooks/pre-receive": _WORKFLOW_GUARD})
        (self.path / "hooks/pre-receive").chmod(0o755)
        if source is not None:
            with tempfile.TemporaryDirectory() as folder:
                source = make_repo(folder, source) if isinstance(source, dict) else Path(source).absolute()
                self.git("fetch", "-q", "--update-shallow", source, f"HEAD:refs/heads/{self.default_branch}")

    def commit(self, files, message="Move on", *, branch=None, start=None):
        """Someone else pushes a commit, to a branch that may be new."""
        branch = branch or self.default_branch
        start = start or (branch if self.tip(branch) else self.default_branch)
        with tempfile.TemporaryDirectory() as folder:
            git(folder, "clone", "-q", "--shared", "-b", start, self.path, ".")
            write(folder, files)
            git(folder, "add", "-A")
            git(folder, "commit", "-q", "--allow-empty", "-m", message)
            self.git("fetch", "-q", folder, f"HEAD:refs/heads/{branch}")
        return self.tip(branch)

    def add_issue(self, title, body=None, **traits):
        number = len(self.items) + 1
        return self.items.setdefault(number, Issue(self, number, title, body, **traits))

    def add_pull(self, title="A change", body=None, **traits):
        number = len(self.items) + 1
        usual = {"head_repo": self, "branch": f"change-{number}", "base": self.default_branch}
        closed = {"state": "closed", "updated": traits["merged"]} if traits.get("merged") else {}
        return self.items.setdefault(number, Pull(self, number, title, body, **usual | closed | traits))

    def fork(self, owner, name=None):
        slug = f"{owner}/{name or self.slug.partition('/')[2]}"
        slug += "-1" * (slug.lower() in self.hub.repos)
        traits = {"default_branch": self.default_branch, "private": self.private, "delay": self.hub.fork_delay}
        return self.hub.add_repo(slug, self.path, push=False, parent=self, **traits)
