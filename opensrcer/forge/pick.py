"""Which open issues are free to take, and which of them a test is likeliest to prove fixed. No model is asked."""

import re
from collections.abc import Sequence
from itertools import islice

from msgspec import Struct

from dispatches.events import now
from opensrcer.forge.protocol import Blocked, Forge, Issue

_UNWANTED = r"won'?t.?fix|duplicate|invalid|not.a.bug|in.progress|\bwip\b|has.pr|claimed"
_LABELS = (
    (r"\bbug\b|defect|regression|crash", 3),
    (r"(?<!un)(?<!not.)(confirmed|accepted|reproduced)|help.wanted|prs?.welcome", 2),
    (r"good.first|\beasy\b", 1),
    (r"enhancement|feature|proposal|\bdoc(s|umentation)?\b", -2),
    (r"question|discussion|needs?\b|blocked|waiting|upstream|stale|epic|can.?t.reproduce", -3),
)
_WORDS = (
    (r"Traceback \(most recent|panicked at|^panic: |^\s+at \S.*:\d+", 3, "has a traceback"),
    (r"^ {0,3}(```|~~~)", 2, "shows code"),
    (r"reproduc|\bexpected\b", 1, "says how it goes wrong"),
    (r"\w\.(py|[jt]sx?|rs|go|java|c|cc|cpp|h)\b", 1, "names a file"),
)


class Candidate(Struct):
    number: int
    title: str
    url: str
    score: int
    why: str


def likeliest(forge: Forge, labels: Sequence[str], limit: int) -> list[Candidate]:
    if obstacle := forge.obstacle(None):
        raise Blocked(obstacle)
    reference = rf"(?:(?<![\w/])|{re.escape(forge.repository().slug)})(?:#|/issues/)(\d+)"
    taken = {number for pull in forge.pulls() for number in re.findall(reference, f"{pull.title} {pull.text}")}
    issues = [issue for issue in forge.issues(labels) if str(issue.number) not in taken and _is_wanted(issue)]
    ranked = sorted(((_judge(issue), issue) for issue in issues), key=lambda pair: (-pair[0].score, -pair[1].number))
    # An issue's own history shows links that no description does. That is a request each, which takes a token.
    return list(islice((found for found, issue in ranked if not (forge.token and forge.pulls_for(issue))), limit))


def _is_wanted(issue: Issue) -> bool:
    return not issue.locked and not re.search(_UNWANTED, "\n".join(issue.labels), re.I)


def _judge(issue: Issue) -> Candidate:
    signs = [
        (points, f"labelled {label}")
        for pattern, points in _LABELS
        for label in islice((label for label in issue.labels if re.search(pattern, label, re.I)), 1)
    ]
    signs += [(points, why) for pattern, points, why in _WORDS if re.search(pattern, issue.text, re.I | re.M)]
    doubts = {
        "has no description": not issue.text,
        "has a long discussion": issue.comments > 10,
        "has been quiet for a year": (now() - issue.updated).days > 365,
    }
    signs += [(-2, why) for why, holds in doubts.items() if holds]
    good, bad = [why for points, why in signs if points > 0], [why for points, why in signs if points < 0]
    why = "; but ".join(filter(None, [", ".join(good) or "free to take", ", ".join(bad)]))
    return Candidate(issue.number, issue.title, issue.url, sum(points for points, _ in signs), why)
