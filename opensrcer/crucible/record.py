"""What each test did in each tree, over all the runs of one judgement."""

import math
import time
from collections import defaultdict
from collections.abc import Iterable, Iterator

from opensrcer.crucible.bench import Bench, Run
from opensrcer.crucible.change import Patch
from opensrcer.crucible.ecosystems.protocol import Case, Selection
from opensrcer.crucible.site import Unverified

_MOST_RERUNS, _CHEAP_S = 4, 3.0
_MOST_NAMED = 200


class Record:
    def __init__(self, bench: Bench, patch: Patch) -> None:
        self.bench = bench
        self.patch = patch
        self.cases: dict[str, dict[str, Case]] = defaultdict(dict)
        """By tree: each test's latest result, or its latest failure if it has had one."""
        self._outcomes: dict[tuple[str, str], set[str]] = defaultdict(set)
        self._files: dict[str, str] = {}
        # Files that have run to their end, and how long they took in all: a bound on any later run of them.
        self._timed_files: set[str] = set()
        self._timed_s = 0.0

    def outcomes(self, tree: str, name: str) -> set[str]:
        """Every outcome that a test has had. `absent` is that of one that was asked for and not reported."""
        return self._outcomes[tree, name]

    def any_passed(self) -> bool:
        return any("passed" in outcomes for outcomes in self._outcomes.values())

    def run(self, tree: str, only: Selection) -> Run:
        timed = only.files and self._timed_files.issuperset(only.files)
        run = self.bench.run(tree, only, self._timed_s if timed else math.inf)
        if only.files and not timed and not only.ids and run.complete and not (only.bail and run.failures):
            self._timed_files.update(only.files)
            self._timed_s += run.result.seconds
        return self.add(tree, run)

    def add(self, tree: str, run: Run) -> Run:
        for name, case in run.cases.items():
            self._outcomes[tree, name].add(case.outcome)
            self._files[name] = case.file
            if case.message or name not in self.cases[tree]:
                self.cases[tree][name] = case
        return run

    def absent(self, tree: str, names: Iterable[str]) -> None:
        for name in names:
            self._outcomes[tree, name].add("absent")

    def rerun(self, tree: str, names: list[str]) -> set[str]:
        """Run these tests, and give those that passed."""
        if not names:
            return set()
        files = {self._files[name] for name in names}
        present = tuple(sorted(files - (set(self.patch.paths) - self.bench.files(tree).entries.keys())))
        if not present:
            self.absent(tree, names)
            return set()
        whole = "" in files or len(present) > _MOST_NAMED
        run = self.run(tree, Selection() if whole else Selection(present, tuple(names) * (len(names) <= _MOST_NAMED)))
        if not run.cases and run.result.timed_out:
            raise Unverified("Time ran out, or a test hung, while a changed result was rerun.", run.result.output)
        if not run.result.timed_out:
            self.absent(tree, set(names) - run.cases.keys())
        return set(run.having("passed"))


def rounds(least: int = 1) -> Iterator[int]:
    """Count reruns: `least`, and further for as long as that is cheap."""
    start = time.monotonic()
    for number in range(_MOST_RERUNS):
        if number >= least and time.monotonic() - start > _CHEAP_S:
            return
        yield number
