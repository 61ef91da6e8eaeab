"""Reads what `cargo test` prints. Stable Rust has no other report."""

import json
import re
from collections.abc import Iterator
from contextlib import suppress

from opensrcer.crucible.ecosystems import runs
from opensrcer.crucible.ecosystems.protocol import Case, Outcome

DOCTEST = " (doctest)"

_OUTCOMES: dict[str, Outcome] = {"ok": "passed", "FAILED": "failed", "ignored": "skipped"}
_SECTION = re.compile(r"(?m)^ +(?:Running (?:.* \()?([^\n()]+)\)?|Doc-tests \S+)$")
# With one thread the name is printed first, so what a test's child process prints comes before the result.
_RESULT = re.compile(r"(?ms)^test ([^\n]+?) \.\.\. (?:(?!^test ).)*?(ok|FAILED|ignored)(?:, [^\n]*)?$")
_MODE = re.compile(r" - (should panic|compile fail|compile)$")


def cases(log: str, tree: str, root: str) -> Iterator[tuple[str, Case]]:
    """`tree` is the top of the repository as Cargo saw it, and `root` the workspace's folder."""
    targets = dict(_targets(log, tree))
    build, *sections = _SECTION.split(re.sub(r'(?m)^\{"reason".*\n', "", log))
    if '"reason":"build-finished","success":true' not in log:
        yield runs.BUILD, runs.unloaded(build)
    for program, output in zip(sections[::2], sections[1::2], strict=True):
        if program:
            yield from _unit_tests(targets.get(program.rpartition("/")[2], program), output)
        else:
            yield from _doctests(root, output)


def _targets(log: str, tree: str) -> Iterator[tuple[str, str]]:
    """The name of each test program, and the source file that it starts from."""
    for line in re.findall(r'(?m)^\{"reason":"compiler-artifact".*', log):
        with suppress(ValueError, KeyError):
            artifact = json.loads(line)
            if program := artifact["executable"]:
                yield program.rpartition("/")[2], runs.in_tree(artifact["target"]["src_path"], tree)


def _unit_tests(file: str, output: str) -> Iterator[tuple[str, Case]]:
    failed = "error: test failed" in output
    if not re.search(r"(?m)^running \d+ test", output):
        # A target with a harness of its own is one test.
        yield file, Case("failed", file, output[-3000:]) if failed else Case("passed", file)
        return
    results = list(_results(output))
    results += [(name, "failed", output[-3000:]) for name in re.findall(r"thread '(.+)'.* has overflowed its", output)]
    for name, outcome, message in results:
        yield f"{file}::{_MODE.sub('', name)}", Case(outcome, file, message)
    if "\ntest result: " not in output:
        yield file, runs.unloaded(f"The test program ended before its tests did.\n{output}", file)


def _doctests(root: str, output: str) -> Iterator[tuple[str, Case]]:
    """A doctest is named for its line, which any patch can move. It is known by its item and its order instead."""
    found = []
    for name, outcome, message in _results(output):
        if parts := re.match(r"(.+?) - (.*?) ?\(line (\d+)\)", name):
            file = runs.folder_at(root, parts[1])[:-1]
            case = Case("unloaded" if "Couldn't compile the test" in message else outcome, file, message)
            found.append((int(parts[3]), f"{file}::{parts[2]}{DOCTEST}", case))
    yield from (entry[1:] for entry in sorted(found))
    if "\ntest result: " not in output:
        yield f"{root}(doctests)", runs.unloaded(output)


def _results(output: str) -> Iterator[tuple[str, Outcome, str]]:
    said = dict(re.findall(r"(?ms)^---- ([^\n]+) stdout ----\n(.*?)(?=^---- |^failures:$)", output))
    for name, word in _RESULT.findall(re.sub(r"(?ms)^failures:$.*?^test result: ", "", output)):
        yield name, _OUTCOMES[word], said.get(_MODE.sub("", name), "").strip()
