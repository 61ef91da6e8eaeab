"""Dispatches as text."""

from collections.abc import Sequence

from dispatches.events import State
from opensrcer.cli.output import say
from opensrcer.views import Detail, Summary, short

VERDICT_STYLES = {"proven": "green", "passed": "yellow", "unverified": "yellow", "failed": "red"}
_LISTED = 10


def dollars(usd: float) -> str:
    return f"${usd:.4f}" if 0 < usd < 0.01 else f"${usd:.2f}"


def spend(state: State | Summary) -> str:
    return f"{dollars(state.cost_usd)} of {dollars(state.budget_usd)}"


def duration(seconds: float) -> str:
    minutes, rest = divmod(round(seconds), 60)
    return f"{minutes}m{rest:02}s" if minutes else f"{rest}s"


def one_line(text: str, width: int = 100) -> str:
    text = " ".join(text.split())
    return text if len(text) <= width else text[: width - 1] + "…"


def title(summary: Summary, width: int) -> str:
    """With the issue's address, since a title alone doesn't say which repository."""
    return " ".join(dict.fromkeys(filter(None, [summary.issue, one_line(summary.title, width)])))


def table(rows: Sequence[Sequence[str]]) -> str:
    widths = [max(map(len, column)) for column in zip(*rows, strict=True)]
    return "\n".join("  ".join(map(str.ljust, row, widths)).rstrip() for row in rows)


def listing(summaries: Sequence[Summary]) -> str:
    rows = [
        (s.id, s.kind, s.outcome or s.status, s.verdict or "", dollars(s.cost_usd), title(s, 60)) for s in summaries
    ]
    return table([("ID", "KIND", "STATE", "VERDICT", "COST", "TITLE"), *rows])


def result(detail: Detail) -> None:
    """What came of it, the evidence, and what to do next."""
    if detail.answer is not None:
        _answer(detail)
    good = detail.outcome in ("published", "ready", "answered")
    say(f"{detail.outcome or detail.status}: {title(detail, 100)}", "green" if good else "yellow")
    if detail.reason and detail.outcome != "answered":
        say(detail.reason)
    _evidence(detail)
    for warning in detail.warnings:
        say(f"Note: {warning}", "yellow")
    if detail.damaged_lines:
        say(f"Damaged lines in the log: {detail.damaged_lines}.", "yellow")
    if detail.approval:
        say(f"It wants to use {detail.approval.name}:\n{detail.approval.action}", "yellow")
    if detail.reply:
        say(f"A reply to the reviewers waits for you:\n{detail.reply}", "yellow")
    say(f"Spent {spend(detail)} in {duration(detail.elapsed_s)}.", "dim")
    steps = dict.fromkeys([f"opensrcer diff {short(detail.id)}" if detail.diff else "", detail.next])
    if any(steps):
        say("Next: " + ", then ".join(f"`{step}`" for step in steps if step), "bold")


def _answer(detail: Detail) -> None:
    say(f"{detail.answer}\n")
    for citation in detail.citations:
        verdict = "checked" if citation.valid else f"NOT VALID: {citation.why}"
        say(f"  {citation.text}  {verdict}", "dim" if citation.valid else "red")
    if detail.base:
        say(f"  at commit {detail.base.commit[:12]}\n", "dim")


def _evidence(detail: Detail) -> None:
    if judgement := detail.judgement:
        counts = f"{judgement.passed} passed, {judgement.failed} failed"
        say(f"Crucible: {judgement.status} ({counts})", VERDICT_STYLES[judgement.status])
        lists = {"failed before, passes now": judgement.fixed, "broken": judgement.broken, "flaky": judgement.flaky}
        for label, names in lists.items():
            for name in names[:_LISTED] + [f"and {len(names) - _LISTED} more"] * (len(names) > _LISTED):
                say(f"  {label}: {name}")
        if judgement.status == "unverified" and judgement.output:
            say("\n".join(f"  | {line}" for line in judgement.output.splitlines()[-_LISTED:]), "dim")
    for finding in detail.findings:
        say(f"  finding ({finding.kind}): {finding.path + ': ' if finding.path else ''}{finding.text}", "yellow")


def whole(detail: Detail) -> None:
    facts = [("id", detail.id), ("repository", detail.request.repo), ("model", detail.request.options.model)]
    if base := detail.base:
        facts.append(("base", f"{base.branch} at {base.commit[:12]}: {base.why}"))
    if plan := detail.test_plan:
        facts += [("set-up", one_line(plan.setup, 300)), ("tests", one_line(plan.command, 300)), ("why", plan.why)]
    facts += [("phase", f"{detail.phase or ''} {detail.step}".strip()), ("log", detail.log)]
    say(table([fact for fact in facts if fact[1]]) + "\n", "dim")
    if detail.turns:
        say(table([("CALL", "FOR", "INPUT", "CACHED", "OUTPUT", "COST"), *_turns(detail)]) + "\n")
    if detail.proposed and detail.outcome != "published":
        say(f"The pull request would say:\n\n{detail.proposed.title}\n\n{detail.proposed.body}\n")
    result(detail)


def _turns(detail: Detail) -> list[tuple[str, ...]]:
    return [
        (
            str(number),
            turn.purpose,
            *(
                f"{n:,}"
                for n in (turn.tokens.input + turn.tokens.cache_write, turn.tokens.cache_read, turn.tokens.output)
            ),
            f"${turn.cost_usd:.4f}" + " (estimate)" * turn.estimate,
        )
        for number, turn in enumerate(detail.turns, 1)
    ]
