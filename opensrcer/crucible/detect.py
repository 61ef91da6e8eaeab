"""Which package a path belongs to, and how that package is tested."""

import importlib
import pkgutil
import re
from collections.abc import Iterable, Iterator
from dataclasses import replace
from functools import cache
from itertools import islice
from typing import NamedTuple

from opensrcer import git
from opensrcer.crucible import ecosystems as folder
from opensrcer.crucible.ecosystems.protocol import Ecosystem, Plan
from opensrcer.crucible.files import Files, matches


class Package(NamedTuple):
    ecosystem: Ecosystem
    plan: Plan


class Override(NamedTuple):
    """Commands that the user gave, and where."""

    setup: str
    command: str
    source: str


@cache
def ecosystems() -> list[Ecosystem]:
    modules = (importlib.import_module(f"{folder.__name__}.{m.name}") for m in pkgutil.iter_modules(folder.__path__))
    return [module.ECOSYSTEM for module in modules if hasattr(module, "ECOSYSTEM")]


def test_command(repo: git.Repo) -> str:
    """The test command that the working tree's files give, or nothing."""
    return command_of(Files.on_disk(repo))


def command_of(files: Files) -> str:
    package = Packages(files).main(())
    return package.plan.from_top if package else ""


class Packages:
    """The packages of one tree. `setup` and `command` are the user's settings, which go before the project file."""

    def __init__(self, files: Files, setup: str = "", command: str = "") -> None:
        self.files = files
        self.given = _override(files, setup, command)
        self._detect = cache(lambda ecosystem, root: ecosystem.detect(files, root))

    def main(self, hints: Iterable[str]) -> Package | None:
        """The package of the first hint that has one, or else the largest."""
        found = next(self._owners(hints), None) or next(self._largest(), None)
        if not self.given:
            return found
        runs = [each for each in ecosystems() if re.search(each.runners, self.given.command)]
        if runs and not (found and found.ecosystem in runs):
            found = next((package for package in self._largest() if package.ecosystem in runs), None)
        if not found and self.given.command:
            found = Package((runs or self._by_size())[0], Plan("", "true", "", "", ""))
        return found and self._overridden(found, self.given)

    def touched(self, paths: list[str]) -> list[Package]:
        """The packages whose files these are. Where the user gave the command, there is only the main one."""
        if self.given and self.given.command:
            return []
        found = list(dict.fromkeys(self._owners(paths)))
        for path in paths:
            if not any(path.startswith(package.plan.root) for package in found):
                found += islice(filter(None, (self._above(ecosystem, path) for ecosystem in self._by_size())), 1)
        return [self._overridden(package, self.given) if self.given else package for package in found]

    def _owners(self, paths: Iterable[str]) -> Iterator[Package]:
        for path in paths:
            for ecosystem in ecosystems():
                code = matches(path, f"{ecosystem.sources} {ecosystem.config}") and not _in_tests(path)
                if (code or matches(path, ecosystem.tests)) and (package := self._above(ecosystem, path)):
                    yield package

    def _above(self, ecosystem: Ecosystem, path: str) -> Package | None:
        roots = ["", *(path[: slash.end()] for slash in re.finditer("/", path))]
        plans = (self._detect(ecosystem, root) for root in reversed(roots) if not _in_tests(root + "file"))
        return next((Package(ecosystem, plan) for plan in plans if plan), None)

    def _largest(self) -> Iterator[Package]:
        for ecosystem in self._by_size():
            if plan := self._detect(ecosystem, ""):
                yield Package(ecosystem, plan)
        for ecosystem in self._by_size():
            manifests = sorted(self.files.find(ecosystem.config), key=lambda path: path.count("/"))
            yield from filter(None, (self._above(ecosystem, path) for path in manifests))

    def _by_size(self) -> list[Ecosystem]:
        return sorted(ecosystems(), key=lambda ecosystem: -len(self.files.find(ecosystem.sources)))

    def _overridden(self, package: Package, given: Override) -> Package:
        """The user's commands run at the top of the repository."""
        ecosystem, plan = package
        up = f"cd {'../' * plan.root.count('/')} && " if plan.root else ""
        setup, command = (text and up + text for text in (given.setup, given.command))
        why = given.source if given.command else f"{plan.why}; set-up from {given.source}"
        plan = ecosystem.override(plan, self.files, setup, command)
        return Package(ecosystem, replace(plan, why=why, runs_code=plan.runs_code or bool(setup)))


def _in_tests(path: str) -> bool:
    return any(matches(path, ecosystem.fixtures) for ecosystem in ecosystems())


def _override(files: Files, setup: str, command: str) -> Override | None:
    project = {}
    if ".opensrcer.toml" in files:
        from opensrcer import layers

        project = layers.project(files.read(".opensrcer.toml"))
    from_settings = command or (setup and not project.get("test_command"))
    setup, command = setup or project.get("setup_command", ""), command or project.get("test_command", "")
    source = "your settings" if from_settings else ".opensrcer.toml"
    return Override(setup.strip(), command.strip(), source) if setup or command else None
