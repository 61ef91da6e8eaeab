"""The commands that set up and test a Python package."""

import re
import shlex

from opensrcer.crucible.files import Files
from opensrcer.crucible.python.manifests import Project, strings

_PYTEST = re.compile(r"(?<!install )(?:^|\s)(?:pytest|py\.test)(\s[^|&;<>]*|$)")
_DJANGO = re.compile(r"[\w./-]*(run_?tests\.py|manage\.py test)|(-m django|django-admin) test")
_UNITTEST = re.compile(r"-m unittest((?: +[\w./*'\"-]+)*) *($|[|&;>])")
_SWITCHES = re.compile(r"--doctest-modules|--import-mode=\w+|--(ignore|doctest-glob|ds)=[\w./*-]+")


def toolchain(project: Project) -> str:
    return f"\"$({_find(project)})\" -c 'import sys; print(sys.executable, sys.version)'"


def _find(project: Project) -> str:
    return f'"$UV" python find --system --no-project --no-config {shlex.quote(project.python)}'


def test(project: Project, tests: list[str]) -> tuple[str, str]:
    """The command, and why."""
    command, why = _runner(project, tests)
    folders = "".join(f":$PWD/{folder}" for folder in project.import_folders)
    return f'PYTHONPATH="$PYTHONPATH{folders}" {command}' if folders else command, why


def _runner(project: Project, tests: list[str]) -> tuple[str, str]:
    """A project that names pytest anywhere gets it, since it runs unittest's tests too."""
    manage = _manage(project)
    declared, django = project.declared, project.django_settings
    for where, line in declared:
        if (found := _PYTEST.search(line)) and "install" not in line:
            arguments = _arguments(project, found[1])
            if not _leaves_most_out(project, arguments, tests):
                return django + shlex.join(["python", "-m", "pytest", *arguments]), f"pytest, as in {where}"
    if project.pytest_settings:
        return django + "python -m pytest", "pytest is configured"
    for where, line in declared:
        if found := _DJANGO.search(line):
            runner = found[0].removeprefix("./").replace("django-admin", "-m django")
            runner = manage if manage and runner.endswith("manage.py test") else _from_root(project, runner)
            return f"{django}python {runner}", f"the project's own runner, as in {where}"
        if found := _UNITTEST.search(line):
            return f"python -m unittest{found[1]}", f"unittest, as in {where}"
    if manage and not any("pytest" in project.text(path) for path in project.requirement_files):
        return f"python {manage}", "manage.py is Django's runner"
    return shlex.join(["python", "-m", "pytest", *_unusual(tests)]), "tests, with no runner declared"


def _leaves_most_out(project: Project, arguments: list[str], tests: list[str]) -> bool:
    """As a job does that runs something other than the suite, such as doctests."""
    ignored = tuple(project.root + word.removeprefix("--ignore=") for word in arguments if word.startswith("--ignore="))
    return 2 * sum(path.startswith(ignored) for path in tests) > len(tests)


def _from_root(project: Project, script: str) -> str:
    """A command may name a script from within the script's own folder."""
    found = project.files.find(script, project.root)
    return min(found, key=len).removeprefix(project.root) if found else script


def _manage(project: Project) -> str:
    """Django's runner. `startproject` puts it in a folder of its own, which is then where the tests are sought."""
    if project.text("manage.py"):
        return "manage.py test"
    paths = (path.removeprefix(project.root) for path in project.files.find("manage.py", project.root))
    for path in paths:
        folder = path.removesuffix("manage.py")
        is_site = re.fullmatch(r"(?!test|example|demo|doc)[\w-]+/", folder) and "django" in project.text(path)
        suite = project.files.find("test*.py", project.root)
        if is_site and all(test.startswith(project.root + folder) for test in suite):
            return f"{path} test {folder}"
    return ""


