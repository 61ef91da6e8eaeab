"""Writes one line of JSON for each thing that a test does.

This folder runs inside the repository's own Python, which may be as old as 3.7, and imports nothing of ours.
"""

from __future__ import annotations

import json
import linecache
import os
import re
import sys
from types import ModuleType, TracebackType

_LACK = re.compile(r"^(partially initialized )?module .* has no attribute|does not have the attribute")
_ASKING = re.compile(r"assert(?! not|False)\w*[ (](?:hasattr\((\w+),|[\w.]*find_spec\()")
_MACHINERY = re.compile(r"^<|[/\\](importlib|unittest|_pytest|mock|pytest_mock)[/\\]|[/\\](pkgutil|pathlib\w*)\b")


class Reporter:
    """Takes the order out of the environment, so that a runner started by a test reports nothing."""

    def __init__(self) -> None:
        folder = os.environ.pop("OPENSRCER_REPORT")
        with open(os.path.join(folder, "order.json"), encoding="utf-8") as file:
            order = json.load(file)
        self.top = os.path.realpath(order["top"])
        self.files, self.ids, self.bail = set(order["files"]), set(order["ids"]), order["bail"]
        self._tests = re.compile(order["tests"])
        self._log = os.open(os.path.join(folder, "report.jsonl"), os.O_WRONLY | os.O_APPEND | os.O_CREAT)
        self._pid = os.getpid()
        self.write(event="begin")

    @staticmethod
    def is_wanted() -> bool:
        return "OPENSRCER_REPORT" in os.environ

    def write(self, **fields: object) -> None:
        if os.getpid() == self._pid:
            os.write(self._log, (json.dumps(fields) + "\n").encode())

    def case(self, name: str, file: str, outcome: str, message: str = "", content: str = "") -> None:
        self.write(event="case", name=name, file=file, outcome=outcome, message=message[-3000:], content=content)

    def end(self) -> None:
        paths = {
            name: str(getattr(module, "__dict__", {}).get("__file__")) for name, module in sys.modules.copy().items()
        }
        self.write(event="end", installed=[n for n, path in paths.items() if "." not in n and "-packages" in path])

    def relative(self, path: object) -> str:
        return os.path.relpath(os.path.realpath(str(path)), self.top)

    def selects(self, name: str, file: str) -> bool:
        return (not self.files or file in self.files) and (not self.ids or name in self.ids)

    def outcome(self, error: BaseException | None) -> str:
        """`unloaded` if the test itself asked for a name or a file that isn't there, even if it caught that."""
        for _ in range(20):
            if error is None:
                break
            if type(error).__name__ == "FixtureLookupError":
                return "unloaded"
            place = _last_place(error.__traceback__)
            in_test = not place or self._tests.search(self.relative(place.tb_frame.f_code.co_filename))
            if in_test and (self._is_lack(error) or (place and _asks_for_a_name(place))):
                return "unloaded"
            error = error.__cause__ or error.__context__
        return "failed"

    def _is_lack(self, error: BaseException) -> bool:
        if isinstance(error, AttributeError):
            return bool(_LACK.search(str(error)))
        if isinstance(error, FileNotFoundError):
            # No patch brings a file outside the tree, so that is one which the code should have written.
            return not self.relative(error.filename).startswith("../")
        return isinstance(error, (ImportError, NameError))


def _last_place(traceback: TracebackType | None) -> TracebackType | None:
    """The innermost frame that is not the runner's or the import system's."""
    last = None
    while traceback:
        code = traceback.tb_frame.f_code
        if not _MACHINERY.search(code.co_filename) and code.co_name != "__getattr__":
            last = traceback
        traceback = traceback.tb_next
    return last


def _asks_for_a_name(place: TracebackType) -> bool:
    """Whether the failing line only asserts that a module, or a name in one, exists."""
    frame = place.tb_frame
    found = _ASKING.search(linecache.getline(frame.f_code.co_filename, place.tb_lineno))
    return bool(found and (not found[1] or isinstance({**frame.f_globals, **frame.f_locals}.get(found[1]), ModuleType)))
