"""What a changed result means. Each is rerun until it is fixed, broken, flaky or a finding."""

from collections.abc import Sequence

from opensrcer.crucible.bench import Run
from opensrcer.crucible.change import Change
from opensrcer.crucible.ecosystems.protocol import Selection
from opensrcer.crucible.record import Record, rounds
from opensrcer.crucible.words import listed
from opensrcer.events.evidence import Finding

FAILING = {"failed", "unloaded"}


class Broken(Exception):
    """A failure is confirmed, which ends the trial."""

    def __init__(self, reason: str, names: Sequence[str], output: str) -> None:
        super().__init__(reason)
        self.reason, self.names, self.output = reason, names, output


class Comparison:
    def __init__(self, record: Record, change: Change) -> None:
        self.record = record
        self.outcomes = record.outcomes
        self.change = change
        self.base = change.patch.checkout.base
        self.findings: list[Finding] = []
        self._shown: set[str] = set()
        self._rerun: set[str] = set()
        self._settled: set[str] = set()

    @property
    def fixed(self) -> list[str]:
        return sorted(filter(self._shows_fix, self._shown))

    @property
    def flaky(self) -> list[str]:
        return sorted(filter(self._varies_unpatched, self._rerun | self._settled))

    def settle(self, names: list[str], run: Run) -> None:
        """Rerun tests that did not pass with the patch. Raises Broken unless each failed before or varies."""
        names = [name for name in names if name not in self._settled]
        self._settled.update(names)
        self.record.rerun(self.base, [name for name in names if not self.outcomes(self.base, name)])
        for _ in rounds():
            names = [name for name in names if not self._is_excused(name)]
            self.record.rerun(self.change.patched, names)
            self.record.rerun(self.base, [name for name in names if "passed" in self.outcomes(self.base, name)])
        names = [name for name in names if not self._is_excused(name)]
        if broken := self._never_passed(self.change.patched, names):
            raise self._broken(broken, run)
        self._weigh_unsteady(names)

    def settle_together(self, names: list[str]) -> None:
        """Rerun whole suites for tests that pass in the base's, but never alone, and so looked flaky."""
        for _ in rounds(least=2):
            names = sorted(set(self._never_passed(self.change.patched, names)) - self.record.rerun(self.base, names))
            self.record.rerun(self.change.patched, names)
        if names and (names := sorted({*names} & {*self.record.run(self.base, Selection()).having("passed")})):
            run = self.record.run(self.change.patched, Selection())
            if broken := self._never_passed(self.change.patched, names):
                raise self._broken(broken, run)

    def not_removed(self, lost: list[str]) -> list[str]:
        """Of tests that no longer run, those that the patch's changes to tests don't account for."""
        change = self.change
        if not lost or change.code_only == change.patched:
            return lost
        self.record.rerun(change.code_only, lost)
        kept = [name for name in lost if not self.outcomes(change.code_only, name) & {"passed", "failed"}]
        # Old tests may not even load with the new code. Then the patch's tests, on the base, tell whether they went.
        if self.fails_to_load(change.code_only):
            kept = sorted(self.record.rerun(change.tests_only, kept) & {*kept})
        if removed := sorted({*lost} - {*kept}):
            self.findings.append(Finding("removed-test", f"The patch removes, renames or skips {listed(removed)}."))
            self._settled.update(removed)
        return kept

    def prove(self, names: list[str]) -> None:
        """Keep those of the tests that always fail without the patch's code, and always pass with it."""
        before, after = self.change.tests_only, self.change.patched
        names = [name for name in names if name not in self._rerun and self._shows_fix(name)]
        self._rerun.update(names)
        for _ in rounds(least=2):
            for tree in (before, after):
                self.record.rerun(tree, list(filter(self._shows_fix, names)))
        self._shown.update(name for name in names if len(self.outcomes(before, name)) == 1)
        self._weigh_unsteady([name for name in names if len(self.outcomes(after, name)) > 1])

    def weigh_old_tests(self, run: Run, baseline: Run) -> None:
        """A test that passed must still pass as the base wrote it, or a person must see why not."""
        tree, failed_before = self.change.code_only, set(baseline.failures)
        names = [name for name in run.failures if name not in self._settled and name not in failed_before]
        for _ in rounds():
            self.record.rerun(tree, names)
            names = [name for name in self._never_passed(tree, names) if not self._is_excused(name)]
            self.record.rerun(self.base, names)
        if names or not (run.complete or run.failures):
            text = f"With the patch's code, the base's own version of {listed(names) or 'the suite'} fails."
            self.findings.append(Finding("changed-test", text))

    def fails_to_load(self, tree: str) -> bool:
        """Whether something that loads on the base does not in this tree."""
        names = (name for name, case in self.record.cases[tree].items() if case.outcome == "unloaded")
        return any("unloaded" not in self.outcomes(self.base, name) for name in names)

    def _shows_fix(self, name: str) -> bool:
        before, after = self.outcomes(self.change.tests_only, name), self.outcomes(self.change.patched, name)
        return after == {"passed"} and before <= {"failed"} and not self._varies(self.base, name)

    def _is_excused(self, name: str) -> bool:
        return bool(self.outcomes(self.base, name) & FAILING) or self._varies(self.base, name)

    def _weigh_unsteady(self, names: list[str]) -> None:
        """These vary with the patch. They are flaky if they vary without it too."""
        for _ in rounds(least=3):
            self.record.rerun(self.change.tests_only, [name for name in names if not self._varies_unpatched(name)])
        if new := [name for name in names if not self._varies_unpatched(name)]:
            self.findings.append(Finding("unsteady", f"With the patch alone, results vary for {listed(new)}."))

    def _varies(self, tree: str, name: str) -> bool:
        return self.outcomes(tree, name) > {"passed"}

    def _varies_unpatched(self, name: str) -> bool:
        return self._varies(self.base, name) or self._varies(self.change.tests_only, name)

    def _never_passed(self, tree: str, names: list[str]) -> list[str]:
        return [name for name in names if "passed" not in self.outcomes(tree, name)]

    def _broken(self, names: list[str], run: Run) -> Broken:
        cases = self.record.cases[self.change.patched]
        failing = [name for name in names if self.outcomes(self.change.patched, name) & FAILING]
        told = [f"{name}\n{cases[name].message[-1400:]}" for name in failing[:4] if cases[name].message]
        reason = f"{'Failing' if failing else 'Silently not run'} with the patch: {listed(failing or names)}."
        return Broken(reason, names, "\n\n".join(told) or run.result.output)
