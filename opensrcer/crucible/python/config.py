"""Which changes to a Python project's configuration a patch may bring."""

import ast
import posixpath
import re
from typing import Any

from opensrcer.crucible.ecosystems.protocol import Admitted
from opensrcer.crucible.files import matches
from opensrcer.crucible.python.manifests import ini, strings, table, toml
from opensrcer.crucible.python.source import parse

REQUIREMENTS = "*requirements*.txt *requirements*.in requirements/*.txt constraints*.txt"
LOCKS = "uv.lock poetry.lock pdm.lock"
OTHER_LISTS = "Pipfile environment.y*ml"
SHADOWS = (
    "sitecustomize.py usercustomize.py *.pth *.dist-info/ *.egg-info/ opensrcer_*.py"
    " pytest.py unittest.py pluggy.py pytest/__*.py _pytest/__init__.py unittest/__*.py"
)
"""Files that Python would load in the runner's place, or before it."""

_RUNNING = "changes how tests are run"
_GUARDED = (
    ("tool", "pytest"),
    ("tool", "tox"),
    ("tool", "hatch", "envs"),
    ("tool", "hatch", "build", "hooks"),
    ("tool", "poetry", "plugins", "pytest11"),
    ("project", "entry-points", "pytest11"),
    ("build-system",),
)


def admit(path: str, old: str, new: str) -> Admitted:
    name = posixpath.basename(path)
    if name == "conftest.py":
        return _admit_conftest(old, new)
    if name == "pyproject.toml":
        return _admit_pyproject(old, new)
    if name == "setup.py":
        return Admitted(new, "changes setup.py, which runs at install")
    if name == "setup.cfg":
        harmless = _runner_sections(ini(old)) == _runner_sections(ini(new))
    elif name in ("pytest.ini", "tox.ini"):
        harmless = bool(old) and _unmarked(ini(old)) == _unmarked(ini(new))
    else:
        harmless = matches(path, f"{REQUIREMENTS} {LOCKS} {OTHER_LISTS}")
    return Admitted(new) if harmless else Admitted(old, _RUNNING)


def dependencies(path: str, text: str) -> set[str]:
    if matches(path, REQUIREMENTS):
        return {line.rstrip("\\ ") for line in strings(text) if not line.startswith("--hash")}
    if matches(path, LOCKS):
        packages = [package for package in toml(text).get("package", []) if "editable" not in table(package, "source")]
        return {f"{package.get('name')}=={package.get('version')} {package.get('source', '')}" for package in packages}
    if matches(path, OTHER_LISTS):
        return set(strings(text)) if re.search(r"^(dependencies:|\[(dev-)?packages])", text, re.MULTILINE) else set()
    if path.endswith(("pyproject.toml", "setup.cfg")):
        return _requirements(toml(text) if path.endswith(".toml") else ini(text), False)
    return set()


def _requirements(value: Any, wanted: bool) -> set[str]:
    """Every entry under a key that names dependencies or where they come from."""
    if not isinstance(value, dict):
        tables = [str(entry) for entry in value if isinstance(entry, dict)] if isinstance(value, list) else []
        return {*strings(value), *tables} if wanted else set()
    found = set()
    for key, inner in value.items():
        naming = bool(re.search(r"dependenc|requires?$|^sources?$|index|find-links", key)) and "python" not in key
        if wanted and not isinstance(inner, list) and "\n" not in str(inner):
            found.add(f"{key} {inner}")
        else:
            found |= _requirements(inner, wanted or naming)
    return found


def _unmarked(value: Any) -> Any:
    """To register a marker changes nothing about how tests run."""
    return {key: _unmarked(inner) for key, inner in value.items() if key != "markers"} if table(value) else value


def _runner_sections(cfg: dict[str, Any]) -> tuple[Any, ...]:
    return _unmarked(cfg.get("tool:pytest")), cfg.get("aliases"), table(cfg, "options.entry_points").get("pytest11")


def _admit_pyproject(old: str, new: str) -> Admitted:
    before, after = toml(old), toml(new)
    changed = [keys for keys in _GUARDED if _unmarked(table(before, *keys)) != _unmarked(table(after, *keys))]
    if not changed:
        return Admitted(new)
    import tomlkit

    for *parents, key in changed:
        parent = after
        for name in parents:
            parent[name] = table(parent, name)
            parent = parent[name]
        parent.pop(key, None)
        if kept := table(before, *parents, key):
            parent[key] = kept
    return Admitted(tomlkit.dumps(after), f"changes [{'.'.join(changed[0])}], which decides how tests are run")


def _admit_conftest(old: str, new: str) -> Admitted:
    """Fixtures come from the patch. Hooks, and all that they use, come from the base."""
    before, after = parse(old).body, parse(new).body
    kept, hooks = _hooks(before), _hooks(after)
    if [*map(ast.dump, kept)] == [*map(ast.dump, hooks)]:
        return Admitted(new)
    known = {*map(ast.dump, before)}
    taken = {name for statement in kept for name in _defined(statement)}
    fresh = [
        each for each in after if ast.dump(each) not in known and not _is_hook(each) and not _defined(each) & taken
    ]
    fresh = [each for each in fresh if getattr(each, "module", "") != "__future__"]
    text = "\n".join((old, *map(ast.unparse, fresh))) + "\n" if fresh else old
    return Admitted(text, "changes a hook of the test runner, or a fixture that every test uses")


def _hooks(body: list[ast.stmt]) -> list[ast.stmt]:
    """The statements that act on the whole run, and those that define a name which they use."""
    found = [statement for statement in body if _is_hook(statement)]
    for statement in found:
        used = {node.id for node in ast.walk(statement) if isinstance(node, ast.Name)}
        helpers = (other for other in body if not isinstance(other, ast.Import | ast.ImportFrom))
        found += [other for other in helpers if other not in found and _defined(other) & used]
    return found


def _is_hook(statement: ast.stmt) -> bool:
    if any(re.match(r"pytest_\w|collect_ignore|\*", name) for name in _defined(statement)):
        return not isinstance(statement, ast.Import)
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef):
        return any("autouse" in ast.unparse(decorator) for decorator in statement.decorator_list)
    if isinstance(statement, ast.If) and "TYPE_CHECKING" in ast.unparse(statement.test):
        return any(map(_is_hook, (*statement.body, *statement.orelse)))
    is_docstring = isinstance(statement, ast.Expr) and isinstance(statement.value, ast.Constant)
    return not (is_docstring or _defined(statement))


def _defined(statement: ast.stmt) -> set[str]:
    match statement:
        case ast.FunctionDef(name=name) | ast.AsyncFunctionDef(name=name) | ast.ClassDef(name=name):
            return {name}
        case ast.Assign(targets=[ast.Name(name)]) | ast.AnnAssign(target=ast.Name(name)):
            return {name}
        case ast.Import(names=aliases) | ast.ImportFrom(names=aliases):
            return {alias.asname or alias.name for alias in aliases}
    return set()
