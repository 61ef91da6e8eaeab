"""The words of a pull request and of its commit."""

import re
import textwrap
from collections import Counter
from collections.abc import Sequence

from opensrcer import git
from opensrcer.checkout import Checkout
from opensrcer.errors import Refusal
from opensrcer.events.evidence import Finding, Judgement
from opensrcer.events.work import Proposed
from opensrcer.forge import template
from opensrcer.forge.protocol import Forge
from opensrcer.forge.text import code, inert, powerless, shorten, visible

TRAILER = "Assisted-by: opensrcer"
_FIX_PREFIX = r"(?i)(fix|bug|bugfix)(\([^)]*\))?: "
_PREFIX = r"(?i:fix|bug|bugfix|feat|enh|docs?|chore|maint|refactor|te?sts?|ci|build|perf|style)(\([^)]*\))?!?: "
_LISTED = 5


def branch_name(dispatch: str, issue: int | None) -> str:
    return f"opensrcer/{f'issue-{issue}' if issue else 'fix'}-{dispatch}"


def propose(
    checkout: Checkout,
    forge: Forge | None,
    *,
    issue: int | None,
    title: str,
    summary: str,
    judgement: Judgement,
    findings: Sequence[Finding],
    model: str,
    branch: str,
    holds: list[str],
) -> Proposed:
    form, holds = _own_template(checkout), list(holds)
    subjects = checkout.text("log", "-30", "--no-merges", "--format=%s", checkout.base).splitlines()
    if forge:
        try:
            subjects, form = forge.subjects(), form or _owner_template(forge)
        except Refusal as error:
            holds.append(f"The project's template and commit style could not be read. {error}")
    if template.has_terms(form):
        holds.append("The project's template says that opening a pull request accepts its terms. Read them first.")
    subject, summary = _subject(title, subjects), shorten(visible(summary), 3000)
    link = f"Fixes #{issue}" if issue else ""
    parts = {
        "summary": inert(summary),
        "link": link,
        "evidence": _evidence(judgement, list(dict.fromkeys([*judgement.findings, *findings]))),
        "disclosure": f"An AI made this change and wrote this text: opensrcer, with the model {code(model)}.",
    }
    paragraphs = [subject, _wrap(powerless(summary)), link, f"{TRAILER} ({powerless(model)})"]
    message = "\n\n".join(filter(None, paragraphs)) + "\n"
    return Proposed(judgement.tree, subject, template.fill(form, parts), message, branch, holds)


def _own_template(checkout: Checkout) -> str:
    """Read from the base, so that the model can't have written it."""
    path = template.choose(git.names(checkout.git("ls-tree", "-r", "-z", "--name-only", checkout.base)))
    return checkout.git("cat-file", "blob", f"{checkout.base}:{path}").decode("utf-8-sig", "replace") if path else ""


def _owner_template(forge: Forge) -> str:
    files = forge.owner_files()
    return files.get(template.choose(files) or "", "")


def _subject(title: str, subjects: list[str]) -> str:
    """The title, with the prefix and the first letter that most of the project's commits have."""
    title = re.sub(rf"(?i)^({_PREFIX}|\[bug( report)?\]:? )", "", " ".join(title.split()))
    title = powerless(title).rstrip(". ") or "Fix a bug"
    prefix, first = "", title.split()[0]
    if _most([bool(re.match(_PREFIX, subject)) for subject in subjects]):
        used = Counter(found[1] for subject in subjects if (found := re.match(_FIX_PREFIX, subject)))
        prefix = f"{max(used, key=used.__getitem__, default='fix')}: "
    # Only an ordinary word changes its case. The first word of an issue's title is often a name from the code.
    if re.fullmatch("[A-Z][a-z]+", first) and _most([re.sub(_PREFIX, "", s)[:1].islower() for s in subjects]):
        title = title[0].lower() + title[1:]
    return shorten(prefix + title, 72)


def _most(answers: list[bool]) -> bool:
    return sum(answers) * 2 > len(answers)


def _wrap(text: str) -> str:
    lines = text.splitlines()
    return "\n".join(textwrap.fill(line, 72, break_long_words=False, break_on_hyphens=False) for line in lines)


def _evidence(judgement: Judgement, findings: list[Finding]) -> str:
    command = f" with {code(judgement.command)}" if judgement.command else ""
    totals = f"{judgement.passed} passed and {judgement.failed} failed{command}; nothing that passed before is lost."
    if judgement.status == "proven":
        blocks = ["These tests fail without the change, and pass with it:", _list(list(map(code, judgement.fixed)))]
        blocks.append(f"In all, {totals}")
    elif judgement.status == "passed":
        blocks = [f"**No test shows the fix.** In all, {totals}"]
    else:
        blocks = [f"**Not verified by tests.** {_line(judgement.reason)}"]
    if findings:
        notes = [f"{code(finding.path)}: " * bool(finding.path) + _line(finding.text) for finding in findings]
        blocks += ["Please look at:", _list(notes, most=20)]
    return "\n\n".join(blocks)


def _line(text: str) -> str:
    return inert(shorten(" ".join(text.split()), 400))


def _list(items: list[str], most: int = _LISTED) -> str:
    rest = [f"and {len(items) - most} more"] if len(items) > most else []
    return "\n".join(f"- {item}" for item in items[:most] + rest)
