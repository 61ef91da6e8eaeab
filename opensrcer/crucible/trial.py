"""One package's verdict on one patch, by comparing each test's results across clean trees."""

from collections.abc import Sequence

from opensrcer.crucible.bench import Bench, Run
from opensrcer.crucible.change import Change
from opensrcer.crucible.ecosystems.protocol import Selection
from opensrcer.crucible.record import Record
from opensrcer.crucible.site import Unverified
from opensrcer.crucible.words import count, listed
from opensrcer.events.evidence import Finding, Judgement, Verdict

_FAILING = {"failed", "unloaded"}


class _Broken(Exception):
    """A failure is confirmed, which ends the trial."""

    def __init__(self, reason: str, names: Sequence[str], output: str) -> None:
        self.reason, self.names, self.output = reason, list(names), output


class Trial:
    def __init__(self, bench: Bench, change: Change) -> None:
        self.bench = bench
        self.change = change
        self.base = change.patch.checkout.base
        self.record = Record(bench, change.patch)
        self.findings: list[Finding] = []
        self.fixed: list[str] = []
        self.flaky: list[str] = []
        self._settled: set[str] = set()
        self._screened: list[str] = []

    def judge(self) -> Judgement:
        patch = self.change.patch
        own = self.change.test_files(patch.new)
        try:
            # The patch's tests run apart from their neighbours, whose failure they could otherwise mask.
            for files in filter(None, (own, *self.change.rings())):
                self._screen(files)
            if own and self.change.code:
                self._prove(self.record.run(self.change.tests_only, Selection(tuple(own))).having("failed"))
            baseline = self._compare_suites()
            self._prove(baseline.having("failed"))
            if not self.fixed and self.change.code and self.change.helpers(patch.new):
                self._prove(self.record.run(self.change.tests_only, Selection()).having("failed"))
            self._run_old_tests(baseline)
            return self._conclude(own)
        except _Broken as broken:
            return self._judgement("failed", broken.reason, broken.output, broken.names)
        except Unverified as cause:
            return self._judgement("unverified", cause.reason, cause.output)

    def _screen(self, files: list[str]) -> None:
        for bail in (True, False):
            run = self._run_patched(Selection(tuple(files), bail=bail))
            self._settle(run.failures, run)
            if run.complete and not run.failures:
                break
        self._screened += files

    def _run_patched(self, only: Selection) -> Run:
        run = self.record.run(self.change.patched, only)
        if run.result.timed_out:
            raise self._out_of_time("with the patch", run)
        return run

    def _compare_suites(self) -> Run:
        after = self._run_patched(Selection())
        if self.bench.baseline.done():
            self.record.add(self.base, self.bench.baseline.result())
        self._settle(after.failures, after)
        before = self.record.add(self.base, self.bench.baseline.result())
        if before.result.timed_out:
            raise self._out_of_time("on the base", before)
        if obstacle := before.obstacle():
            raise obstacle
        if not after.complete and not (after := self._run_patched(Selection())).complete:
            lost = [name for name in before.having("passed") if name not in after.cases]
            raise _Broken("With the patch, the test run ends before its report does.", lost, after.result.output)
        self._settle(after.failures, after)
        ran = set(after.having("passed", *_FAILING))
        lost = [name for name in before.having("passed") if name not in ran]
        self.record.absent(self.change.patched, set(lost) - after.cases.keys())
        self._settle(self._not_removed(lost), after)
        if after.result.code and not before.result.code and not after.failures:
            text = f"The test command passes on the base, but ends with code {after.result.code} with the patch."
            self.findings.append(Finding("test-command", text))
        return before

    def _settle(self, names: list[str], run: Run) -> None:
        """Rerun tests that did not pass with the patch, until each is an old failure, flaky or broken."""
        patched, outcomes = self.change.patched, self.record.outcomes
        names = [name for name in names if name not in self._settled]
        self._settled.update(names)
        self.record.rerun(self.base, [name for name in names if not outcomes(self.base, name)])
        for _ in self.record.rounds():
            if names := [name for name in names if not self._excused(name)]:
                self.record.rerun(patched, names)
                self.record.rerun(self.base, [name for name in names if "passed" in outcomes(self.base, name)])
        names = [name for name in names if not self._excused(name)]
        if broken := [name for name in names if "passed" not in outcomes(patched, name)]:
            raise self._broken(broken, run)
        self._unsteady(names)

    def _excused(self, name: str) -> bool:
        """Whether the test fails on the base too, or varies there."""
        before = self.record.outcomes(self.base, name)
        if "passed" in before and len(before) > 1:
            self.flaky.append(name)
            return True
        return bool(before & _FAILING)

    def _unsteady(self, names: list[str]) -> None:
        """These vary with the patch. They are flaky if they vary without it too."""
        for _ in self.record.rounds():
            self.record.rerun(self.change.tests_only, [name for name in names if not self._varies_unpatched(name)])
        self.flaky += filter(self._varies_unpatched, names)
        if new := [name for name in names if not self._varies_unpatched(name)]:
            self.findings.append(Finding("unsteady", f"Only with the patch does the result vary of {listed(new)}."))

    def _varies_unpatched(self, name: str) -> bool:
        seen = (self.record.outcomes(tree, name) for tree in (self.base, self.change.tests_only))
        return any("passed" in outcomes and len(outcomes) > 1 for outcomes in seen)

    def _not_removed(self, lost: list[str]) -> list[str]:
        """Of tests that no longer run, those that the patch's changes to tests don't account for."""
        change, outcomes = self.change, self.record.outcomes
        if change.code_only == change.patched:
            return lost
        self.record.rerun(change.code_only, lost)
        kept = [name for name in lost if not outcomes(change.code_only, name) & {"passed", "failed"}]
        # Old tests may not even load with the new code. Then the patch's tests, on the base, tell whether they went.
        if self._unloaded(change.code_only):
            self.record.rerun(change.tests_only, kept)
            kept = [name for name in kept if "passed" in outcomes(change.tests_only, name)]
        if removed := sorted(set(lost) - set(kept)):
            self.findings.append(Finding("removed-test", f"The patch removes, renames or skips {listed(removed)}."))
            self._settled.update(removed)
        return kept

    def _prove(self, names: list[str]) -> None:
        """Keep those of the tests that always fail without the patch's code, and always pass with it."""
        before, after, outcomes = self.change.tests_only, self.change.patched, self.record.outcomes

        def shows(name: str) -> bool:
            return outcomes(after, name) == {"passed"} and outcomes(before, name) <= {"failed"}

        names = [name for name in names if name not in (*self.fixed, *self.flaky) and shows(name)]
        if not self.change.code or not names:
            return
        for _ in self.record.rounds():
            self.record.rerun(before, list(filter(shows, names)))
            self.record.rerun(after, list(filter(shows, names)))
        self.fixed += (name for name in names if shows(name) and outcomes(before, name))
        self.flaky += (name for name in names if self._varies_unpatched(name))
        self._unsteady([name for name in names if len(outcomes(after, name)) > 1 and name not in self.flaky])

    def _run_old_tests(self, baseline: Run) -> None:
        """A test that passed before must pass as it was written, or a person must see why not."""
        old, tree, outcomes = self.change.patch.old, self.change.code_only, self.record.outcomes
        files, helpers = self.change.test_files(old), self.change.helpers(old)
        if not self.change.code or not (files or helpers):
            return
        run = self.record.run(tree, Selection() if helpers else Selection(tuple(files)))
        if run.result.timed_out:
            raise self._out_of_time("with the patch's code and the base's tests", run)
        passed = set(baseline.having("passed"))
        names = [name for name in run.failures if name in passed or name not in baseline.cases]
        names = [name for name in names if name not in self._settled]
        self.record.rerun(tree, names)
        if bent := [name for name in names if "passed" not in outcomes(tree, name)]:
            text = f"As written on the base, {listed(bent)} would fail with the patch, which changes what is expected."
            self.findings.append(Finding("changed-test", text))

    def _conclude(self, own: list[str]) -> Judgement:
        steady = [name for name in self.fixed if self.record.outcomes(self.change.patched, name) == {"passed"}]
        self.fixed = [name for name in steady if not self._varies_unpatched(name)]
        self.flaky += filter(self._varies_unpatched, steady)
        if self.fixed:
            fixed = count(len(self.fixed), "test fails", "tests fail")
            return self._judgement("proven", f"{fixed} on the base and not with the patch, and no test is broken.")
        cases = self.record.cases[self.change.patched].values()
        if not any(case.outcome == "passed" for case in cases):
            raise Unverified("No test passes, with the patch or without.", self.bench.baseline.result().result.output)
        mine = [case for case in cases if case.file in own]
        if mine and not any(case.outcome == "passed" for case in mine):
            output = "\n".join(case.message for case in mine)
            raise Unverified(f"The tests of {listed(own)} are skipped here, or fail on the base as well.", output)
        why = "no test fails on the base and passes with the patch"
        if self._unloaded(self.change.tests_only):
            why = "on the base the patch's tests fail only to compile or import, which shows nothing"
        return self._judgement("passed", f"No test is broken, but {why}.")

    def _unloaded(self, tree: str) -> bool:
        """Whether something fails to load in this tree that loads on the base."""
        names = (name for name, case in self.record.cases[tree].items() if case.outcome == "unloaded")
        return any("unloaded" not in self.record.outcomes(self.base, name) for name in names)

    def _broken(self, names: list[str], run: Run) -> _Broken:
        cases = self.record.cases[self.change.patched]
        failing = [name for name in names if name in cases and cases[name].outcome in _FAILING]
        told = [f"{name}\n{cases[name].message[-1500:]}" for name in failing[:4] if cases[name].message]
        verb = "fail" if failing else "silently cease to run"
        reason = f"With the patch, these {verb}: {listed(failing or names)}."
        return _Broken(reason, names, "\n\n".join(told) or run.result.output)

    def _out_of_time(self, where: str, run: Run) -> Unverified:
        ran = f"All tests of {', '.join(self._screened)} ran" if self._screened else "No file ran to its end"
        stopped = f"was stopped after {run.result.seconds:.0f} s and {count(len(run.cases), 'test', 'tests')}"
        last = f", the last being {list(run.cases)[-1]}" if run.cases else ""
        self.findings.append(Finding("partial", f"{ran}. The next run, {where}, {stopped}{last}."))
        reason = f"A test hangs, or the suite is too long for the time left: the run {where} {stopped}{last}."
        return Unverified(reason, run.result.output)

    def _judgement(self, status: Verdict, reason: str, output: str = "", broken: Sequence[str] = ()) -> Judgement:
        outcomes = [case.outcome for case in self.record.cases[self.change.patched].values()]
        return Judgement(
            status=status,
            reason=reason,
            command=self.change.plan.from_top,
            passed=outcomes.count("passed"),
            failed=sum(outcome in _FAILING for outcome in outcomes),
            fixed=sorted(self.fixed),
            broken=sorted(broken),
            flaky=sorted(set(self.flaky)),
            findings=self.findings,
            output=output[-6000:],
        )
