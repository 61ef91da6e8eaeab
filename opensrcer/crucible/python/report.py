"""Reads what the probe wrote."""

import json
from pathlib import Path
from typing import Literal

import msgspec

from opensrcer.crucible.ecosystems.protocol import Case, Outcome, Report
from opensrcer.crucible.words import legible


class _Line(msgspec.Struct):
    event: Literal["begin", "case", "end"]
    name: str = ""
    file: str = ""
    outcome: Literal[Outcome, "started"] = "started"
    message: str = ""
    content: str = ""
    installed: list[str] = []


_UNFINISHED = "This test never ended: it hung, or the process died in it."


def read(path: Path) -> tuple[Report, set[str]]:
    """The report, and the top-level modules that were imported from the environment."""
    report, installed, running = Report(), set(), 0
    for text in path.read_bytes().splitlines() if path.is_file() else ():
        try:
            line = msgspec.convert(json.loads(text), _Line)
        except (ValueError, msgspec.ValidationError):
            report.complete = False
            break
        if line.event == "case":
            _add(report.cases, line)
        running += {"begin": 1, "case": 0, "end": -1}[line.event]
        installed.update(line.installed)
        report.complete = line.event == "end" and running == 0
    return report, installed


def _add(cases: dict[str, Case], line: _Line) -> None:
    """A test has several lines: its start, its phases and its subtests. The first failure stands."""
    name, message = legible(line.name), legible(line.message)
    known = cases.get(name)
    if known and known.message != _UNFINISHED and (known.message or line.outcome == "started"):
        return
    if line.outcome == "started":
        cases[name] = Case("failed", line.file, _UNFINISHED, line.content)
    else:
        failure = line.outcome in ("failed", "unloaded")
        cases[name] = Case(
            line.outcome, line.file, message or "The test failed." * failure, known.content if known else ""
        )
