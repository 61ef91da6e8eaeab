"""What Crucible needs to know of an ecosystem. Paths start at the top of the repository; globs are `files.matches`'s.

Set-up runs once, in the base's tree, with the registries in reach. What it leaves in `Places.env` is read-only from
then on. What it leaves in the tree is copied into every other tree, older than any tracked file. Tests run offline.
"""

import posixpath
import re
import shlex
from abc import ABC, abstractmethod
from collections.abc import Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import Literal, NamedTuple

from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

Outcome = Literal["passed", "failed", "skipped", "unloaded"]
"""`failed` ran and failed. `unloaded` did not compile, or lacked an import, and so shows nothing on the base."""

_EXPECTED = "test[-_]data/ testdata/ test[-_]fixtures/ __fixtures__/ golden/ goldens/ *.golden *.approved.* *.snap"
# Deeper down, folders of these names often hold a product's own data.
_EXPECTED_AT_TOP = ("fixtures/", "snapshots/", "expected/")


@dataclass(frozen=True)
class Plan:
    """How one package is tested. The user's settings may replace `setup` and `command`, which run in `root`."""

    root: str
    """The package's folder with a closing slash, or nothing for the top."""
    toolchain: str
    """Prints the tools' versions, for the cache key, and fails if one is missing."""
    setup: str
    command: str
    """As a person would type it. `Ecosystem.script` adds the report and the selection."""
    why: str
    runner: str = ""
    """For the ecosystem's own use."""
    runs_code: bool = False
    """Whether set-up runs the repository's own code, so that the whole tree determines the environment."""
    given: bool = False
    """Whether `command` is the user's own, to which nothing can safely be appended."""

    @property
    def from_top(self) -> str:
        return f"cd {shlex.quote(self.root)} && {self.command}" if self.root else self.command


class Places(NamedTuple):
    """Folders, as a command sees them."""

    tree: str
    """The top of the repository."""
    env: str
    """The cached environment."""
    scratch: str
    """Writable, empty at first, and kept between the commands of one tree: for a compiler's cache."""
    out: str
    """Writable, and empty for each command: for reports."""


class Shell(NamedTuple):
    """What every command gets: set-up, tests and the model's own."""

    env: dict[str, str]
    path: Sequence[str] = ()
    readable: Sequence[Path] = ()


@dataclass(frozen=True)
class Selection:
    """Which tests to run: with no `files`, all. To run more than is asked is slower, but never wrong."""

    files: tuple[str, ...] = ()
    ids: tuple[str, ...] = ()
    """If given, only these tests of the files matter."""
    bail: bool = False
    """Whether the run may end at its first failure."""


class Case(NamedTuple):
    outcome: Outcome
    file: str = ""
    """A path that selects this test again. Without one, a rerun is of the whole suite."""
    message: str = ""
    content: str = ""
    """Where ids are numbered by position: what stays the same when a new row renumbers this test."""


@dataclass
class Report:
    cases: dict[str, Case] = field(default_factory=dict)
    """By an id that is the same in every tree and run. A file or build that failed to load is one `unloaded` case."""
    complete: bool = False
    """Whether the runner reached its own end, which it has after a compile error too. A cut report is not complete."""
    fault: str = ""
    """Why the run says nothing about its tree, as when an installed copy was tested in its place."""


class Admitted(NamedTuple):
    text: str
    """What is tested in place of the patch's version of a file."""
    concern: str = ""
    """What a person must see, as the end of "The patch ...", if the change is to how tests run."""


class Ecosystem(ABC):
    name: str
    runners: str
    """A pattern that finds this ecosystem's tools in a command that the user gave."""
    sources: str
    """Globs: code in this ecosystem's languages."""
    inputs: str
    """Globs: what set-up reads. They key the cache, and a patch that changes one gets an environment of its own."""
    tests: str
    """Globs: the files that hold tests, which a `Selection` can name."""
    fixtures: str
    """Globs: the helpers and data of tests."""
    config: str
    """Globs: manifests, lock files and runner configuration. Changes to them go through `admit`."""
    litter: str = ""
    """Globs: build output. A new file that fits is left out of the patch."""
    assertion: str = r"\bassert"
    """A pattern for a line that checks something."""
    skip: str = "(?!)"
    """A pattern for a line that skips a test, expects it to fail or singles it out."""
    tampering: str = "(?!)"
    """A pattern for a line, in any file, that reaches into the test runner or asks whether it is under test."""

    @abstractmethod
    def detect(self, files: Files, root: str) -> Plan | None:
        """The plan for the package whose manifest is in `root`, if there is one. Its own root may lie higher."""

    @abstractmethod
    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell: ...

    @abstractmethod
    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        """A script that runs `plan.command` in the tree of `files`, goes on past failures and reports each test."""

    @abstractmethod
    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        """Read a run. `out` is `places.out` as we see it, and holds nothing but plain files and folders."""

    def override(self, plan: Plan, files: Files, setup: str, command: str) -> Plan:
        """The plan with the user's own commands. Either may be empty."""
        return replace(plan, setup=setup or plan.setup, command=command or plan.command, given=bool(command))

    def admit(self, path: str, old: str, new: str) -> Admitted:
        """A changed `config` file. The patch may bring dependencies, fixtures and the registration of tests."""
        return Admitted(old, "changes how tests are run")

    def dependencies(self, path: str, text: str) -> set[str]:
        """What a `config` file asks to have installed, each with its version or source."""
        return set()

    def graft(self, path: str, code: str, tests: str) -> str | None:
        """Where tests live in source files: one version's code with another's tests. Otherwise None."""
        return None

    def checks(self, path: str, text: str) -> list[str]:
        """The assertions of a test file, in a form that layout does not alter. To lose one is to weaken a test."""
        lines = (line.strip() for line in text.splitlines() if re.search(self.assertion, line))
        return [" ".join(line.split()) for line in lines if not line.startswith(("//", "# ", "/*", "* ", "import "))]

    def nearby(self, files: Files, path: str) -> list[str]:
        """The test files that are most likely to cover a changed source file."""
        stem = _subject(path)
        return [test for test in files.find(self.tests) if _subject(test) == stem]

    def is_test(self, path: str) -> bool:
        expected = matches(path, _EXPECTED) or path.startswith(_EXPECTED_AT_TOP)
        return matches(path, f"{self.tests} {self.fixtures}") or (expected and not matches(path, self.sources))


def _subject(path: str) -> str:
    """What a file is about: `parser` for src/parser.ts, test_parser.py, ParserTest.java and parser/index.js."""
    folder, name = posixpath.split(path.lower())
    stem = re.sub(r"^tests?|(tests?|spec)$", "", name.split(".")[0]).strip("_-")
    return posixpath.basename(folder) if stem in ("", "init", "index", "mod") else stem
