"""The one way from a phase of a fix to another."""

from dispatches.journal import Journal
from opensrcer.events.work import Phase, PhaseName

_NEXT: dict[PhaseName | None, tuple[PhaseName, ...]] = {
    None: ("repo_analysis",),
    "repo_analysis": ("issue_analysis",),
    "issue_analysis": ("planning",),
    "planning": ("implementation",),
    "implementation": ("verification",),
    "verification": ("implementation", "validation"),
    "validation": ("commit_pr", "implementation"),
    # Back from these for a follow-up, a base that has moved, or another look at a result that was held.
    "commit_pr": ("implementation", "verification"),
}


def current(journal: Journal) -> PhaseName | None:
    phase: PhaseName | None = journal.state.facts.get("phase")
    return phase


def enter(journal: Journal, phase: PhaseName) -> None:
    if phase not in _NEXT[before := current(journal)]:
        raise ValueError(f"a fix can't go from {before} to {phase}")
    journal.append(Phase(phase))
