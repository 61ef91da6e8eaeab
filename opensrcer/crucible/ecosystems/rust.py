"""Rust: Cargo's packages and workspaces."""

import fnmatch
import posixpath
import re
import shlex
import tomllib
from collections.abc import Iterator
from pathlib import Path
from typing import Any

from opensrcer.crucible.ecosystems import libtest, runs, rust_items
from opensrcer.crucible.ecosystems.assertions import assertions
from opensrcer.crucible.ecosystems.protocol import Admitted, Ecosystem, Places, Plan, Report, Selection, Shell
from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

_FEATURES = re.compile(r"""--all-features|--features[= ](\w[\w,/-]*(?!\S)|"[\w ,/-]+"|'[\w ,/-]+')""")
_UNSTABLE = re.compile("nightly|unstable|rustc-dep-of-std|bench")
_REGISTRATION = {"name", "path", "required-features"}


class Rust(Ecosystem):
    name = "Rust"
    runners = r"\bcargo\b"
    sources = "*.rs"
    inputs = "Cargo.toml Cargo.lock"
    tests = "tests/*.rs tests.rs test.rs *_tests.rs *_test.rs"
    fixtures = "tests/ testdata/ *.snap"
    config = f"{inputs} .cargo/config .cargo/config.toml rust-toolchain rust-toolchain.toml"
    litter = "target/ *.rs.bk *.snap.new *.profraw"
    assertion = r"(\w+::)*\w*assert\w*!?\s*[(\[{]|(panic|unreachable)!"
    skip = r"#\[(cfg_attr\(.*)?(ignore|should_panic)\b|#!?\[cfg\((any\(\)|false|FALSE)\)|```.*\b(ignore|no_run)"
    tampering = (
        r"\bcfg!\(.*\btest\b|\bnot\(\s*test\b|\b_?exit\(0\)|\btest_runner\b|test result: ok|rustc-cfg=test\b"
        r"|(macro_rules!|\bas)\s*(assert(_eq|_ne)?|panic)\b"
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        if f"{root}Cargo.toml" not in files:
            return None
        top = next((folder for folder in runs.folders_above(root) if _holds(files, folder, root)), root)
        manifest, features = _toml(files.text(f"{top}Cargo.toml")), _features(files, top)
        command = f"cargo test{' --workspace' * ('workspace' in manifest)}{features}"
        why = f"{top}Cargo.toml{', with the features of the CI workflow' * bool(features)}"
        # Dependencies are compiled once, here. The package itself may well not compile before the fix.
        setup = f"cargo fetch && ({command} --no-run || true)"
        return Plan(top, "cargo --version && rustc --version", setup, command, why, runs_code=True)

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        env = {"CARGO_HOME": f"{places.env}/cargo", "CARGO_TERM_COLOR": "never", "RUSTUP_AUTO_INSTALL": "0"}
        env |= {"CARGO_INCREMENTAL": "0", "CARGO_PROFILE_DEV_DEBUG": "0"}
        return Shell(env if installing else env | {"CARGO_NET_OFFLINE": "true"}, [f"{places.env}/cargo/bin"])

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        body = f"""\
[[ $1 = +* ]] && export RUSTUP_TOOLCHAIN=${{1#+}} && shift
[ "$1" = test ] || exec cargo "$@"
options=()
for option in "${{@:2}}"; do [[ $option =~ ^(-q|--quiet|-v+|--verbose|--no-fail-fast)$ ]] || options+=("$option"); done
cargo test --no-fail-fast --message-format=json-render-diagnostics "${{options[@]}}" 2>&1 |
  tee {shlex.quote(places.out)}/$$.log | sed -u '/^{{"reason"/d'"""
        # One target that doesn't compile stops a whole `cargo test`, so each gets a command of its own.
        targets = {target for path in only.files for target in _targets(files, path, only.ids)}
        if plan.given or not targets or "" in targets:
            return runs.wrapped("cargo", body, plan.command)
        return runs.wrapped("cargo", body, "\n".join(f"{plan.command} {target}" for target in sorted(targets)))

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        logs = runs.reports(out, "*.log")
        cases = [pair for log in logs for pair in libtest.cases(log, places.tree, plan.root)]
        builds = {name: case for name, case in cases if name == runs.BUILD}
        return runs.collect([*builds.items(), *(pair for pair in cases if pair[0] not in builds)], result, bool(logs))

    def admit(self, path: str, old: str, new: str) -> Admitted:
        if matches(path, "Cargo.lock") or (matches(path, "Cargo.toml") and _how(old) == _how(new)):
            return Admitted(new)
        return super().admit(path, old, new)

    def dependencies(self, path: str, text: str) -> set[str]:
        document = _toml(text)
        if matches(path, "Cargo.lock"):
            locked = (entry for entry in _tables(document, "package") if "source" in entry)
            return {f"{entry.get('name')} {entry.get('version')} ({entry['source']})" for entry in locked}
        scopes = (document, *_tables(document, "workspace"), *_tables(document, "target", "*"))
        tables = [table for scope in scopes for table in _tables(scope, "*dependencies")]
        tables += [*_tables(document, "patch", "*"), *_tables(document, "replace")]
        return {f"{name} {wish}" for table in tables for name, wish in table.items()}

    def graft(self, path: str, code: str, tests: str) -> str | None:
        return rust_items.graft(code, tests)

    def checks(self, path: str, text: str) -> list[str]:
        return assertions(path, text if self.is_test(path) else rust_items.tests_of(text), self.assertion)

    def nearby(self, files: Files, path: str) -> list[str]:
        return [*super().nearby(files, path), *([path] if "#[test]" in files.text(path) else [])]


def _toml(text: str) -> dict[str, Any]:
    """Cargo itself will say what is wrong with a broken manifest."""
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def _tables(value: object, *globs: str) -> list[dict[str, Any]]:
    """The tables at a path of keys, whatever shape a patch has given the manifest."""
    if isinstance(value, list):
        return [table for entry in value for table in _tables(entry, *globs)]
    if not isinstance(value, dict):
        return []
    return _tables([value[key] for key in fnmatch.filter(value, globs[0])], *globs[1:]) if globs else [value]


def _holds(files: Files, top: str, package: str) -> bool:
    workspace = _toml(files.text(f"{top}Cargo.toml")).get("workspace")
    members = (runs.folder_at(top, member) for member in (".", *(workspace or {}).get("members", [])))
    if workspace is None or package.startswith(tuple(runs.folder_at(top, out) for out in workspace.get("exclude", []))):
        return False
    used = f'"{package.removeprefix(top)[:-1]}"' in files.text(f"{top}Cargo.toml")
    return used or any(fnmatch.fnmatchcase(package, member) for member in members)


def _features(files: Files, top: str) -> str:
    """The widest features that CI tests with, of those that stable Rust can build."""
    lines = (line for line in files.ci if re.search(r"\bcargo test\b", line) and not re.search(r" -p|--no-def", line))
    asked = {found[0] for line in lines if (found := _FEATURES.search(line)) and not _UNSTABLE.search(found[0])}
    manifests = (_toml(files.text(path)) for path in files.find("Cargo.toml", top))
    if asked and any(_UNSTABLE.search(name) for table in _tables(list(manifests), "features") for name in table):
        asked.discard("--all-features")
    return f" {max(sorted(asked), key=lambda flag: (flag == '--all-features', len(flag)))}" if asked else ""


def _targets(files: Files, path: str, ids: tuple[str, ...]) -> Iterator[str]:
    """The arguments of the commands that run a file's tests, or an empty string if that takes the whole suite."""
    package = runs.nearest(files, path, "Cargo.toml") or ""
    inside = path.removeprefix(package)
    names = [name.partition("::")[2] for name in ids if name.partition("::")[0] == path]
    units = [name for name in names if not name.endswith(libtest.DOCTEST)]
    module = re.fullmatch(r"src/(?!bin/|lib\.rs|main\.rs)(.+?)(/mod)?\.rs", inside)
    filters = units if ids or not module else [module[1].replace("/", "::")]
    chosen = f" -- {shlex.join(filters)}" if filters and all(filters) else ""
    if found := re.fullmatch(r"tests/([^/]+?)(/main)?\.rs", inside):
        plain = not re.search(r"\[\[test\]\]|autotests", files.text(f"{package}Cargo.toml"))
        yield f"--test {shlex.quote(found[1])}{chosen}" if plain else ""
    elif inside.startswith("src/") and f"{package}src/lib.rs" in files:
        if units or not ids:
            yield f"--lib --bins{chosen}"
        if len(units) < len(names) or (not ids and "```" in files.text(path)):
            yield f"--doc -- {shlex.quote(posixpath.basename(path))}"
    else:
        yield ""


def _how(text: str) -> list[object]:
    """What in a manifest decides which tests are built, and how."""
    manifest = _toml(text)
    targets = (target for kind in ("lib", "test", "bin") for target in _tables(manifest, kind))
    settings = (setting for table in _tables(manifest, "package") for setting in sorted(table.items()))
    return [
        manifest.get("profile"),
        [target for target in targets if target.keys() - _REGISTRATION],
        [(key, value) for key, value in settings if key.startswith("auto") or key == "build"],
    ]


ECOSYSTEM = Rust()
