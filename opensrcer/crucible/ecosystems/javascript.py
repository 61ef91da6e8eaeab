"""JavaScript and TypeScript: the test runners that a package's scripts lead to."""

import json
import os
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opensrcer.crucible.ecosystems import js_managers, js_runners, npm_scripts, runs
from opensrcer.crucible.ecosystems.assertions import assertions
from opensrcer.crucible.ecosystems.js_managers import Manager
from opensrcer.crucible.ecosystems.npm_scripts import Step
from opensrcer.crucible.ecosystems.protocol import Admitted, Case, Ecosystem, Places, Plan, Report, Selection, Shell
from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

_EXTENSIONS = ("[jt]s", "[cm][jt]s", "[jt]sx")
_TEST_STEMS = ("*[._-]test", "*[._-]spec", "test", "tests", "test-*", "test/*", "tests/*", "__tests__/*", "spec/*")
_LINTERS = re.compile(
    r"lint|prettier|format|type-?check|:types?\b|\b(xo|standard|biome|tsd|tstyche|knip|attw)\b|--noEmit"
)
_HOW = {"scripts", "config", "workspaces", "packageManager", "jest", "mocha", "vitest", "nyc", "c8", "babel"}
_WISHES = re.compile(r"(?i)\w*dependencies|overrides|resolutions|pnpm")
_HOOKS = {"preinstall", "install", "postinstall", "prepare"}


