"""The quick route: one call, with the located code, for a diff and a test."""

import re
from contextlib import suppress
from pathlib import PurePosixPath

from opensrcer.code import excerpts, files
from opensrcer.code.locate import Hit
from opensrcer.events.work import IssueRead, QuickTry
from opensrcer.patch import ladder
from opensrcer.tool import ToolError
from opensrcer.workflow import prompts
from opensrcer.workflow.run import Run

_SURE = 0.8
_SHORT_ISSUE = 2500
_WHOLE_FILE = 300


def suits(run: Run, issue: IssueRead, hits: list[Hit]) -> bool:
    settings = run.settings
    if settings.route != "auto":
        return settings.route == "quick"
    # A quick edit is made by no tool call, so there would be nothing to approve.
    plain = settings.engine == "builtin" and settings.approval != "on-request"
    return plain and bool(hits) and hits[0].score >= _SURE and len(issue.text) <= _SHORT_ISSUE and run.brief.has_tests


def attempt(run: Run, opening: str, hits: list[Hit]) -> QuickTry:
    shown = [(hit.path, hit.line) for hit in hits[:2] if hit.score >= hits[0].score / 4]
    shown += [(test, 1) for test in _nearest_test(run, hits)]
    prompt = "\n".join([opening, *(_excerpt(run, path, line) for path, line in dict(shown).items())])
    return QuickTry(run.model.ask(prompts.QUICK, prompt, "quick"))


def land(run: Run, tried: QuickTry) -> None:
    try:
        applied = ladder.apply(run.checkout, tried.text, whole=tried.text.rstrip().endswith("```"))
    except ladder.PatchError as error:
        return run.note(f"The quick route gave no diff that applies. {error}")
    run.note(f"The quick route's diff applied ({applied.rung}).")
    return run.record_change()


def summary(tried: QuickTry) -> str:
    return re.split(r"(?m)^(?:```|diff --git |--- )", tried.text)[0].strip()


def _nearest_test(run: Run, hits: list[Hit]) -> list[str]:
    source = PurePosixPath(hits[0].path if hits else "")
    stem = source.stem.strip("_")

    def distance(name: str) -> tuple[bool, bool, bool, int]:
        path = PurePosixPath(name)
        return path.suffix != source.suffix, stem not in path.stem, not files.is_test(path.name), len(name)

    return sorted(filter(files.is_test, files.visible(run.checkout)), key=distance)[:1]


def _excerpt(run: Run, path: str, line: int) -> str:
    """A short file whole. Of a long one, its top, for the imports, and the part around the line or else its end."""
    with suppress(ToolError):
        file = files.read(run.checkout, path)
        count = len(file.lines)
        first = max(41, line - 40 if line > 1 else count - 60)
        spans = [(1, count)] if count <= _WHOLE_FILE else [(1, 40), (first, min(count, first + 200))]
        body = "\n…\n".join(excerpts.numbered(file, *span).text for span in spans)
        return prompts.tagged("code", f"{path} ({count} lines)\n{body}")
    return ""
