"""What Crucible found."""

from typing import Any, Literal

from msgspec import Struct

from dispatches.events import Event

Verdict = Literal["proven", "passed", "unverified", "failed"]


class Finding(Struct, frozen=True):
    """Something that a person must see before the patch is published. One that `blocks` is never published."""

    kind: str
    text: str
    path: str = ""
    blocks: bool = False


class TestPlan(Event, tag="crucible-plan"):
    """How the base's tests are set up and run, and where that was found."""

    __test__ = False

    ecosystem: str
    setup: str
    command: str
    why: str

    shown = ("ecosystem", "command", "why")


class Judgement(Event, tag="crucible-tests", kw_only=True):
    status: Verdict
    reason: str
    tree: str = ""
    """The id of the git tree that was tested."""
    command: str = ""
    passed: int = 0
    failed: int = 0
    fixed: list[str] = []
    """Tests that ran and failed on the base, and pass with the patch."""
    broken: list[str] = []
    """Tests that passed before and now fail or have vanished, and new ones that fail."""
    flaky: list[str] = []
    findings: list[Finding] = []
    output: str = ""
    """What explains a failure: the end of the runner's output."""
    seconds: float = 0.0

    shown = ("status", "passed", "failed", "fixed", "findings", "reason")

    def facts(self) -> dict[str, Any]:
        return {"verdict": self.status, "findings": len(self.findings)}


class Review(Event, tag="review"):
    """The second opinion on the tree that was tested."""

    tree: str
    summary: str
    findings: list[Finding] = []

    shown = ("findings", "summary")

    def facts(self) -> dict[str, Any]:
        return {"concerns": len(self.findings)}