class JavaScript(Ecosystem):
    name = "JavaScript"
    runners = r"\b(npm|npx|pnpm|yarn|node|jest|vitest|mocha)\b"
    sources = " ".join(f"*.{extension}" for extension in (*_EXTENSIONS, "vue", "svelte"))
    inputs = f"package.json {' '.join(js_managers.LOCKS)} pnpm-workspace.yaml .npmrc .yarnrc* .pnpmfile.cjs patches/"
    tests = " ".join(f"{stem}.{extension}" for stem in _TEST_STEMS for extension in _EXTENSIONS)
    fixtures = "test/ tests/ __tests__/ __mocks__/ __snapshots__/ __fixtures__/ *.snap"
    config = (
        f"{inputs} .yarn/ jest.config.* jest[.-]setup.* vite.config.* vitest[.-]* setupTests.* .mocharc* mocha.opts"
        " test/setup.* tests/setup.* .babelrc* babel.config.* .swcrc tsconfig*.json .nycrc* .c8rc*"
    )
    litter = "node_modules/ coverage/ .nyc_output/ dist/ *.tsbuildinfo"
    assertion = r"(\w+\.)?(assert|expect|should)\w*\b|t\.(?!test\b|mock\b)\w+\(|[^\n{>]*\.should\b"
    skip = (
        r"\b(it|test|describe|suite|context|this|t)(\.\w+)?\.(skip|only|todo|fail)"
        r"|\b[xf](it|test|describe)\(|\b(skip|only|todo)\s*:"
    )
    tampering = (
        r"\bprocess\.((really)?[eE]xit\((?![1-9]\d?\))|exitCode\s*=\s*0)|\b(JEST_WORKER_ID|VITEST|NODE_TEST_CONTEXT)"
        r"""|NODE_ENV\s*[!=]=+\s*["']test|\b(Runner|Runnable|Assertion)\.prototype\b|\bexpect\.extend\(|\bmochaHooks\b"""
        r"|\b(global|globalThis|assert)\.(expect|it|test|ok|\w*[eE]qual)\s*=[^=]"
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        """A workspace is tested whole, since a change to one of its packages can break another."""
        if f"{root}package.json" not in files:
            return None
        root = js_managers.workspace(files, root)
        manager, members = js_managers.manager(files, root), npm_scripts.members(files, root)
        command = next((each for each in _candidates(files, root, manager) if _steps(files, root, each)), None)
        if not command:
            return None
        why = f"{root}package.json"
        if build := _build(files, root, manager, members):
            command, why = f"{build} && {command}", f"{why}; built first, since tests use what the build makes"
        hooked = any(npm_scripts.scripts(files, folder).keys() & _HOOKS for folder in (root, *members))
        return Plan(root, "node --version && npm --version", manager.setup, command, why, runs_code=hooked)

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        path = [f"{places.tree}/{plan.root}node_modules/.bin", f"{places.env}/npm/bin"]
        return Shell(js_managers.variables(places, installing), path, [js_runners.REPORTERS])

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        steps = _steps(files, plan.root, plan.command)
        chosen = only.files if all(_holds_tests(files.text(path)) for path in only.files) else ()
        lines = []
        for number, step in enumerate(steps):
            command, report = " ".join(step.words), f"{places.out}/{number}"
            if runner := js_runners.find(step.words):
                mine = [os.path.relpath(path, step.folder or ".") for path in chosen if path.startswith(step.folder)]
                if chosen and not mine:
                    continue
                command = js_runners.command(runner, mine, places, f"{report}.json")
            start = f'cd {shlex.quote(f"{places.tree}/{step.folder}")} && PATH="$PWD/node_modules/.bin:$PATH"'
            lines.append(f"({start} && {command}); code=$?; echo $code > {shlex.quote(report)}.code")
            lines.append('[ "$code" = 0 ] || status=1')
        return "\n".join([*lines, 'exit "${status:-0}"']) if steps else plan.command

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        steps = _steps(files, plan.root, plan.command)
        cases: list[tuple[str, Case]] = []
        whole = bool(steps)
        for number, step in enumerate(steps):
            code = "".join(runs.reports(out, f"{number}.code")).strip()
            if reports := runs.reports(out, f"{number}.json"):
                try:
                    cases += js_runners.cases(reports[0], places.tree)
                except (ValueError, KeyError, TypeError):
                    whole = False
            elif code not in ("", "0"):
                cases.append((f"{step.folder}({' '.join(step.words)})", runs.unloaded(result.output)))
            elif code and js_runners.find(step.words):
                whole = False
        return runs.collect(cases, result, whole)

    def admit(self, path: str, old: str, new: str) -> Admitted:
        if matches(path, " ".join(js_managers.LOCKS)):
            return Admitted(new, "changes the locked dependencies")
        before, after = npm_scripts.manifest(old), npm_scripts.manifest(new)
        if not matches(path, "package.json"):
            return super().admit(path, old, new)
        if changed := sorted(key for key in _HOW if before.get(key) != after.get(key)):
            kept = _without(after, _HOW) | _without(before, before.keys() - _HOW)
            return Admitted(json.dumps(kept, indent=2), f"changes how tests are run ({', '.join(changed)})")
        return Admitted(new)

    def dependencies(self, path: str, text: str) -> set[str]:
        document = npm_scripts.manifest(text) if matches(path, "package.json") else {}
        tables = (table for key, table in document.items() if _WISHES.fullmatch(key) and isinstance(table, dict))
        return {f"{name}@{wish}" for table in tables for name, wish in table.items()}

    def checks(self, path: str, text: str) -> list[str]:
        return assertions(path, text, self.assertion)


def _candidates(files: Files, root: str, manager: Manager) -> Iterator[str]:
    """`test`, then the test scripts that CI runs, then a workspace's, then any other, then a runner itself."""
    names = [name for name in npm_scripts.scripts(files, root) if re.fullmatch(r"(test|unit|spec)[\w:.-]*", name)]
    yield f"{manager.name} test"
    in_ci = [name for line in files.ci for name in names if name in line.split()]
    yield from (f"{manager.name} run {name}" for name in in_ci)
    yield manager.everywhere.format("test")
    yield from (f"{manager.name} run {name}" for name in sorted(names, key=lambda name: "unit" not in name))
    installed = npm_scripts.needs(npm_scripts.package(files, root)) if files.find(JavaScript.tests, root) else ()
    yield from (f"npx {runner}" for runner in ("vitest", "jest", "mocha") if runner in installed)


def _steps(files: Files, root: str, command: str) -> list[Step]:
    """The test runners of a command, and what prepares for them. Linters, and what comes after, are left out."""
    steps = list(npm_scripts.steps(files, root, command))
    runners = [number for number, step in enumerate(steps, 1) if js_runners.find(step.words)]
    steps = steps[: max(runners, default=0)]
    return [s for n, s in enumerate(steps, 1) if n in runners or not _LINTERS.search(" ".join([s.script, *s.words]))]


def _build(files: Files, root: str, manager: Manager, members: list[str]) -> str:
    """The build, if tests would otherwise import nothing, or what the install built from the base's code."""
    packages = [npm_scripts.package(files, folder) for folder in members]
    used = {name for package in packages for name in npm_scripts.needs(package)}
    if any(_is_built(files, f) and package.get("name") in used for f, package in zip(members, packages, strict=True)):
        return manager.everywhere.format("build")
    name = re.escape(str(npm_scripts.package(files, root).get("name")))
    imports = re.compile(rf"""(?:require\(|from )["'](?:{name}|\.\.?/?|(?:\.\.?/)+(dist|build|lib)(?:/[^"']*)?)["']""")
    found = (match for path in files.find(JavaScript.tests, root)[:8] for match in imports.finditer(files.text(path)))
    tracked = {path.removeprefix(root).partition("/")[0] for path in files.entries if path.startswith(root)}
    if _is_built(files, root) and any(match[1] not in tracked for match in found):
        return f"{manager.name} run build"
    return ""


def _is_built(files: Files, folder: str) -> bool:
    package = npm_scripts.package(files, folder)
    entries = re.findall(r'"([^"]+\.[cm]?[jt]s)"', json.dumps([package.get("main"), package.get("exports")]))
    made = any(os.path.normpath(folder + entry) not in files for entry in entries)
    return made and "build" in npm_scripts.scripts(files, folder)


def _holds_tests(text: str) -> bool:
    """A helper lies among the tests too, and any of them may rest on it."""
    declares = re.search(r"\b(it|test|describe|suite)[.(]", text)
    return bool(declares) and not re.search(r"(?m)^(export |(module\.)?exports\b)", text)


def _without(document: dict[str, Any], keys: set[str]) -> dict[str, Any]:
    return {key: value for key, value in document.items() if key not in keys}


ECOSYSTEM = JavaScript()
