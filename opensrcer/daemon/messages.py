"""What callers send to the daemon, and what a batch gives back."""

from typing import Any

from msgspec import Struct

from opensrcer.events.work import Kind
from opensrcer.settings import Dollars, Effort
from opensrcer.views import Summary


class Supply(Struct, kw_only=True, forbid_unknown_fields=True):
    """What comes from the caller's shell. It stays in memory."""

    keys: dict[str, str] = {}
    """By the name of the variable: ANTHROPIC_API_KEY, GEMINI_API_KEY, OPENAI_API_KEY, GITHUB_TOKEN."""
    env: dict[str, str] = {}
    """PATH, proxy, certificate and package-client variables, and `OPENSRCER_*` settings."""


class Order(Supply, kw_only=True):
    """A new dispatch: an `issue`, or a `repo` and a `text`, or the `demo`."""

    kind: Kind = "fix"
    issue: str = ""
    repo: str = ""
    text: str = ""
    """The issue's text, or the first question. An ask without one ends after its briefing."""
    base: str = ""
    publish: bool = False
    local: bool = False
    demo: bool = False
    options: dict[str, Any] = {}
    """Settings for this dispatch, such as `budget`, `model` and `effort`."""


class BatchOrder(Order, kw_only=True):
    """A fix for each of `issues`. All are checked before any starts."""

    issues: list[str] = []
    batch_budget: Dollars | None = None
    until: str = ""
    """An RFC 3339 time after which nothing of the batch runs."""
    dry_run: bool = False


class Resume(Supply, kw_only=True):
    """Resume, or follow up on a pull request."""

    budget: Dollars | None = None
    """The new total."""


class Publish(Supply, kw_only=True):
    tree: str = ""
    """The tree of the preview that the person saw. If it is no longer the proposed one, nothing is published."""


class Decision(Supply, kw_only=True):
    """The answer to the tool call that a dispatch waits on."""

    allowed: bool
    id: str = ""
    """The call that the person saw. If another is waiting by now, nothing is answered."""


class Say(Resume, kw_only=True):
    """The next message of an ask or a chat."""

    text: str
    effort: Effort | None = None


class Submitted(Struct):
    """What a batch runs, or would."""

    batch: str | None
    issues: list[str]
    skipped: list[str]
    """Issues that are under way already."""
    most_usd: float
    dispatches: list[Summary]
