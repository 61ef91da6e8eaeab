"""What was asked for, and what has been done about it."""

from typing import Any, Literal, Self, get_args

from msgspec import Struct, field

from dispatches.events import Event
from opensrcer.settings import Effort, Options

Kind = Literal["fix", "ask", "chat"]
PhaseName = Literal[
    "repo_analysis", "issue_analysis", "planning", "implementation", "verification", "validation", "commit_pr"
]
PHASES: tuple[PhaseName, ...] = get_args(PhaseName)


class Request(Struct, kw_only=True):
    """The whole request, kept in the log's first event."""

    kind: Kind
    repo: str
    """An absolute path, or the repository's web address."""
    issue: int | None = None
    text: str = ""
    base: str = ""
    publish: bool = False
    local: bool = False
    demo: bool = False
    options: Options = field(default_factory=Options)

    @property
    def is_path(self) -> bool:
        return self.repo.startswith("/")


class Note(Event, tag="note"):
    text: str
    warning: bool = False

    shown = ("text",)


class Phase(Event, tag="phase"):
    name: PhaseName

    shown = ("name",)

    def facts(self) -> dict[str, Any]:
        return {"phase": self.name, "step": ""}


class Base(Event, tag="base"):
    """The commit that the work starts from."""

    repo: str
    branch: str
    commit: str
    why: str = ""

    shown = ("branch", "commit", "why")


class Briefed(Event, tag="briefed"):
    languages: list[str]
    stack: list[str]
    test_command: str = ""
    questions: list[str] = []

    shown = ("test_command",)


class IssueRead(Event, tag="issue"):
    """The issue as the model is given it: comments included, hidden text removed."""

    title: str
    text: str
    url: str = ""

    shown = ("title", "url")

    def facts(self) -> dict[str, Any]:
        return {"title": self.title}


class PolicyRead(Event, tag="ai-policy"):
    stance: Literal["none", "allowed", "disclose", "person", "ban", "unclear"]
    reason: str = ""

    shown = ("stance", "reason")


class Changed(Event, tag="changed"):
    """The whole change from the base, after a step that touched the tree."""

    diff: str
    exact: bytes | None = None
    """The same change, if its bytes are not UTF-8."""

    shown = ("files",)

    @classmethod
    def of(cls, patch: bytes) -> Self:
        text = patch.decode(errors="replace")
        return cls(text, None if text.encode() == patch else patch)

    @property
    def patch(self) -> bytes:
        return self.exact or self.diff.encode()

    @property
    def files(self) -> int:
        return ("\n" + self.diff).count("\ndiff --git ")

    def facts(self) -> dict[str, Any]:
        return {"files": self.files, "verdict": None, "findings": 0, "concerns": 0}


class Proposed(Event, tag="proposed"):
    """The pull request as it would be opened, for the tree that was tested."""

    tree: str
    title: str
    body: str
    message: str
    """The commit message."""
    branch: str
    holds: list[str] = []
    """Why it must wait for a person."""

    shown = ("title", "holds")


class PublishApproved(Event, tag="publish-approved"):
    """A person's yes, to this tree and no other."""

    tree: str

    shown = ("tree",)
    durable = True


class Publishing(Event, tag="publishing"):
    """Logged before anything is pushed."""

    repo: str
    branch: str
    tree: str
    unattended: bool

    shown = ("repo", "branch")
    durable = True

    def facts(self) -> dict[str, Any]:
        return {"unattended": [self.repo, self.at.timestamp()]} if self.unattended else {}


class Published(Event, tag="published"):
    url: str
    number: int
    head_repo: str
    branch: str
    commit: str
    tree: str

    shown = ("url",)
    durable = True

    def facts(self) -> dict[str, Any]:
        return {"pull_request": self.url}


class Question(Event, tag="question"):
    """What a person said in an ask or a chat. The first one is here too."""

    text: str
    effort: Effort | None = None

    shown = ("text",)


class Citation(Struct):
    path: str
    line: int
    valid: bool
    end: int | None = None
    text: str = ""
    """The citation as the answer spells it."""
    why: str = ""
    """Why it is not valid."""


class Answer(Event, tag="answer"):
    text: str
    citations: list[Citation] = []
    cost_usd: float = 0.0
    recorded: bool = False

    shown = ("citations", "text")
