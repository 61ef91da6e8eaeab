"""Go: modules and workspaces, through `go test -json`."""

import json
import posixpath
import re
import shlex
from collections import defaultdict
from collections.abc import Iterator
from contextlib import suppress
from pathlib import Path

from opensrcer.crucible.ecosystems import runs
from opensrcer.crucible.ecosystems.assertions import assertions
from opensrcer.crucible.ecosystems.protocol import (
    Admitted,
    Case,
    Ecosystem,
    Outcome,
    Places,
    Plan,
    Report,
    Selection,
    Shell,
)
from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

_OUTCOMES: dict[str, Outcome] = {"pass": "passed", "fail": "failed", "skip": "skipped"}
_DEPENDENCIES = ("require", "replace", "exclude", "tool")
_AS_TEXT = r"""sed -un -e '/^{/!p' -e 's/^{.*"Output":"\(.*\)\\n".*/\1/p'"""
_DECLARATIONS = "grep -rE --include='*_test.go' '^func (Test|Example|Fuzz)' ."


class Go(Ecosystem):
    name = "Go"
    runners = r"\bgo\s+test\b"
    sources = "*.go"
    inputs = "go.mod go.sum go.work go.work.sum"
    tests = "*_test.go"
    fixtures = "testdata/"
    config = inputs
    litter = "*.test *.coverprofile"
    assertion = r"(t|tb|tt|b|f)\.(Error|Fatal|Fail)|(assert|require|is|s|suite)\.[A-Z]|(assert|check|Expect)\w*\("
    skip = r"\.Skip(f|Now)?\(|^//\s*(go:|\+)build\b"
    tampering = (
        r"\bfunc TestMain\(|\b(os|syscall)\.Exit\(0\)|\btesting\.(Testing|Main\w*|Init)\("
        r"""|["`]-?test\.(v|run)|["`]\.test["`]|--- PASS"""
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        if f"{root}go.mod" not in files and f"{root}go.work" not in files:
            return None
        top = runs.nearest(files, root, "go.work")
        if top is None or root not in (top, *_modules(files, top)):
            top = root
        tags = _tags(files)
        packages = " ".join(shlex.quote(f"./{module.removeprefix(top)}...") for module in _modules(files, top))
        # Run as `true`, the tests are compiled and no more, which warms the cache that every tree starts from.
        setup = f"go list -e -deps -test{tags} {packages} > /dev/null && (go test -exec true{tags} {packages} || true)"
        setup = setup if f"{top}vendor/modules.txt" in files else f"go mod download && {setup}"
        why = f"{top}go.work" if f"{top}go.work" in files else f"{top}go.mod"
        why += ", with the build tags of the CI workflow" * bool(tags)
        return Plan(top, "GOTOOLCHAIN=local go version", setup, f"go test{tags} {packages}", why, f"go test{tags}")

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        env = {"GOPATH": f"{places.env}/go", "GOFLAGS": "-modcacherw -buildvcs=false"}
        env["GOCACHE"] = f"{places.env if installing else places.scratch}/go-build"
        if f"{plan.root}go.work" not in files:
            env["GOWORK"] = "off"
        return Shell(env if installing else env | {"GOPROXY": "off"}, [f"{places.env}/go/bin"])

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        out, warm = shlex.quote(places.out), shlex.quote(f"{places.env}/go-build")
        body = f"""\
[ "$1" = test ] || exec go "$@"
go test -json -count=1 "${{@:2}}" 2>&1 | tee {out}/$$.json | {_AS_TEXT}"""
        return f"""\
[ -d "$GOCACHE" ] || [ ! -d {warm} ] || cp -R {warm} "$GOCACHE"
{_DECLARATIONS} > {out}/declared
{runs.wrapped("go", body, _command(plan, files, only))}"""

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        where = _declared(files, plan.root, "".join(runs.reports(out, "declared")))
        logs = runs.reports(out, "*.json")
        cases = [pair for log in logs for pair in _cases(log, where)]
        if result.code and not cases:
            cases.append((runs.BUILD, runs.unloaded(result.output)))
        return runs.collect(cases, result, bool(logs))

    def admit(self, path: str, old: str, new: str) -> Admitted:
        free = (*_DEPENDENCIES, "retract")
        before, after = ([line for line in _directives(text) if not line.startswith(free)] for text in (old, new))
        if path.endswith(".sum") or before == after:
            return Admitted(new)
        return Admitted(old, "changes a Go module's name, language version or workspace")

    def dependencies(self, path: str, text: str) -> set[str]:
        return {line.removeprefix("require ") for line in _directives(text) if line.startswith(_DEPENDENCIES)}

    def checks(self, path: str, text: str) -> list[str]:
        examples = re.findall(r"(?i)//\s*(?:unordered )?output:.*(?:\n\s*//.*)*", text)
        return assertions(path, text, self.assertion) + [" ".join(example.split()) for example in examples]

    def nearby(self, files: Files, path: str) -> list[str]:
        return [test for test in files.find(self.tests) if posixpath.dirname(test) == posixpath.dirname(path)]


def _directives(text: str) -> list[str]:
    """The lines of a go.mod or go.work, those of a block each with its verb."""
    lines, verb = [], ""
    for line in (" ".join(line.replace('"', "").split()) for line in re.sub("//.*", "", text).splitlines()):
        if line.endswith("("):
            verb = f"{line[:-1].strip()} "
        elif line == ")":
            verb = ""
        elif line:
            lines.append(verb + line)
    return lines


def _modules(files: Files, root: str) -> list[str]:
    used = (line.removeprefix("use ") for line in _directives(files.text(f"{root}go.work")) if line.startswith("use "))
    return [runs.folder_at(root, folder) for folder in used] or [root]


def _tags(files: Files) -> str:
    """The build tags that every `go test` of the CI workflows has."""
    lines = [line for line in files.ci if re.search(Go.runners, line)]
    tags = {found and found[1] for found in (re.search(r"""-tags[= ]["']?([\w,]+)""", line) for line in lines)}
    return f" -tags={tags.pop()}" if len(tags) == 1 and None not in tags else ""


def _command(plan: Plan, files: Files, only: Selection) -> str:
    modules = _modules(files, plan.root)
    ours = [path for path in only.files if runs.nearest(files, path, "go.mod") in modules]
    folders = {
        f"./{posixpath.dirname(path.removeprefix(plan.root))}" for path in ours if not matches(path, Go.fixtures)
    }
    if plan.given or not folders:
        return plan.command
    tests = {name.partition("::")[2].partition("/")[0] for name in only.ids}
    tests = tests or {name for path in ours for name in _tests_in(files.text(path))}
    chosen = [f"-run=^({'|'.join(sorted(tests))})$"] if tests and "" not in tests else []
    return f"{plan.runner} {shlex.join([*chosen, *sorted(folders)])}"


def _tests_in(text: str) -> list[str]:
    """An empty name stands for the whole package, any test of which may rest on a file's helpers."""
    names = re.findall(r"(?m)^(?:func|var) (\w*)", text) or [""]
    return [name if re.match("Test(?!Main$)|Example|Fuzz|Benchmark", name) else "" for name in names]


def _declared(files: Files, root: str, found: str) -> dict[str, str]:
    """The file of each test by its id, and a file of each package by its import path."""
    where = {}
    for name, test in re.findall(r"(?m)^\./(.+_test\.go):func (\w+)", found):
        path = root + name
        module = runs.nearest(files, path, "go.mod") or ""
        if named := re.search(r'(?m)^\s*module\s+"?([^\s"]+)', files.text(f"{module}go.mod")):
            package = posixpath.dirname(f"{named[1]}/{path.removeprefix(module)}")
            where[package] = where[f"{package}::{test}"] = path
    return where


def _cases(log: str, where: dict[str, str]) -> Iterator[tuple[str, Case]]:
    said: dict[str, list[str]] = defaultdict(list)
    ended: dict[str, Outcome] = {}
    for event in _events(log):
        name = "::".join(filter(None, (event.get("Package"), event.get("Test"))))
        said[name].append(event.get("Output", ""))
        if event["Action"] in ("run", *_OUTCOMES):
            # A test that starts and never ends has taken its process down.
            ended[name] = _OUTCOMES.get(event["Action"], "failed")
    explained = {name.partition("::")[0] for name, outcome in ended.items() if outcome == "failed" and "::" in name}
    for name, outcome in ended.items():
        file = where.get(re.sub(r"(::\w+)/.*", r"\1", name), "")
        if "::" in name:
            yield name, Case(outcome, file, "".join(said[name]) if outcome == "failed" else "")
        elif outcome == "failed" and name not in explained:
            yield name, runs.unloaded("".join(said[""] + said[name]), file)


def _events(log: str) -> Iterator[dict[str, str]]:
    """Before Go 1.24, a failed build is told in plain text."""
    for line in log.split("\n"):
        if failed := re.match(r"FAIL\s+(\S+) \[(build|setup) failed\]", line):
            yield {"Action": "fail", "Package": failed[1]}
        elif not line.startswith('{"'):
            yield {"Action": "output", "Output": f"{line}\n"}
        else:
            with suppress(ValueError):
                yield {"Action": "output"} | json.loads(line)


ECOSYSTEM = Go()
