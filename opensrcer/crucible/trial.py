"""One package's verdict on one patch: which tests run in which tree, and in what order."""

import time
from collections.abc import Sequence

from opensrcer.crucible.bench import Bench, Run
from opensrcer.crucible.change import Change
from opensrcer.crucible.comparison import FAILING, Broken, Comparison
from opensrcer.crucible.ecosystems.protocol import Selection
from opensrcer.crucible.files import matches
from opensrcer.crucible.record import Record
from opensrcer.crucible.site import Unverified
from opensrcer.crucible.words import count, legible, listed
from opensrcer.events.evidence import Finding, Judgement, Verdict

# A suite that takes longer than this is run with the base's own tests only where the patch can have changed them.
_LONG_SUITE_S = 60


class Trial:
    def __init__(self, bench: Bench, change: Change) -> None:
        self.bench = bench
        self.change = change
        self.record = Record(bench, change.patch)
        self.comparison = Comparison(self.record, change)
        self.own = change.test_files(change.patch.new)
        self._screened: list[str] = []

    def judge(self) -> Judgement:
        change = self.change
        try:
            # The patch's tests run apart from their neighbours, whose failure they could otherwise mask.
            for files in filter(None, (self.own, *change.rings())):
                self._screen(files)
            if self.own and change.code:
                self._seek_proof(self.own)
            baseline = self._compare_suites()
            if change.code:
                self.comparison.prove(baseline.having("failed"))
                if not self.comparison.fixed and change.helpers(change.patch.new):
                    self._seek_proof(())
                self._run_old_tests(baseline)
            return self._conclude(baseline)
        except Broken as broken:
            if cause := self._nothing_runs(broken.names):
                return self._judgement("unverified", cause.reason, broken.output)
            return self._judgement("failed", broken.reason, broken.output, broken.names)
        except Unverified as cause:
            return self._judgement("unverified", cause.reason, cause.output)

    def _nothing_runs(self, broken: Sequence[str]) -> Unverified | None:
        """A new test that fails says nothing where no test can pass, as when they all need a database."""
        ran = all(self.record.outcomes(self.change.patched, name) == {"failed"} for name in broken)
        if not ran or self.record.any_passed():
            return None
        baseline = self.bench.baseline.result()
        return None if baseline.having("passed") else baseline.obstacle()

    def _screen(self, files: list[str]) -> None:
        for bail in (True, False):
            run = self._run(self.change.patched, Selection(tuple(files), bail=bail))
            self.comparison.settle(run.failures, run)
            if run.complete and not run.failures:
                break
        self._screened += files

    def _seek_proof(self, files: Sequence[str]) -> None:
        self.comparison.prove(self.record.run(self.change.tests_only, Selection(tuple(files))).having("failed"))

    def _compare_suites(self) -> Run:
        comparison, patched = self.comparison, self.change.patched
        if self.bench.baseline.done() and self._baseline().result.seconds > self.bench.shop.deadline - time.monotonic():
            raise self._partial("the whole suite takes longer than the time left, and was not started")
        after = self._run(patched, Selection())
        comparison.settle(after.failures, after)
        before = self._baseline()
        if not after.complete and not (after := self._run(patched, Selection())).complete:
            lost = [name for name in before.having("passed") if name not in after.cases]
            raise Broken("With the patch, the test run ends before its report does.", lost, after.result.output)
        lost = before.lost_in(after)
        self.record.absent(patched, {*lost} - after.cases.keys())
        lost = comparison.not_removed(lost)
        comparison.settle(after.failures + lost, after)
        comparison.settle_together(sorted({*before.having("passed")} & {*after.failures, *lost}))
        if after.result.code and not before.result.code and not after.failures:
            text = f"The test command passes on the base, but ends with code {after.result.code} with the patch."
            comparison.findings.append(Finding("test-command", text))
        return before

    def _baseline(self) -> Run:
        run = self.record.add(self.comparison.base, self.bench.baseline.result())
        if run.result.timed_out:
            raise self._stopped("on the base", run)
        if obstacle := run.obstacle():
            raise obstacle
        return run

    def _run_old_tests(self, baseline: Run) -> None:
        change, old = self.change, self.change.patch.old
        if change.code_only == change.patched:
            return
        new_code = [path for path in change.helpers(change.patch.new) if matches(path, change.ecosystem.sources)]
        whole = baseline.result.seconds < _LONG_SUITE_S or change.helpers(old) or new_code
        files = () if whole else tuple(change.test_files(old))
        if whole or files:
            self.comparison.weigh_old_tests(self._run(change.code_only, Selection(files)), baseline)

    def _run(self, tree: str, only: Selection) -> Run:
        run = self.record.run(tree, only)
        if run.result.timed_out:
            raise self._stopped("with the patch", run)
        return run

    def _stopped(self, where: str, run: Run) -> Unverified:
        last = f", the last being {list(run.cases)[-1]}" if run.cases else ""
        progress = f"{run.result.seconds:.0f} s and {count(len(run.cases), 'test', 'tests')}{last}"
        return self._partial(f"a run {where} was stopped after {progress}", run.result.output)

    def _partial(self, what: str, output: str = "") -> Unverified:
        ran = f"All tests of {', '.join(self._screened)} ran" if self._screened else "No file ran to its end"
        self.comparison.findings.append(Finding("partial", f"{ran} with the patch; {what}."))
        return Unverified(f"A test hangs, or the suite is too long for the time left: {what}.", output)

    def _conclude(self, baseline: Run) -> Judgement:
        if fixed := self.comparison.fixed:
            fail = count(len(fixed), "test fails", "tests fail")
            return self._judgement("proven", f"{fail} on the base and not with the patch, and no test is broken.")
        cases, flaky = self.record.cases[self.change.patched], self.comparison.flaky
        mine = {name: case for name, case in cases.items() if case.file in self.own}
        new = {name: case for name, case in mine.items() if name not in baseline.cases}
        for what, among in (("No test", cases), (f"No new test of {listed(self.own)}", new or mine or cases)):
            if not any(case.outcome == "passed" or name in flaky for name, case in among.items()):
                reason = f"{what} passes here: each is skipped, or fails on the base as well."
                raise Unverified(reason, "\n".join(case.message for case in among.values()) or baseline.result.output)
        why = "no test fails on the base and passes with the patch"
        if self.comparison.fails_to_load(self.change.tests_only):
            why = "on the base the patch's tests fail only to compile or import, which shows nothing"
        return self._judgement("passed", f"No test is broken, but {why}.")

    def _judgement(self, status: Verdict, reason: str, output: str = "", broken: Sequence[str] = ()) -> Judgement:
        outcomes = [case.outcome for case in self.record.cases[self.change.patched].values()]
        return Judgement(
            status=status,
            reason=legible(reason),
            command=self.change.plan.from_top,
            passed=outcomes.count("passed"),
            failed=sum(outcome in FAILING for outcome in outcomes),
            fixed=self.comparison.fixed,
            broken=sorted(broken),
            flaky=self.comparison.flaky,
            findings=self.comparison.findings,
            output=output[-6000:],
        )
