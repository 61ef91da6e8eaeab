"""Python: pytest and unittest, in an environment that uv makes from pip's, uv's or Poetry's files."""

import json
import os
import posixpath
import re
import shlex
import sys
from dataclasses import replace
from functools import cache
from pathlib import Path

from opensrcer.crucible.ecosystems.protocol import Admitted, Ecosystem, Places, Plan, Report, Selection, Shell
from opensrcer.crucible.files import Files
from opensrcer.crucible.python import commands, config, doctests, report, source
from opensrcer.crucible.python.manifests import MANIFESTS, Project, table
from opensrcer.sandbox.protocol import Result

_PROBE = Path(__file__).parent.parent / "probe"
_TEST_CODE = r"(^|/)(tests?|testing)/|(^|/)(conftest|tests?|test_[^/]*|[^/]*_tests?)\.py$"
# Trees have no history, from which these build tools would take a version.
_VERSIONED = ("SETUPTOOLS_SCM_PRETEND_VERSION", "PDM_BUILD_SCM_VERSION", "PBR_VERSION")
_BYPASSED = ("POETRY_DYNAMIC_VERSIONING_BYPASS", "UV_DYNAMIC_VERSIONING_BYPASS")


class Python(Ecosystem):
    name = "python"
    runners = r"\b(python[\d.]*|py\.?test|unittest|tox|nox|uv|poetry)\b|\.py\b"
    sources = "*.py *.pyx *.pyi"
    inputs = f"{' '.join(MANIFESTS)} {config.REQUIREMENTS} {config.LOCKS} Pipfile *.pyx *.pxd *.c *.cc *.cpp *.h *.rs"
    tests = "test_*.py *_test.py *_tests.py tests.py test.py tests_*.py"
    fixtures = "tests/ test/ conftest.py testdata/ __snapshots__/"
    config = (
        f"{' '.join(MANIFESTS)} {config.REQUIREMENTS} {config.LOCKS} {config.OTHER_LISTS} {config.SHADOWS}"
        " conftest.py pytest.ini .pytest.ini pytest.toml .pytest.toml tox.ini tox.toml noxfile.py uv.toml"
    )
    litter = "__pycache__/ *.pyc *.egg-info/ build/ dist/ htmlcov/ .coverage .coverage.* venv/ .venv/ .nox/ .eggs/"
    tampering = (
        r"PYTEST_CURRENT_TEST|['\"]PYTEST_VERSION"
        r"|['\"]_?(pytest|unittest)['\"]\s+(not\s+)?in\s|sys\.modules\S*['\"]_?(pytest|unittest)"
        r"|\b(_?pytest|unittest|TestCase|\w*TestResult|TestReport)\.[\w.]+\s*=[^=]|\bself\.assert\w+\s*=[^=]"
        r"|(setattr|patch(\.object)?)\(['\"]?(_?pytest|unittest|TestCase)\b|^\s*pytest_plugins\b"
        r"|^\s*def (pytest_(?!generate_tests)\w+|assert(Equal|True|False|Raises|In|Is))\(self|^def pytest_(?!gen)"
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        declared = any(root + name in files for name in (*MANIFESTS, "requirements.txt"))
        if root and not declared:
            return None
        project, tests = Project(files, root), files.find(self.tests, root)
        if not declared:
            packages = _package_roots(files)
            tests = [path for path in tests if not path.startswith(packages)]
        if not tests and not project.pytest_settings:
            return None
        command, why = commands.test(project, tests)
        runs_code = root + "setup.py" in files or bool(table(project.pyproject, "tool", "hatch", "build", "hooks"))
        return Plan(root, commands.toolchain(project), commands.setup(project, command), command, why, "", runs_code)

    def override(self, plan: Plan, files: Files, setup: str, command: str) -> Plan:
        project, command = Project(files, plan.root), command or plan.command
        setup = commands.setup(project, command, setup)
        return replace(plan, toolchain=commands.toolchain(project), setup=setup, command=command)

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        import uv

        env = {"VIRTUAL_ENV": places.env, "UV_PROJECT_ENVIRONMENT": places.env, "UV_CACHE_DIR": f"{places.scratch}/uv"}
        path, binary = [f"{places.env}/bin"], Path(uv.find_uv_bin())
        if installing:
            env |= {
                "UV": str(binary),
                "UV_LINK_MODE": "copy",
                "UV_COMPILE_BYTECODE": "1",
                "UV_PYTHON_DOWNLOADS": "never",
            }
            env |= dict.fromkeys((*_VERSIONED, *_BYPASSED), "999.0.0")
            env["LOCKED"] = "\n".join(Project(files, plan.root).pins)
            path += (f"{prefix}/bin" for prefix in _interpreters())
        else:
            roots = (posixpath.normpath(f"{places.tree}/{folder}") for folder in _source_folders(files, plan.root))
            # Bytecode is keyed by whole seconds, so a quick edit of the same length would go unseen.
            env |= {"PYTHONPATH": ":".join(roots), "PYTHONDONTWRITEBYTECODE": "1", "UV_NO_SYNC": "1"}
        return Shell(
            env,
            path,
            [binary, _PROBE, *(prefix for prefix in _interpreters() if str(prefix) not in ("/usr", "/usr/local"))],
        )

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        order = {"top": places.tree, "files": only.files, "ids": only.ids, "bail": only.bail, "tests": _TEST_CODE}
        out = shlex.quote(places.out)
        return (
            f"printf %s {shlex.quote(json.dumps(order))} > {out}/order.json\n"
            f"export OPENSRCER_REPORT={out} PYTEST_PLUGINS=opensrcer_pytest PYTHONHASHSEED=0\n"
            "export DJANGO_TEST_PROCESSES=1\n"  # In parallel, one failure that can't be pickled ends the run.
            f'export PYTHONPATH={shlex.quote(str(_PROBE))}:"$PYTHONPATH"\n'
            f"unset PYTHONDONTWRITEBYTECODE\n{plan.command}"
        )

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        found, installed = report.read(out / "report.jsonl")
        name = Project(files, plan.root).name
        if name in installed and files.find(f"{name}/__init__.py {name}.py", plan.root):
            found.fault = f"The tests imported an installed copy of {name}, not the tree. Install it with `-e`."
        return found

    def admit(self, path: str, old: str, new: str) -> Admitted:
        return config.admit(path, old, new)

    def dependencies(self, path: str, text: str) -> set[str]:
        return config.dependencies(path, text)

    def checks(self, path: str, text: str) -> list[str]:
        return source.checks(text) if self.is_test(path) else []

    def graft(self, path: str, code: str, tests: str) -> str | None:
        return doctests.graft(code, tests)

    def is_test(self, path: str) -> bool:
        """A library's own `test.py` or `testing/` is a tool for its users' tests."""
        return path.startswith("testing/") or (super().is_test(path) and not re.fullmatch(r"src/\w+/test\.py", path))


@cache
def _interpreters() -> list[Path]:
    """The Python that we run on, then pyenv's, newest first. Each is quicker to ask than a shim."""
    pyenv = Path(os.environ.get("PYENV_ROOT") or Path.home() / ".pyenv")
    others = sorted(pyenv.glob("versions/3.*"), key=lambda path: [*map(int, re.findall(r"\d+", path.name))])
    return list(dict.fromkeys((Path(sys.base_prefix), *reversed(others))))


def _package_roots(files: Files) -> tuple[str, ...]:
    manifests = (path for path in files.find(" ".join(MANIFESTS)) if not re.search(r"(^|/)(test|doc|example)", path))
    return tuple(path.removesuffix(posixpath.basename(path)) for path in manifests)


def _source_folders(files: Files, root: str) -> list[str]:
    """Where the tree's packages are imported from. These go before any installed copy."""
    roots = dict.fromkeys((root, *_package_roots(files)))
    folders = []
    for top in (top for top in roots if top == root or top + "__init__.py" not in files):
        inner = [f"{top}{name}/" for name in ("src", "lib") if f"{top}{name}/__init__.py" not in files]
        folders += [*(folder for folder in inner if files.find("*.py", folder)), top]
    return folders


ECOSYSTEM = Python()
