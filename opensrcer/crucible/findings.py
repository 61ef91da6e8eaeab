"""What the text of a patch shows, without running it."""

import re
from collections import Counter
from collections.abc import Iterator

from opensrcer.crucible.change import SAMPLES, Change, Patch
from opensrcer.crucible.detect import ecosystems
from opensrcer.crucible.files import matches
from opensrcer.crucible.words import count, listed
from opensrcer.events.evidence import Finding


def in_tests(change: Change) -> Iterator[Finding]:
    for path, admitted in change.config.items():
        if admitted.concern:
            held = "" if admitted.text == change.patch.new.text(path) else " The tests ran without that change."
            yield Finding("test-config", f"The patch {admitted.concern}.{held}", path)
    yield from _weakened(change)
    yield from _tampering(change)


def new_dependencies(patch: Patch) -> Iterator[Finding]:
    for ecosystem in ecosystems():
        for path in patch.paths:
            if matches(path, ecosystem.config) and not (matches(path, SAMPLES) and ecosystem.is_test(path)):
                old, new = (ecosystem.dependencies(path, files.text(path)) for files in (patch.old, patch.new))
                if added := sorted(new - old):
                    yield Finding("dependency", f"The patch adds or changes a dependency: {listed(added)}.", path)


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
