"""`report`: one screen for the morning."""

import re
from argparse import Namespace
from datetime import timedelta

from dispatches.events import now
from opensrcer import layers, views
from opensrcer.cli import client
from opensrcer.cli.output import emit, say
from opensrcer.cli.render import dollars, one_line, title
from opensrcer.home import Home
from opensrcer.views import Report, Summary

_SECTIONS = {
    "ready": "Ready to publish",
    "needs_you": "Needs you",
    "failed": "Failed",
    "under_way": "Under way",
    "done": "Done",
}
_ROWS = 20
_DAYS = 7


def run(args: Namespace) -> int:
    since = now() - timedelta(seconds=layers.seconds(args.since)) if args.since else None
    report = views.report(Home(), since=since, attended=client.is_running(Home()))
    if args.json:
        emit(report)
    elif args.markdown:
        say(_markdown(report))
    else:
        _print(report)
    return 0


def row(summary: Summary) -> str:
    lines = [f"{views.short(summary.id)}  {_state(summary)}  {dollars(summary.cost_usd)}  {title(summary, 60)}"]
    if summary.reason and summary.outcome != "answered":
        lines.append(one_line(summary.reason, 200))
    return "\n    ".join(lines + [f"$ {summary.next}"] * bool(summary.next))


def _print(report: Report) -> None:
    for name, heading in _SECTIONS.items():
        if rows := getattr(report, name):
            say(f"{heading} ({len(rows)})", "bold")
            more = [f"and {len(rows) - _ROWS} older; see --since, --markdown or --json"] * (len(rows) > _ROWS)
            say("\n".join([*map(row, rows[:_ROWS]), *more]) + "\n")
    say("Spend", "bold")
    say("\n".join(_spend(report, _DAYS)))
    for problem in report.problems:
        say(problem, "yellow")


def _markdown(report: Report) -> str:
    parts = ["# opensrcer report"]
    for name, heading in _SECTIONS.items():
        if rows := getattr(report, name):
            head = ["| Dispatch | State | Cost | Why | Next |", "|---|---|---|---|---|"]
            parts += [f"## {heading}", "\n".join(head + [_markdown_row(summary) for summary in rows])]
    notes = _spend(report, len(report.cost_by_day)) + [_literal(problem) for problem in report.problems]
    return "\n\n".join([*parts, "## Spend", "\n".join(f"- {note}" for note in notes)])


def _markdown_row(summary: Summary) -> str:
    why = summary.pull_request if summary.outcome == "published" else _literal(summary.reason)
    cells = (
        _literal(title(summary, 200)),
        _state(summary),
        dollars(summary.cost_usd),
        why,
        summary.next and f"`{summary.next}`",
    )
    return "| " + " | ".join(map(str, cells)) + " |"


def _literal(text: str) -> str:
    return re.sub(r"[\\`*_\[\]<>|&~@#!]", r"\\\g<0>", one_line(text, 300))


def _state(summary: Summary) -> str:
    return (summary.outcome or summary.status) + (f", {summary.verdict}" if summary.verdict else "")


def _spend(report: Report, days: int) -> list[str]:
    lines = [f"{day}: {dollars(usd)}" for day, usd in list(report.cost_by_day.items())[-days:]]
    lines.append(f"In all: {dollars(report.cost_usd)}; against the 24-hour cap: {dollars(report.last_day_usd)}")
    if report.usd_per_proven_fix is not None:
        lines.append(f"Proven fixes: {report.proven}, at {dollars(report.usd_per_proven_fix)} each")
    return lines
