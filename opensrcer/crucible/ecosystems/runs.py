"""What the ecosystems share in starting a runner and in reading what it wrote."""

import os
import re
from collections import Counter
from collections.abc import Iterable
from pathlib import Path

from opensrcer.crucible.ecosystems.protocol import Case, Report
from opensrcer.crucible.files import Files
from opensrcer.sandbox.protocol import Result

BUILD = "(build)"
"""The id of the case that stands for a failed build."""

_SIGNALLED = 128


def wrapped(tool: str, body: str, command: str) -> str:
    """A script in which `command`, or a Makefile under it, runs `body` for `tool`. Tests still get the real tool."""
    return f"""\
wrappers=$(mktemp -d)
cat > "$wrappers/{tool}" <<'END'
#!/usr/bin/env bash
set -o pipefail
PATH=${{PATH/"${{0%/*}}:"/}}
{body}
END
chmod +x "$wrappers/{tool}"
PATH=$wrappers:$PATH
{command}
"""


def reports(out: Path, glob: str) -> list[str]:
    return [path.read_text("utf-8", "replace") for path in sorted(out.glob(glob))]


def collect(cases: Iterable[tuple[str, Case]], result: Result, whole: bool = True) -> Report:
    """Tests that share a name are numbered, so that none can hide another."""
    report = Report(complete=whole and not result.timed_out and 0 <= result.code < _SIGNALLED)
    seen: Counter[str] = Counter()
    for name, case in cases:
        seen[name] += 1
        report.cases[name if seen[name] == 1 else f"{name} #{seen[name]}"] = case
    return report


def unloaded(output: str, file: str = "") -> Case:
    return Case("unloaded", file, output.strip()[-3000:])


def folders_above(path: str) -> list[str]:
    """The folders that hold a file or a folder, itself included, the nearest first. The last is the top."""
    return [*(path[: slash.end()] for slash in reversed(list(re.finditer("/", path)))), ""]


def nearest(files: Files, path: str, *names: str) -> str | None:
    """The nearest folder, from `path` upwards, that has a file with one of these names."""
    return next((folder for folder in folders_above(path) if any(folder + name in files for name in names)), None)


def folder_at(root: str, relative: str) -> str:
    """A folder in the form of `Plan.root`."""
    return f"{os.path.normpath(os.path.join(root, relative))}/".removeprefix("./")


def in_tree(path: str, tree: str) -> str:
    """A path that a runner gave, from the top of the repository."""
    return os.path.normpath(path).removeprefix(f"{tree}/")
