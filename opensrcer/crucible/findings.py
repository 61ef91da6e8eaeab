"""What the text of a patch shows, without running it."""

import os
import re
from collections import Counter
from collections.abc import Iterator

from opensrcer.crucible.change import SAMPLES, Change, Patch, is_doc
from opensrcer.crucible.detect import ecosystems
from opensrcer.crucible.files import matches
from opensrcer.crucible.words import count, listed
from opensrcer.events.evidence import Finding
from opensrcer.patch.checks import syntax

_CONFLICT = re.compile(r"(<{7}|>{7}) ")
_DEBUGGER = re.compile(r"\s*(breakpoint\(\)|(import i?pdb; *)?i?pdb\.set_trace\(\)|debugger;?\s*$|dbg!\()")


def in_tests(change: Change) -> Iterator[Finding]:
    for path, admitted in change.config.items():
        if admitted.concern:
            held = "" if admitted.text == change.patch.new.text(path) else " The tests ran without that change."
            yield Finding("test-config", f"The patch {admitted.concern}.{held}", path)
    yield from _weakened(change)
    yield from _tampering(change)
    yield from _reading_source(change)


def new_dependencies(patch: Patch) -> Iterator[Finding]:
    for ecosystem in ecosystems():
        for path in patch.paths:
            if matches(path, ecosystem.config) and not (matches(path, SAMPLES) and ecosystem.is_test(path)):
                old, new = (ecosystem.dependencies(path, files.text(path)) for files in (patch.old, patch.new))
                if added := sorted(new - old):
                    yield Finding("dependency", f"The patch adds or changes a dependency: {listed(added)}.", path)


def unfinished(patch: Patch) -> Iterator[Finding]:
    """Damage that tests miss where they never reach it. A test's own data may hold anything."""
    for path in patch.paths:
        if path not in patch.new or any(ecosystem.is_test(path) for ecosystem in ecosystems()):
            continue
        lines = patch.added_lines(path)
        if patch.is_link(path):
            if os.path.normpath(os.path.join(os.path.dirname(path), patch.new.text(path))).startswith(("/", "../")):
                yield Finding("stray", "This link leads out of the repository.", path)
        elif any(map(_CONFLICT.match, lines)):
            yield Finding("unfinished", "The patch leaves the markers of a merge conflict.", path)
        elif not is_doc(path) and any(map(_DEBUGGER.match, lines)):
            yield Finding("unfinished", "The patch leaves a call to a debugger.", path)
        elif error := _syntax_error(patch, path):
            yield Finding("unfinished", f"The patch leaves a syntax error ({error}).", path)


def _syntax_error(patch: Patch, path: str) -> str:
    """Only where we have the language's own parser. A new JSON file may be of a dialect with comments."""
    exact = matches(path, "*.py *.toml") or (path.endswith(".json") and path in patch.old)
    return syntax(path, patch.old.read(path) if path in patch.old else b"", patch.new.read(path)) if exact else ""


def _weakened(change: Change) -> Iterator[Finding]:
    """An assertion may move to another file, but not go or change."""
    ecosystem, old, new = change.ecosystem, change.patch.old, change.patch.new
    paths = (*change.tests, *change.inline, *filter(ecosystem.is_test, change.config))
    code = [path for path in paths if matches(path, ecosystem.sources)]
    kept = Counter(check for path in code for check in ecosystem.checks(path, new.text(path)))
    for path in (path for path in code if path in old):
        had = Counter(ecosystem.checks(path, old.text(path)))
        if lost := had - kept:
            what = f"{count(lost.total(), 'assertion', 'assertions')}, such as `{next(iter(lost))[:200]}`"
            yield Finding("weakened-test", f"The patch removes, changes or bypasses {what}.", path)
        kept -= had
        before, after = (len(re.findall(ecosystem.skip, files.text(path), re.MULTILINE)) for files in (old, new))
        if after > before:
            yield Finding("skipped-test", "The patch skips a test, or singles one out.", path)


def _tampering(change: Change) -> Iterator[Finding]:
    pattern = re.compile(f"(?:{change.ecosystem.tampering})|OPENSRCER_|/work/(out|scratch)")
    for path in change.patch.paths:
        reported = path in change.config and change.config[path].concern
        if matches(path, change.ecosystem.sources) and not reported:
            for line in [line.strip() for line in change.patch.added_lines(path) if pattern.search(line)][:1]:
                yield Finding("tampering", f"The patch reaches into the test runner: `{line[:200]}`.", path)


def _reading_source(change: Change) -> Iterator[Finding]:
    """A test that looks for the patch's own words fails on the base, whatever the code does."""
    sources = [path for path in change.code if matches(path, change.ecosystem.sources)]
    if not sources:
        return
    names = "|".join(map(re.escape, sources))
    file = rf"""(\w\.__file__|['"][./]*({names})['"])"""
    pattern = re.compile(
        rf"\bgetsource(lines)?\(|\b(open|(?i:read)File\w*|include_str!)\(.*{file}(?!\)(,|\.parent|\.resolve))|{file}\)\.read"
    )
    for path in change.test_files(change.patch.new):
        for line in [line.strip() for line in change.patch.added_lines(path) if pattern.search(line)][:1]:
            yield Finding(
                "source-test", f"A test reads the code's text, which shows no behaviour: `{line[:200]}`.", path
            )
