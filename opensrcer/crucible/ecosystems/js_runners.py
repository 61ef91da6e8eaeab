"""Jest, Vitest, Mocha and node:test: how each is told what to run, and how its report is read."""

import fnmatch
import json
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import NamedTuple

from opensrcer.crucible.ecosystems import runs
from opensrcer.crucible.ecosystems.protocol import Case, Outcome, Places

REPORTERS = Path(__file__).with_name("reporters")

_PROGRAM = re.compile(r"(?:.*/)?(?:_|ts-)?(jest|vitest|mocha)(?:\.[cm]?js)?")
_TEST_SCRIPT = re.compile(r"(\./)?((tests?|spec)/.*|tests?(\.\w+)?|.*[.-](test|spec)\.\w+)")
_REPORTING = re.compile(r"(-R|--reporters?|--outputFile\S*|--test-reporter(-destination)?)")
_UNWANTED = re.compile(
    rf"{_REPORTING.pattern}=.*|--(coverage|watch|watchAll|bail|json|run|ui|test|passWithNoTests|ci|update\w*)(=.*)?|-u"
)
_LENIENT = "--passWithNoTests"
_NODE_TESTS = ["test/*js", "*/test/*js", "*[._-]test.*js", "*test.js"]
_OUTCOMES: dict[str, Outcome] = {"passed": "passed", "failed": "failed", "unloaded": "unloaded"}
_NO_MODULE = re.compile(
    r"Cannot find (module|package)|MODULE_NOT_FOUND|does not provide an export|Failed to (load url|resolve import)"
)
_NO_EXPORT = re.compile(r"(?s)[\w$]\)? is not a (?:function|constructor).*?\n\s+at ([^\n]*)")


class Runner(NamedTuple):
    name: str
    program: list[str]
    """With whatever wraps it, such as `c8` or `cross-env`."""
    arguments: list[str]


def find(words: list[str]) -> Runner | None:
    for end, word in enumerate(words, 1):
        rest = words[end:]
        if found := _PROGRAM.fullmatch(word):
            return Runner(found[1], words[:end], rest)
        if word in ("react-scripts", "craco") and rest[:1] == ["test"]:
            return Runner("jest", words[: end + 1], rest[1:])
        plain = word in ("node", "tsx") and rest and not any(map(_PROGRAM.fullmatch, rest))
        if plain and ("--test" in rest or _TEST_SCRIPT.fullmatch(rest[-1])):
            return Runner("node", words[:end], rest)
    return None


def command(runner: Runner, chosen: list[str], places: Places, report: str) -> str:
    """`chosen` are files, from the runner's folder. If there are none, it runs its whole suite."""
    options, patterns = _split(runner.arguments)
    suite = patterns or (_NODE_TESTS if runner.name == "node" else [""])
    within = [path for path in chosen if any(_fits(path, pattern) for pattern in suite)]
    # Mocha adds files to those of its configuration, so there the reporter does the choosing.
    if within and runner.name != "mocha":
        patterns = [shlex.quote(re.escape(path) if runner.name == "jest" else path) for path in within]
    report = shlex.quote(report)
    if runner.name == "jest":
        cache = shlex.quote(f"--cacheDirectory={places.scratch}/jest")
        words = [*patterns, *options, _LENIENT, f"--json --outputFile={report} --ci --bail=0 --coverage=false {cache}"]
    elif runner.name == "vitest":
        words = ["run", *patterns, *options, _LENIENT, f"--reporter=default --reporter=json --outputFile={report}"]
    elif runner.name == "mocha":
        settings = shlex.quote(json.dumps(chosen))
        reporter = shlex.quote(str(REPORTERS / "mocha.cjs"))
        return " ".join([f"REPORT={report} CHOSEN={settings}", *runner.program, *options, *patterns, "-R", reporter])
    else:
        reporter = shlex.quote(str(REPORTERS / "node.mjs"))
        ours = f"--test-reporter={reporter} --test-reporter-destination={report}"
        words = ["--test --test-reporter=spec --test-reporter-destination=stdout", ours, *options, *patterns]
    return " ".join([*runner.program, *words])


def cases(text: str, tree: str) -> Iterator[tuple[str, Case]]:
    """Read Jest's report, whose form Vitest and our own reporters follow. Raises ValueError if it is not whole."""
    for suite in json.loads(text)["testResults"]:
        file, tests = runs.in_tree(suite["name"], tree), suite["assertionResults"]
        for test in tests:
            message = re.sub(r"\x1b\[[\d;]*m", "", "\n".join(test.get("failureMessages") or []))
            outcome = "unloaded" if _lacks_import(message, file) else _OUTCOMES.get(test["status"], "skipped")
            title = " > ".join(filter(None, [*test["ancestorTitles"], test["title"]])).replace(tree, "")
            yield f"{file}::{title}" if title else file, Case(outcome, file, message[:1500])
        if suite.get("status") == "failed" and all(test["status"] != "failed" for test in tests):
            yield file, runs.unloaded(suite.get("message", "")[:1500], file)


def _split(arguments: list[str]) -> tuple[list[str], list[str]]:
    """The options that we keep, and the patterns of test files. A word after a bare option may be its value."""
    options: list[str] = []
    patterns: list[str] = []
    for before, word in zip(["", *arguments], arguments, strict=False):
        value = _REPORTING.fullmatch(before) or (_UNWANTED.fullmatch(before) and re.fullmatch(r"\d|true|false", word))
        if value or _REPORTING.fullmatch(word) or _UNWANTED.fullmatch(word) or word in ("run", "watch"):
            continue
        bare = before.startswith("-") and "=" not in before and not _UNWANTED.fullmatch(before)
        (options if bare or re.match(r"-|\d?>", word) or before.endswith(">") else patterns).append(word)
    return options, patterns


def _fits(path: str, pattern: str) -> bool:
    pattern = pattern.strip("'\"").removeprefix("./")
    return path.startswith(pattern) or fnmatch.fnmatchcase(path, pattern.replace("**/", "*"))


def _lacks_import(message: str, file: str) -> bool:
    """A name that a module doesn't export is `undefined`, which shows only when the test itself calls it."""
    called = _NO_EXPORT.search(message)
    return bool(_NO_MODULE.search(message) or (called and f"{file.rpartition('/')[2]}:" in called[1]))
