"""Runs one package's tests in clean trees."""

import math
import threading
import time
from collections.abc import Callable
from concurrent.futures import Future, ThreadPoolExecutor, wait
from dataclasses import dataclass, replace
from pathlib import Path

from opensrcer.checkout import remove
from opensrcer.crucible import folders
from opensrcer.crucible.detect import Package
from opensrcer.crucible.ecosystems.protocol import Case, Selection
from opensrcer.crucible.environments import Environments
from opensrcer.crucible.files import Files
from opensrcer.crucible.site import Site, Unverified, Workshop
from opensrcer.sandbox.protocol import Command, Result

# A run hangs once it has taken this many times as long as it should, and this many seconds more.
_HANG_FACTOR, _HANG_GRACE_S = 5, 15
# So many tests may fail with none passing, and still be waiting for a fix and not for another command.
_FEW = 10


@dataclass(frozen=True)
class Run:
    cases: dict[str, Case]
    complete: bool
    result: Result

    def having(self, *outcomes: str) -> list[str]:
        return [name for name, case in self.cases.items() if case.outcome in outcomes]

    @property
    def failures(self) -> list[str]:
        return self.having("failed", "unloaded")

    def lost_in(self, other: "Run") -> list[str]:
        """The tests that passed here and did not run there, under any name."""
        ran = {name: other.cases[name] for name in other.having("passed", "failed", "unloaded")}
        contents = {case.content for case in ran.values() if case.content}
        return [name for name in self.having("passed") if name not in ran and self.cases[name].content not in contents]

    def obstacle(self) -> Unverified | None:
        """Why nothing can be compared with this run of the base's suite."""
        if self.result.timed_out:
            reason = "On the base, a test hangs or the suite is too long for the time allowed. Raise --timeout."
        elif not self.complete:
            reason = f"On the base, the test command ends (code {self.result.code}) with no whole per-test report."
        elif not self.having("passed") and not 0 < len(self.having("failed")) <= _FEW:
            reason = "On the base, no test passes. If it takes another command, name it with --test-command."
        else:
            return None
        return Unverified(reason, self.result.output)


class Bench:
    """Making one starts the install, and then the base's whole suite, in the background."""

    def __init__(self, shop: Workshop, package: Package, base: Files, note: Callable[[str], None]) -> None:
        self.shop = shop
        self.package = package
        self.base = base
        self.note = note
        self._closing = threading.Event()
        self._environments = Environments(shop, package, base, self._closing)
        self._sites: dict[str, Site] = {}
        self._threads = ThreadPoolExecutor(2, "crucible")
        self.installed: Future[Path] = self._threads.submit(self._environments.shared)
        self.baseline: Future[Run] = self._threads.submit(self._run_baseline)

    def run(self, tree: str, only: Selection, usual_s: float = math.inf) -> Run:
        """`usual_s` is how long these tests have taken in another tree, if that is known."""
        return self._test(self._site(tree), only, lambda: _HANG_FACTOR * min(usual_s, self._suite_s()) + _HANG_GRACE_S)

    def files(self, tree: str) -> Files:
        return self._site(tree).files

    def sweep(self) -> None:
        while self._sites:
            remove(self._sites.popitem()[1].own)

    def close(self) -> None:
        self._closing.set()
        self._threads.shutdown()

    def _site(self, tree: str) -> Site:
        """A tree is made clean on first use, and kept for reruns until `sweep`."""
        if tree not in self._sites:
            self._sites[tree] = self._clean_site(tree, Files.at(self.shop.checkout, tree))
        return self._sites[tree]

    def _run_baseline(self) -> Run:
        site = self._clean_site(self.shop.checkout.base, self.base)
        run = self._test(site, Selection(), lambda: math.inf)
        remove(site.own)
        if run.complete and not self._closing.is_set():
            passed, failed = len(run.having("passed")), len(run.failures)
            self.note(f"The base's tests: {passed} passed, {failed} failed, in {run.result.seconds:.1f} s.")
        return run

    def _clean_site(self, tree: str, files: Files) -> Site:
        environment = self.installed.result()
        if self._environments.inputs(files) != self._environments.inputs(self.base):
            environment = self._environments.private(tree, files)
        own = self.shop.new_folder()
        self.shop.checkout.export(tree, own / "tree")
        made = environment / "made"
        folders.copy(made, own / "tree", list(folders.missing(made, own / "tree")))
        return Site(self.shop.sandbox, self.package, files, own / "tree", environment / "env", own)

    def _test(self, site: Site, only: Selection, limit: Callable[[], float]) -> Run:
        ecosystem, plan = self.package
        remove(site.out)
        result = self._watch(site.in_package(ecosystem.script(plan, site.files, site.places, only)), limit)
        folders.keep_plain(site.out)
        report = ecosystem.report(plan, site.files, site.places, site.out, result)
        if report.fault:
            raise Unverified(report.fault, result.output)
        return Run(report.cases, report.complete and not result.timed_out, result)

    def _watch(self, command: Command, limit: Callable[[], float]) -> Result:
        """The limit is asked for again and again, since the baseline that sets it may still be running."""
        start, cancel = time.monotonic(), threading.Event()
        if start >= self.shop.deadline or self._closing.is_set():
            return Result(1, "", 0, timed_out=True)
        command = replace(command, timeout_s=self.shop.deadline - start, cancel=cancel)
        with ThreadPoolExecutor(1, "crucible-run") as thread:
            running = thread.submit(self.shop.sandbox.run, command)
            try:
                while not wait([running], 0.05).done:
                    if self._closing.is_set() or time.monotonic() - start > limit():
                        cancel.set()
                return replace(running.result(), timed_out=True) if cancel.is_set() else running.result()
            finally:
                cancel.set()

    def _suite_s(self) -> float:
        if self.baseline.done() and not self.baseline.exception() and self.baseline.result().complete:
            return self.baseline.result().result.seconds
        return math.inf
