"""The events that every dispatch has: its life and its money."""

from datetime import UTC, datetime
from typing import Any, ClassVar, Literal

from msgspec import Struct, field

FORMAT = 1

Status = Literal["queued", "running", "waiting", "ended"]
Outcome = Literal[
    "published", "ready", "answered", "blocked", "no_fix", "over_budget", "timed_out", "stopped", "crashed", "error"
]


def now() -> datetime:
    return datetime.now(UTC)


class Event(Struct, tag_field="type", kw_only=True):
    """One line of a log. Defining a subclass with a `tag` makes readers know it."""

    at: datetime = field(default_factory=now)

    shown: ClassVar[tuple[str, ...]] = ()
    """The attributes that the half for people shows."""
    durable: ClassVar[bool] = False
    """Whether the line is on disk before the append returns: true of all that guard money or publishing."""

    kinds: ClassVar[list[type["Event"]]] = []

    def __init_subclass__(cls) -> None:
        Event.kinds.append(cls)

    def facts(self) -> dict[str, Any]:
        """What this event changes in `State.facts`, and so in the summary that lists read."""
        return {}


class Batch(Struct):
    id: str
    budget_usd: float | None = None
    until: datetime | None = None


class Tokens(Struct):
    """`input` counts only the tokens that were neither read from the cache nor written to it."""

    input: int = 0
    cache_read: int = 0
    cache_write: int = 0
    output: int = 0


class State(Struct, kw_only=True):
    """The fold of a log. A closing event carries it, so a list reads one line of each finished log."""

    id: str = ""
    kind: str = ""
    title: str = ""
    subject: str = ""
    owner: str = ""
    lane: str = ""
    batch: Batch | None = None
    created: datetime | None = None
    updated: datetime | None = None
    status: Status = "queued"
    outcome: Outcome | None = None
    reason: str = ""
    task: str = "work"
    urgent: bool = False
    free: bool = False
    budget_usd: float = 0.0
    cost_usd: float = 0.0
    spending: list[tuple[datetime, float]] = []
    """When each run that cost money closed, and what it cost."""
    timeout_s: float = 0.0
    elapsed_s: float = 0.0
    runs: int = 0
    crashes: int = 0
    outages: int = 0
    damaged: int = 0
    facts: dict[str, Any] = {}
    # The rest describes the open run.
    ceiling_usd: float = 0.0
    """The total cost that the run's grant allows."""
    reserved: dict[str, float] = {}
    in_doubt: bool = False
    """A line is damaged, and no later total has said what it was worth."""
    pid: int | None = None
    keeper: int | None = None
    started: datetime | None = None
    clock: float | None = None
    ending: "Ending | None" = None

    @property
    def closed_usd(self) -> float:
        """What the runs that have closed cost."""
        return sum(usd for _, usd in self.spending)

    @property
    def charged_usd(self) -> float:
        """The most that can have been billed."""
        known = self.cost_usd + sum(self.reserved.values())
        return round(max(known, self.ceiling_usd) if self.in_doubt else known, 9)


class Created(Event, tag="created", kw_only=True):
    format: int = FORMAT
    kind: str
    title: str
    budget_usd: float
    timeout_s: float
    subject: str = ""
    """What the work is on. No two open dispatches of one owner share a subject."""
    owner: str = ""
    lane: str = ""
    """Dispatches of one lane depend on the same service, so an outage pauses them together."""
    batch: Batch | None = None
    urgent: bool = False
    free: bool = False
    request: dict[str, Any] = {}

    shown = ("kind", "budget_usd", "title")
    durable = True


class Queued(Event, tag="queued", kw_only=True):
    """A person asks for another run. The budget and the timeout are new totals."""

    task: str = "work"
    budget_usd: float | None = None
    timeout_s: float | None = None
    batch: Batch | None = None
    """New terms within its batch."""
    urgent: bool = False
    """Someone is waiting, so the run goes before queued work."""
    free: bool = False
    """The run calls no model, so it is granted nothing and no cap holds it."""

    shown = ("task", "budget_usd")
    durable = True


class Held(Event, tag="held"):
    """Why the queue has not started this dispatch."""

    reason: str

    shown = ("reason",)


class Granted(Event, tag="granted"):
    """Opens a run, and counts against the caps until the run closes."""

    usd: float

    shown = ("usd",)
    durable = True


class Started(Event, tag="started"):
    pid: int
    keeper: int
    clock: float
    """The system's monotonic clock, which stands still while the machine sleeps."""

    shown = ("pid",)


class Reserved(Event, tag="reserved"):
    call: str
    usd: float
    total_usd: float
    """The settled cost so far. Each money event repeats it, so one damaged line hides nothing."""
    model: str = ""
    purpose: str = ""

    shown = ("call", "usd", "model", "purpose")
    durable = True


class Settled(Event, tag="settled"):
    call: str
    usd: float
    total_usd: float
    tokens: Tokens = field(default_factory=Tokens)
    estimate: bool = False

    shown = ("call", "usd", "total_usd", "estimate")


class Ending(Event, tag="ending"):
    """How the run is to close, once its processes are gone. With the status `queued`, it reports an outage."""

    outcome: Outcome | None
    reason: str
    status: Status = "ended"

    shown = ("outcome", "reason")
    durable = True


class Closed(Event, tag="closed"):
    """Ends a run. The status says what comes next: nothing, a person, or another run."""

    status: Status
    outcome: Outcome | None
    reason: str
    cost_usd: float
    summary: State

    shown = ("status", "outcome", "cost_usd", "reason")
    durable = True


class Damaged(Event):
    """Stands in for a line that can't be read. It is never written."""

    torn: bool = False
    """The writer died in mid-line, and so before the act that the line would have guarded."""
