"""What was asked for, and what has been done about it."""

from typing import Any, Literal, Self, get_args

from msgspec import Struct, field

from dispatches.events import Event
from opensrcer.settings import Effort, Options

Kind = Literal["fix", "ask", "chat"]
PhaseName = Literal[
    "repo_analysis", "issue_analysis", "planning", "implementation", "verification", "validation", "commit_pr"
]
CHAT_COMMANDS = ("/save", "/model", "/checkpoint", "/restore", "/verify", "/apply", "/compact")
"""The messages of a chat that its worker acts on. Only the last calls a model."""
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
    """Where to fetch it from."""
    branch: str
    commit: str
    why: str = ""
    page: str = ""
    """The repository's path or web address, which follows a moved issue."""
    edits: bytes = b""
    """The uncommitted edits that a chat starts with, as a patch."""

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
    number: int | None = None
    suspects: list[str] = []
    """The files that it is most likely about."""

    shown = ("title", "url")

    def facts(self) -> dict[str, Any]:
        return {"title": self.title}


class PolicyRead(Event, tag="ai-policy"):
    stance: Literal["none", "allowed", "disclose", "person", "ban", "unclear"]
    reason: str = ""
    whole: bool = True
    """Whether the owner's shared guides were read too. Work on a local path starts without asking GitHub."""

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


class QuickTry(Event, tag="quick-try"):
    """The model's one reply on the quick route."""

    text: str

    shown = ("text",)


class Finished(Event, tag="finished"):
    """The model has stopped working on the change."""

    summary: str
    cut: str = ""
    """Why, if it was not the model's own choice."""

    shown = ("summary", "cut")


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
    hand_over: Literal["publish", "checkout"] = "publish"
    """The command that takes it further."""

    shown = ("title", "holds")

    def facts(self) -> dict[str, Any]:
        return {"holds": len(self.holds), "hand_over": self.hand_over}


class Conflicted(Event, tag="conflicted"):
    """The base branch has moved, and the change no longer merges into it."""

    def facts(self) -> dict[str, Any]:
        return {"hand_over": "resume"}


class Rebased(Event, tag="rebased"):
    """The change has been carried over to a newer base."""

    left_out: str
    """The part that no longer applied."""


class PublishApproved(Event, tag="publish-approved"):
    """A person's yes, to this tree and no other. With no tree, it is to the drafted reply alone."""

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


class FollowedUp(Event, tag="followed-up"):
    """What reviewers and checks have said, as the model is given it."""

    text: str
    seen: list[str]
    """Names the remarks, so that none is acted on twice."""

    shown = ("seen",)


class Drafted(Event, tag="drafted"):
    """A reply to the reviewers. It waits for a person."""

    text: str

    shown = ("text",)

    def facts(self) -> dict[str, Any]:
        return {"draft": True}


class Commented(Event, tag="commented"):
    url: str

    shown = ("url",)
    durable = True

    def facts(self) -> dict[str, Any]:
        return {"draft": False}


class Question(Event, tag="question"):
    """What a person said in an ask or a chat. The first one is here too."""

    text: str
    effort: Effort | None = None

    shown = ("text",)


class Checkpoint(Event, tag="checkpoint"):
    """Names the change as it stands at this point of the log."""

    name: str

    shown = ("name",)


class Applied(Event, tag="applied"):
    """The change as it stands at this point of the log has been brought into the user's checkout."""


class Chosen(Event, tag="chosen"):
    """A person has changed a chat's `title` or `model`."""

    name: Literal["title", "model"]
    value: str

    shown = ("name", "value")

    def facts(self) -> dict[str, Any]:
        return {self.name: self.value}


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
