"""Selects and reports the tests of unittest's runner, whatever command started it."""

from __future__ import annotations

import sys
import traceback
from collections.abc import Iterator
from typing import Any

from opensrcer_report import Reporter  # type: ignore[import-not-found]

_OUTCOMES = {
    "startTest": "started",
    "addSuccess": "passed",
    "addSkip": "skipped",
    "addExpectedFailure": "skipped",
    "addUnexpectedSuccess": "failed",
    "addFailure": "failed",
    "addError": "failed",
    "addSubTest": "failed",
}


def watch(runner_class: Any) -> None:
    run = runner_class.run

    def reporting_run(runner: Any, suite: Any) -> Any:
        if not Reporter.is_wanted():
            return run(runner, suite)
        reporter, make_result = Reporter(), runner._makeResult
        runner._makeResult = lambda: _listen(make_result(), reporter)
        runner.failfast = reporter.bail
        if reporter.files:
            chosen = [test for test in _flatten(suite) if _is_chosen(test, reporter)]
            suite = sys.modules["unittest"].TestSuite(chosen)
        result = run(runner, suite)
        if not result.shouldStop:
            reporter.end()
        return result

    runner_class.run = reporting_run


def _flatten(suite: Any) -> Iterator[Any]:
    if hasattr(suite, "id"):
        yield suite
    else:
        for member in suite:
            yield from _flatten(member)


def _is_stand_in(test: Any) -> bool:
    """Whether unittest made this up, for a module that failed to import or a class whose set-up failed."""
    return type(test).__name__ in ("_FailedTest", "_ErrorHolder")


def _is_chosen(test: Any, reporter: Reporter) -> bool:
    return _is_stand_in(test) or bool(reporter.selects(*_identify(test, reporter)))


def _identify(test: Any, reporter: Reporter) -> tuple[str, str]:
    test = getattr(test, "test_case", test)
    module = type(test).__module__
    path = None if module.startswith(("unittest", "doctest")) else getattr(sys.modules.get(module), "__file__", None)
    return test.id().replace("unittest.loader._FailedTest.", ""), reporter.relative(path) if path else ""


def _listen(result: Any, reporter: Reporter) -> Any:
    def listen_to(method: str) -> None:
        original = getattr(result, method)

        def listener(test: Any, *details: Any) -> Any:
            outcome, message = _OUTCOMES[method], ""
            if outcome == "failed" and details:
                if details[-1] is None:
                    return original(test, *details)
                outcome = "unloaded" if _is_stand_in(test) else reporter.outcome(details[-1][1])
                message = "".join(traceback.format_exception(*details[-1]))
            reporter.case(*_identify(test, reporter), outcome, message)
            return original(test, *details)

        setattr(result, method, listener)

    for method in _OUTCOMES:
        listen_to(method)
    return result
