"""Crucible: finds, runs and compares a repository's tests, and says what a patch proves."""

import threading
import time
from collections.abc import Callable, Sequence
from dataclasses import replace
from functools import cached_property
from itertools import filterfalse
from pathlib import Path

from msgspec import structs

from dispatches.events import Event
from opensrcer.checkout import Checkout, remove
from opensrcer.crucible import findings, leaks
from opensrcer.crucible.bench import Bench
from opensrcer.crucible.change import Change, Patch, is_doc
from opensrcer.crucible.detect import Package, Packages
from opensrcer.crucible.files import Files
from opensrcer.crucible.site import Unverified, Workshop
from opensrcer.crucible.strays import strays
from opensrcer.crucible.trial import Trial
from opensrcer.crucible.words import legible
from opensrcer.crucible.workplace import working_command
from opensrcer.events.evidence import Finding, Judgement, TestPlan
from opensrcer.events.work import Note
from opensrcer.sandbox.protocol import Command, Result, Sandbox
from opensrcer.settings import Settings

_NO_TESTS = "No tests were found. If there are some, name their command with --test-command."
_WEIGHT = ("failed", "unverified", "proven", "passed")


class Crucible:
    """`hints` are suspect paths, which pick the package of a monorepo that is made ready first."""

    def __init__(
        self,
        checkout: Checkout,
        sandbox: Sandbox,
        settings: Settings,
        cache: Path,
        *,
        deadline: float,
        log: Callable[[Event], None],
        hints: Sequence[str] = (),
    ) -> None:
        # Tests stop a little early, so that a verdict on what did run can still be recorded.
        reserve = min((deadline - time.monotonic()) / 20, 60)
        self._shop = Workshop(checkout, sandbox, cache, deadline - reserve)
        self._settings = settings
        self._log = log
        self._hints = hints
        self._benches: dict[Package, Bench] = {}
        self._lock = threading.RLock()

    @property
    def plan(self) -> TestPlan | None:
        return self._main and _describe(self._main)

    def start(self) -> None:
        """Begin the install and the base's tests in the background."""
        if self._main:
            self._bench(self._main)

    def obstacle(self, wait: bool) -> str | None:
        """Why nothing could be proven, as far as is known."""
        if not self._main:
            return _NO_TESTS
        baseline = self._bench(self._main).baseline
        try:
            cause = baseline.result().obstacle() if wait or baseline.done() else None
        except Unverified as error:
            cause = error
        return f"{cause.reason}\n{cause.output[-1500:]}".strip() if cause else None

    def shell(
        self,
        script: str,
        *,
        timeout_s: float,
        on_output: Callable[[str], None] | None = None,
        hosts: Sequence[str] = (),
        readable: Sequence[Path] = (),
    ) -> Result:
        """Run the model's command in its own tree, with the repository's environment and read-only git."""
        with self._lock:
            command = self._working_command
        readable = (*command.readable, *readable)
        changes = replace(command, script=script, timeout_s=timeout_s, on_output=on_output, hosts=hosts)
        return self._shop.sandbox.run(replace(changes, readable=readable))

    def tidy(self, patch: bytes) -> tuple[bytes, list[str]]:
        """The patch without stray files and build output, and what was dropped."""
        checkout = self._shop.checkout
        whole = Patch(checkout, self._base, patch)
        if dropped := strays(whole):
            patch = checkout.between(checkout.base, whole.write(whole.tree, dict.fromkeys(dropped)))
        return patch, list(map(legible, dropped))

    def judge(self, patch: bytes) -> Judgement:
        start = time.monotonic()
        whole = Patch(self._shop.checkout, self._base, patch)
        packages = self._packages.touched(list(filterfalse(is_doc, whole.paths))) or (
            [self._main] if self._main else []
        )
        changes = {package: Change(whole, package) for package in packages}
        judgement = self._verdict(whole, changes)
        found = [
            *leaks.secrets(whole, self._shop.cache.with_name("secret-rules")),
            *(finding for change in changes.values() for finding in findings.in_tests(change)),
            *judgement.findings,
            *findings.new_dependencies(whole),
            *findings.unfinished(whole),
            *(Finding("stray", "This looks like build output or a scratch file.", path) for path in strays(whole)),
        ]
        shown = [
            Finding(each.kind, legible(each.text), legible(each.path), each.blocks) for each in dict.fromkeys(found)
        ]
        seconds = round(time.monotonic() - start, 2)
        return structs.replace(judgement, tree=whole.tree, findings=shown, seconds=seconds)

    def close(self) -> None:
        for bench in self._benches.values():
            bench.close()
        remove(self._shop.folder)

    @cached_property
    def _base(self) -> Files:
        return Files.at(self._shop.checkout, self._shop.checkout.base)

    @cached_property
    def _packages(self) -> Packages:
        return Packages(self._base, self._settings.setup_command, self._settings.test_command)

    @cached_property
    def _main(self) -> Package | None:
        return self._packages.main(self._hints)

    def _bench(self, package: Package) -> Bench:
        with self._lock:
            if package not in self._benches:
                self._log(_describe(package))
                self._benches[package] = Bench(self._shop, package, self._base, lambda text: self._log(Note(text)))
            return self._benches[package]

    def _verdict(self, patch: Patch, changes: dict[Package, Change]) -> Judgement:
        if not patch.paths:
            return Judgement(status="unverified", reason="The patch changes nothing.")
        if patch.docs_only:
            return Judgement(status="unverified", reason="The patch changes only docs, which no test can prove.")
        if not changes:
            return Judgement(status="unverified", reason=_NO_TESTS)
        parts: list[Judgement] = []
        for package, change in changes.items():
            bench = self._bench(package)
            parts.append(Trial(bench, change).judge())
            bench.sweep()
            if parts[-1].status == "failed":
                break
        return _combine(parts)

    @cached_property
    def _working_command(self) -> Command:
        return working_command(self._shop, self._bench(self._main) if self._main else None)


def _describe(package: Package) -> TestPlan:
    ecosystem, plan = package
    return TestPlan(ecosystem.name, *map(legible, (plan.setup, plan.from_top, plan.why)))


def _combine(parts: list[Judgement]) -> Judgement:
    """A patch to several packages is as good as the worst of them, and one proof serves for all."""
    return structs.replace(
        min(parts, key=lambda part: _WEIGHT.index(part.status)),
        command="; ".join(part.command for part in parts),
        passed=sum(part.passed for part in parts),
        failed=sum(part.failed for part in parts),
        fixed=[name for part in parts for name in part.fixed],
        flaky=[name for part in parts for name in part.flaky],
        findings=[finding for part in parts for finding in part.findings],
    )
