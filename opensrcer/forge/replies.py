"""The parts of GitHub's replies that we read. Each is named after its schema in GitHub's description of its API."""

from datetime import datetime

from msgspec import Struct, field

from opensrcer.forge import protocol
from opensrcer.forge.text import as_shown, visible


class SimpleUser(Struct):
    login: str
    id: int


class Permissions(Struct):
    push: bool = False


class Repository(Struct):
    full_name: str
    html_url: str
    clone_url: str


class FullRepository(Repository):
    default_branch: str
    private: bool
    archived: bool
    permissions: Permissions = field(default_factory=Permissions)
    allow_forking: bool = True
    has_pull_requests: bool = True
    pull_request_creation_policy: str = "all"

    def plain(self) -> protocol.Repository:
        welcome = self.permissions.push or self.pull_request_creation_policy != "collaborators_only"
        return protocol.Repository(
            slug=self.full_name,
            url=self.html_url,
            clone_url=self.clone_url,
            default_branch=self.default_branch,
            private=self.private,
            archived=self.archived,
            can_push=self.permissions.push,
            takes_pulls=self.has_pull_requests and welcome,
        )


class PublicUser(SimpleUser):
    name: str | None = None


class Label(Struct):
    name: str = ""


class Issue(Struct):
    number: int
    title: str
    html_url: str
    state: str
    locked: bool
    comments: int
    updated_at: datetime
    labels: list[Label | str]
    body: str | None = None
    assignees: list[SimpleUser] | None = None
    pull_request: dict[str, object] | None = None

    @property
    def slug(self) -> str:
        return "/".join(self.html_url.split("/")[-4:-2])

    def plain(self) -> protocol.Issue:
        return protocol.Issue(
            slug=self.slug,
            number=self.number,
            title=visible(self.title, markdown=False),
            text=as_shown(self.body or ""),
            url=self.html_url,
            open=self.state == "open",
            locked=self.locked,
            assignees=[user.login for user in self.assignees or []],
            labels=[label if isinstance(label, str) else label.name for label in self.labels],
            comments=self.comments,
            updated=self.updated_at,
        )


class Source(Struct):
    issue: Issue | None = None


class TimelineCrossReferencedEvent(Struct):
    """Every event of a timeline is read as this one."""

    event: str = ""
    source: Source | None = None


class Side(Struct):
    ref: str
    sha: str
    repo: Repository | None = None


class PullRequestSimple(Struct):
    number: int
    title: str
    body: str | None
    html_url: str
    state: str
    head: Side
    base: Side
    updated_at: datetime
    merged_at: datetime | None

    def plain(self) -> protocol.Pull:
        home = self.head.repo or Repository("", "", "")
        return protocol.Pull(
            number=self.number,
            title=visible(self.title, markdown=False),
            text=as_shown(self.body or ""),
            url=self.html_url,
            open=self.state == "open",
            base=self.base.ref,
            branch=self.head.ref,
            commit=self.head.sha,
            head_repo=home.full_name,
            clone_url=home.clone_url,
        )


class Said(Struct, kw_only=True):
    id: int
    html_url: str
    user: SimpleUser | None
    body: str = ""
    author_association: str = "NONE"

    @property
    def author(self) -> str:
        return self.user.login if self.user else "ghost"

    @property
    def by_maintainer(self) -> bool:
        return self.author_association in ("OWNER", "MEMBER", "COLLABORATOR")


class IssueComment(Said):
    updated_at: datetime
    minimized: dict[str, object] | None = None


class PullRequestReview(Said):
    state: str
    submitted_at: datetime | None = None


class PullRequestReviewComment(Said):
    updated_at: datetime
    path: str
    pull_request_review_id: int | None
    line: int | None = None
    original_line: int | None = None
    in_reply_to_id: int | None = None


class CheckOutput(Struct):
    title: str | None
    summary: str | None
    text: str | None
    annotations_count: int


class CheckRun(Struct):
    id: int
    name: str
    html_url: str | None
    conclusion: str | None
    completed_at: datetime | None
    output: CheckOutput


class ReposOwnerRepoCommitsRefCheckRunsGetResponse200(Struct):
    check_runs: list[CheckRun]


class CheckAnnotation(Struct):
    path: str
    start_line: int
    message: str | None


class SimpleCommitStatus(Struct):
    id: int
    state: str
    context: str
    description: str | None
    target_url: str | None
    updated_at: datetime


class CombinedCommitStatus(Struct):
    statuses: list[SimpleCommitStatus]


class Target(Struct):
    sha: str


class GitRef(Struct):
    object: Target


class CommitComparison(Struct):
    status: str


class Message(Struct):
    message: str


class Commit(Struct):
    commit: Message
    parents: list[Target]


class Entry(Struct):
    path: str
    mode: str
    sha: str
    size: int = 0


class GitTree(Struct):
    tree: list[Entry]


class Blob(Struct):
    content: str
