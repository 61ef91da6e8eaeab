"""What people install is whole, declares what it imports, and works away from the checkout."""

import ast
import json
import shutil
import subprocess
import sys
import tomllib
import zipfile
from importlib.metadata import packages_distributions
from pathlib import Path

import httpx2
import pytest
from packaging.requirements import Requirement
from packaging.utils import canonicalize_name
from uv import find_uv_bin

from tests import sample
from tests.standins.model import KEY, ModelServer
from tests.support import clean_env, git, make_repo, write

ROOT = Path(__file__).parent.parent
FOLDERS = ("dispatches", "opensrcer", "web")


def run(*command, env, cwd=None, code=0):
    done = subprocess.run(command, env=env, cwd=cwd, input="", capture_output=True, text=True)
    assert done.returncode == code, f"{done.stdout}\n{done.stderr}"
    return done


def files(*paths):
    names = git(ROOT, "ls-files", "-z", "--cached", "--others", "--exclude-standard", *paths).split("\0")
    return [name for name in names if (ROOT / name).is_file()]


def copy(folder, *paths):
    for name in files(*paths):
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(ROOT / name, folder / name)
    return folder


def test_a_wheel_built_from_the_source_archive_runs_the_demo_and_a_fix(user, tmp_path):
    source, venv, uv = copy(tmp_path / "source"), tmp_path / "venv", find_uv_bin()
    write(source, {"opensrcer/__pycache__/stale.cpython-311.pyc": b""})
    env = clean_env(tmp_path / "builder", UV_PYTHON=sys.executable)
    assert "warning:" not in run(uv, "build", env=env, cwd=source).stderr.lower()
    (wheel,) = source.glob("dist/*.whl")
    with zipfile.ZipFile(wheel) as archive:
        shipped = {name for name in archive.namelist() if ".dist-info/" not in name}
    assert shipped == {f"opensrcer/{name}" if name.startswith("web/") else name for name in files(*FOLDERS)}

    run(uv, "venv", venv, env=env)
    run(uv, "pip", "install", "--python", venv, wheel, env=env)
    shutil.rmtree(source)

    def verdict(*args, **more):
        done = run(venv / "bin/opensrcer", *args, "--json", env=user.env | more, cwd=user.folder)
        return json.loads(done.stdout)["verdict"]

    assert verdict("demo", "--no-browser") == "proven"
    page = httpx2.get(user.daemon()["url"] + "/static/js/main.js", trust_env=False)
    assert page.content == (ROOT / "web/static/js/main.js").read_bytes()
    repo = make_repo(tmp_path / "stats", sample.FILES)
    with ModelServer(sample.GOOD_FIX, ask=sample.NO_FINDINGS) as model:
        flags = ("--repo", repo, "--text", sample.ISSUE, "--route", "agent", "--base-url", model.url)
        assert verdict("fix", *flags, ANTHROPIC_API_KEY=KEY) == "proven"


def imports(name):
    for node in ast.walk(ast.parse((ROOT / name).read_bytes())):
        if isinstance(node, ast.Import):
            yield from (alias.name for alias in node.names)
        elif isinstance(node, ast.ImportFrom) and not node.level:
            yield node.module
        elif isinstance(node, ast.Constant) and str(node.value).startswith("tree_sitter_"):
            yield node.value  # Grammars are imported by name.


def test_the_dependencies_are_those_that_the_source_imports_and_each_has_a_lower_bound():
    source = files("dispatches/*.py", "opensrcer/*.py", ":!opensrcer/demo", ":!opensrcer/crucible/probe")
    modules = {module.partition(".")[0] for name in source for module in imports(name)}
    owners = packages_distributions()
    used = {owner for module in modules - {*sys.stdlib_module_names, *FOLDERS} for owner in owners[module]}
    project = tomllib.loads((ROOT / "pyproject.toml").read_text())["project"]
    declared = [Requirement(line) for line in project["dependencies"]]
    assert {needed.name for needed in declared} == set(map(canonicalize_name, used))
    assert [needed.name for needed in declared if ">=" not in str(needed.specifier)] == []


def test_native_windows_is_told_to_use_wsl(user):
    windows = "import sys; sys.modules['fcntl'] = None; from opensrcer.cli.main import main; sys.platform = 'win32'"
    done = run(sys.executable, "-c", f"{windows}; sys.exit(main())", "demo", env=user.env, code=1)
    assert "inside WSL" in done.stderr
    assert not user.home.root.exists()


@pytest.mark.parametrize(
    ("fails_on", "advice"), [("version_info", "Python 3.11 or newer"), ("ensurepip", "apt install python3-venv")]
)
def test_set_up_names_what_python_lacks(tmp_path, fails_on, advice):
    clone, programs = copy(tmp_path / "clone", "pyproject.toml", "scripts"), tmp_path / "bin"
    write(programs, {"python3": f'#!/bin/sh\ncase "$2" in *{fails_on}*) exit 1; esac\n'})
    (programs / "python3").chmod(0o755)
    for name in ("cat", "cksum", "dirname"):
        (programs / name).symlink_to(shutil.which(name))
    done = run("scripts/demo", "--json", env={"PATH": str(programs), "CDPATH": "."}, cwd=clone, code=1)
    assert done.stdout == ""
    assert advice in done.stderr
    assert not (clone / ".venv").exists()
