"""What a host of repositories must offer. All text that it hands over is already free of hidden parts."""

from collections import Counter
from collections.abc import Sequence
from datetime import datetime
from typing import Literal, Protocol

from msgspec import Struct

from opensrcer.errors import Refusal

MERGES_COUNTED = 30
_FEWEST_MERGES = 5


class Hold(Refusal):
    """It can't be published as things stand. The result is kept as `ready`."""


class Conflict(Hold):
    """The base branch has moved, and the change no longer merges into it."""


class Blocked(Refusal):
    """The project would not want it."""


class Repository(Struct, frozen=True):
    slug: str
    """Its name today, which is not the one asked for if it was renamed."""
    url: str
    clone_url: str
    default_branch: str
    private: bool
    archived: bool
    can_push: bool
    takes_pulls: bool


class Issue(Struct, frozen=True):
    slug: str
    number: int
    """With `slug`, where the issue is today. If it was moved, go on with a forge for that repository."""
    title: str
    text: str
    """The body. `Forge.issue` adds the comments."""
    url: str
    open: bool
    locked: bool
    assignees: list[str]
    labels: list[str]
    comments: int
    updated: datetime


class Pull(Struct, frozen=True):
    number: int
    title: str
    text: str
    url: str
    open: bool
    base: str
    branch: str
    commit: str
    head_repo: str
    clone_url: str
    """Where `branch` lives. Empty, like `head_repo`, if that fork was deleted."""


class Remark(Struct, frozen=True):
    kind: Literal["review", "inline", "comment", "check"]
    id: int
    author: str
    text: str
    url: str
    at: datetime
    path: str = ""
    line: int | None = None
    thread: int | None = None
    """What `Forge.comment` needs to answer an inline comment in its place."""


class Forge(Protocol):
    """One repository on a host. A host inherits from this class, and so gets the two rules at its end."""

    token: str
    """For git, at a `clone_url` that this forge has named."""

    def repository(self, *, refresh: bool = False) -> Repository: ...

    def login(self) -> str:
        """The user's name on the host; empty with no token."""

    def identity(self) -> str:
        """`Name <address>` for the user's commits."""

    def check_rights(self) -> None:
        """Refuse, naming the right, if it is already plain that the token can't publish here."""

    def owner_files(self) -> dict[str, str]:
        """The guides and templates that the owner gives all its repositories, by path."""

    def tip(self, branch: str) -> str | None:
        """The branch's newest commit, if there is such a branch."""

    def descends(self, commit: str, ancestor: str) -> bool:
        """Whether the host has both, and `ancestor` is `commit` or in its history."""

    def subjects(self) -> list[str]:
        """The first lines of recent commits."""

    def merged_into(self) -> list[str]:
        """The base branches of the last `MERGES_COUNTED` merged pull requests."""

    def issue(self, number: int, *, comments: bool = True) -> Issue: ...

    def issues(self, labels: Sequence[str] = ()) -> list[Issue]:
        """The open issues that nobody is assigned to, and that have all these labels."""

    def pull(self, number: int) -> Pull: ...

    def pulls(self) -> list[Pull]:
        """The open pull requests."""

    def pulls_for(self, issue: Issue) -> list[str]:
        """The addresses of the open pull requests that refer to an issue."""

    def own_pull(self, branch: str) -> Pull | None:
        """The pull request, open or not, from this branch of the repository or of the user's fork."""

    def writable(self) -> Repository:
        """Where the user can push: this repository, or else a fork of it, made if need be, and ready."""

    def open_draft(self, head: Repository, branch: str, base: str, title: str, body: str) -> Pull:
        """Open a draft pull request, or give the one that the branch already has."""

    def feedback(self, pull_number: int, since: datetime | None) -> list[Remark]:
        """What the user and the maintainers have said, and the checks that now fail. Oldest first.

        Times are whole seconds, and the second of `since` is included: tell a repeat by its `id` and `at`.
        """

    def comment(self, pull_number: int, text: str, *, key: str, thread: int | None = None) -> str:
        """Say `text` once, however often this is called with one `key`, and give the comment's address."""

    def obstacle(self, number: int | None, own_branch: str = "") -> str | None:
        """Why a pull request would be unwelcome just now, with a link."""
        repository = self.repository(refresh=True)
        if repository.archived:
            return f"The repository is archived: {repository.url}"
        if not repository.takes_pulls:
            return f"The repository takes no pull requests from you: {repository.url}"
        if number is None:
            return None
        issue = self.issue(number, comments=False)
        if not issue.open or issue.locked:
            return f"The issue is {'locked' if issue.open else 'closed'}: {issue.url}"
        if issue.assignees and self.login() not in issue.assignees:
            return f"The issue is assigned to {', '.join(issue.assignees)}: {issue.url}"
        rivals = self.pulls_for(issue)
        if rivals and own_branch and (own := self.own_pull(own_branch)):
            rivals = [url for url in rivals if url != own.url]
        return f"The issue already has an open pull request: {rivals[0]}" if rivals else None

    def base_branch(self) -> tuple[str, str]:
        """The branch that pull requests should aim at, and why."""
        default, merges = self.repository().default_branch, self.merged_into()
        if len(merges) < _FEWEST_MERGES:
            return default, "the default branch; too few pull requests were merged to suggest another"
        [(name, count)] = Counter(merges).most_common(1)
        share = f"{count} of the last {len(merges)} merged pull requests went to {name}"
        if count * 5 < len(merges) * 4:
            return default, f"the default branch; only {share}"
        if name != default and not self.tip(name):
            return default, f"the default branch; {share}, which is gone"
        return name, share
