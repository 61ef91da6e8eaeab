"""Secrets in the lines that a patch adds. The scan is offline, and no secret is repeated in a finding."""

import re
from collections.abc import Iterator
from pathlib import Path

from opensrcer.crucible.change import Patch
from opensrcer.crucible.detect import ecosystems
from opensrcer.events.evidence import Finding

# Loading the rules takes longer than a small suite does, and lines with nothing like this can't fit any.
_SUSPECT = re.compile(r"[\w+/-]{20}|\d[\w+/-]{7}|[\w+/-]{7}\d|://|(?i:key|secret|token|passw|pwd|auth|credential)")
_LONG_NAME = re.compile(r"\b[a-z]{1,15}(_[a-z]{1,15})+(?=\()")


def secrets(patch: Patch, cache: Path) -> Iterator[Finding]:
    added = {path: "\n".join(patch.added_lines(path)) for path in patch.paths}
    suspect = {path: text for path, text in added.items() if _SUSPECT.search(_LONG_NAME.sub("", text))}
    if not suspect:
        return
    from kingfisher_sdk import Rules, Scanner

    scanner = Scanner(Rules(cache_dir=cache))
    for path, text in suspect.items():
        in_tests = any(ecosystem.is_test(path) for ecosystem in ecosystems())
        for found in scanner.scan(text.encode(errors="surrogateescape")):
            if found.visible:
                facts = found.to_dict()
                rule = facts["rule_id"].rpartition(".")[2]
                # Tests are full of made-up passwords, so there a loose fit is for a person to weigh.
                blocks = facts["confidence"] == "high" or not in_tests
                yield Finding("secret", f"The patch adds what looks like a secret ({rule}). Take it out.", path, blocks)