def _arguments(project: Project, text: str) -> list[str]:
    """Of a declared command's arguments, those that say which tests there are."""
    try:
        words = shlex.split(text)
    except ValueError:
        return []
    kept = []
    for before, word in zip(["", *words], words, strict=False):
        if before == "-m" and word.startswith("not ") and "$" not in word:
            kept += ["-m", word]
        elif before == "--ignore":
            kept.append(f"--ignore={word}")
        elif _SWITCHES.fullmatch(word) or (not before.startswith("--cov") and _is_suite(project, word)):
            kept.append(word)
    return kept


def _is_suite(project: Project, word: str) -> bool:
    """Whether this names the tests as a whole, and not one job's share of them."""
    folder = project.root + word.removeprefix("./").rstrip("/")
    whole = re.fullmatch(r"(.*/)?(tests?|testing)(\.py)?", folder)
    return bool(whole) and _has(project.files, folder)


def _has(files: Files, path: str) -> bool:
    return path in files or any(other.startswith(path + "/") for other in files.entries)


def _unusual(tests: list[str]) -> list[str]:
    """pytest finds test_*.py and *_test.py by itself. If the tests have other names, it is told so."""
    if any(re.search(r"(^|/)(test_[^/]*|[^/]*_test)\.py$", path) for path in tests):
        return []
    return ["-o", "python_files=test*.py *_tests.py"]


def setup(project: Project, command: str, given: str = "") -> str:
    steps = [f'"$UV" venv -q --allow-existing --no-project -p "$({_find(project)})" "$VIRTUAL_ENV"']
    runner = [] if re.search(r"unittest|\.py\b|-m django", command) and "pytest" not in command else ["pytest"]
    if re.search(r"\buv\b", f"{given} {command}"):
        steps.append('ln -s "$UV" "$VIRTUAL_ENV/bin/uv"')
    if given:
        steps += ["python -m ensurepip --default-pip"] * bool(re.search(r"(?<!uv )\bpip", given))
        steps.append(f"(\n{given}\n)")
        steps += ['{ python -c "import pytest" 2>/dev/null || "$UV" pip install pytest; }'] * ("pytest" in command)
    elif attempts := _installs(project, runner):
        steps += ['echo "$LOCKED" > "$VIRTUAL_ENV/locked.txt"'] * bool(project.pins)
        steps.append("{ " + " || ".join(f'"$UV" pip install {attempt}' for attempt in attempts) + "; }")
    return " && ".join(steps)


def _installs(project: Project, runner: list[str]) -> list[str]:
    """Arguments for `uv pip install`, from the most faithful to the most likely to work."""
    listed = [word for path in project.requirement_files for word in ("-r", path)]
    listed += (word for group in project.groups for word in ("--group", group))
    listed += (*project.requirements, *(runner and project.plugins))
    needs = strings(project.metadata.get("dependencies"))
    if not (runner or listed or needs or project.extras or _needs_building(project)):
        return []
    extras = f"[{','.join(project.extras)}]" if project.extras else ""
    unbuilt = ["-r", "pyproject.toml"] * bool(project.metadata)
    whole = ["-e", f".{extras}"] if project.installable else unbuilt
    attempts = [[*whole, *listed], [*unbuilt, *listed], ["-e", "."] if project.installable else unbuilt]
    if project.text("setup.py") or "build-system" in project.pyproject:
        del attempts[1]
    if not project.installable:
        del attempts[1:]
    lines = [shlex.join([*words, *runner]) for words in attempts]
    locked = [f'{lines[0]} -c "$VIRTUAL_ENV/locked.txt"'] * bool(project.pins)
    return list(dict.fromkeys(locked + lines))


def _needs_building(project: Project) -> bool:
    """Whether the package can't simply be imported from its tree."""
    if project.text("setup.py") or project.poetry or "options" in project.cfg:
        return True
    if project.metadata.keys() & {"dynamic", "scripts", "entry-points"}:
        return True
    inits = (project.text(f"{folder}{project.name}/__init__.py") for folder in ("", "src/"))
    return any("metadata" in text for text in inits)
