"""A pytest plugin that selects and reports tests, whatever command started pytest."""

from __future__ import annotations

import hashlib
import os
import re
from collections.abc import Generator
from typing import Any

import pytest
from _pytest._io.saferepr import saferepr
from opensrcer_report import Reporter  # type: ignore[import-not-found]


@pytest.hookimpl(hookwrapper=True)
def pytest_load_initial_conftests(early_config: Any) -> Generator[None, Any, None]:
    others = [name for name in os.environ.pop("PYTEST_PLUGINS", "").split(",") if name not in ("", __name__)]
    if others:
        os.environ["PYTEST_PLUGINS"] = ",".join(others)
    if not Reporter.is_wanted():
        yield
        return
    reporter = Reporter()
    early_config.pluginmanager.register(Plugin(reporter))
    result = yield
    if result.excinfo and hasattr(result.excinfo[1], "path"):
        reporter.case("conftest.py", "", "unloaded", str(result.excinfo[1]))
        reporter.end()


class Plugin:
    def __init__(self, reporter: Reporter) -> None:
        self.reporter = reporter
        self.finished = False

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_cmdline_main(self, config: Any) -> Generator[None, Any, None]:
        """Every test runs, and in this process."""
        option = config.option
        option.maxfail, option.continue_on_collection_errors = int(self.reporter.bail), True
        option.numprocesses, option.dist, option.tx = 0, "no", []
        option.lf = option.stepwise = False
        yield

    @pytest.hookimpl(trylast=True)
    def pytest_collection_modifyitems(self, items: list[Any]) -> None:
        items[:] = [item for item in items if self.reporter.selects(*self._identify(item))]

    @pytest.hookimpl(hookwrapper=True)
    def pytest_pycollect_makemodule(self) -> Generator[None, Any, None]:
        """A module outside the selection is not even imported."""
        result = yield
        module = result.get_result()
        files = self.reporter.files
        if files and type(module).__name__ == "Module" and self._identify(module)[1] not in files:
            module.collect = list

    @pytest.hookimpl(hookwrapper=True)
    def pytest_make_collect_report(self, collector: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed:
            name, file = self._identify(collector)
            self.reporter.case(name, file if file.endswith(".py") else "", "unloaded", str(report.longrepr))

    @pytest.hookimpl(tryfirst=True)
    def pytest_runtest_protocol(self, item: Any) -> None:
        name, file = self._identify(item)
        self.reporter.case(name, file, "started", content=_content(name, item))

    @pytest.hookimpl(hookwrapper=True, tryfirst=True)
    def pytest_runtest_makereport(self, item: Any, call: Any) -> Generator[None, Any, None]:
        report = (yield).get_result()
        if report.failed:
            outcome = self.reporter.outcome(call.excinfo and call.excinfo.value)
            self.reporter.case(*self._identify(item), outcome, str(report.longrepr))
        elif report.skipped or report.when == "call":
            self.reporter.case(*self._identify(item), report.outcome)

    @pytest.hookimpl(hookwrapper=True)
    def pytest_runtestloop(self) -> Generator[None, Any, None]:
        self.finished = not (yield).excinfo

    def pytest_sessionfinish(self) -> None:
        if self.finished:
            self.reporter.end()

    def _identify(self, node: Any) -> tuple[str, str]:
        file = self.reporter.relative(getattr(node, "path", None) or node.fspath)
        _, colons, name = node.nodeid.partition("::")
        return file + colons + name, file


def _content(name: str, item: Any) -> str:
    """A digest of a parametrized test's function and arguments."""
    if not hasattr(item, "callspec"):
        return ""
    arguments = re.sub(r" at 0x[0-9a-f]+", "", saferepr(_Arguments(item.callspec.params), 100_000))
    return hashlib.sha256(ascii((name.partition("[")[0], arguments)).encode()).hexdigest()[:16]


class _Arguments(dict):  # type: ignore[type-arg]
    """pytest abridges the contents of a plain dict."""
