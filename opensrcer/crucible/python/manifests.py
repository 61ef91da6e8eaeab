"""What a Python package declares, wherever it declares it."""

import configparser
import re
import tomllib
from collections import defaultdict
from typing import Any

from opensrcer.crucible.files import Files

MANIFESTS = ("pyproject.toml", "setup.py", "setup.cfg")
_FOR_TESTS = re.compile(r"(^|[-_/])(tests?|testing|pytest)($|[-_./])")
_FOR_WORK = re.compile(r"(^|[-_/])(dev|devel|develop|development|ci)($|[-_./])")
_LOCKED = re.compile(r'\[\[package]]\nname = "(.+)"\nversion = "(.+)"\n(?!source = . [^r])')
_PLUGINS = {
    "--cov": "pytest-cov",
    "--timeout": "pytest-timeout",
    " -n": "pytest-xdist",
    "asyncio_mode": "pytest-asyncio",
    "--benchmark": "pytest-benchmark",
}


def toml(text: str) -> dict[str, Any]:
    try:
        return tomllib.loads(text)
    except tomllib.TOMLDecodeError:
        return {}


def ini(text: str) -> dict[str, Any]:
    parser = configparser.ConfigParser(interpolation=None, strict=False)
    try:
        parser.read_string(text)
    except configparser.Error:
        return {}
    return {name: dict(parser[name]) for name in parser.sections()}


def table(data: Any, *keys: str) -> dict[str, Any]:
    """The table at `keys`, or an empty one."""
    for key in keys:
        data = data.get(key) if isinstance(data, dict) else None
    return data if isinstance(data, dict) else {}


def strings(value: Any) -> list[str]:
    """The entries of a TOML array or an INI value."""
    entries = value.splitlines() if isinstance(value, str) else value if isinstance(value, list) else []
    lines = (re.sub(r"(^|\s)#.*", "", entry).strip() for entry in entries if isinstance(entry, str))
    return [line for line in lines if line]


def for_tests(names: list[str]) -> list[str]:
    """Of extras, groups or files, those meant for tests, or failing that for development."""
    exact = [name for name in names if re.fullmatch(r"(.*/|requirements[-_])?test(s|ing)?(\.txt)?", name)]
    return exact or [n for n in names if _FOR_TESTS.search(n)] or [n for n in names if _FOR_WORK.search(n)]


class Project:
    def __init__(self, files: Files, root: str) -> None:
        self.files = files
        self.root = root
        self.pyproject = toml(self.text("pyproject.toml"))
        self.metadata = table(self.pyproject, "project")
        self.poetry = table(self.pyproject, "tool", "poetry")
        self.cfg = ini(self.text("setup.cfg"))
        self.tox = table(ini(self.text("tox.ini")), "testenv") or table(self.pyproject, "tool", "tox", "env_run_base")

    def text(self, name: str) -> str:
        return self.files.text(self.root + name)

    @property
    def name(self) -> str:
        called = re.search(r"\bname\s*=\s*['\"]([\w.-]+)", self.text("setup.py"))
        name = self.metadata.get("name") or self.poetry.get("name") or table(self.cfg, "metadata").get("name")
        return re.sub(r"[-.]", "_", str(name or (called[1] if called else ""))).lower()

    @property
    def installable(self) -> bool:
        unpackaged = self.poetry.get("package-mode"), table(self.pyproject, "tool", "uv").get("package")
        declared = self.text("setup.py") or "build-system" in self.pyproject or self.metadata or "options" in self.cfg
        return bool(declared) and False not in unpackaged

    @property
    def python(self) -> str:
        return str(self.metadata.get("requires-python") or ">=3.7")

    @property
    def extras(self) -> list[str]:
        names = [*table(self.metadata, "optional-dependencies"), *table(self.poetry, "extras")]
        names += table(self.cfg, "options.extras_require")
        names += _setup_extras(self.text("setup.py"))
        asked = [entry.rpartition(":")[2] for entry in strings(self.tox.get("extras"))]
        asked += self._ci(r"install .*\.\[([\w,-]+)\]|--extra[ =]([\w-]+)")
        if any("--all-extras" in line for line in self.files.ci):
            asked += names
        wanted = {name.strip() for entry in asked for name in entry.split(",")} - {"doc", "docs", "lint"}
        chosen = [] if self.groups and not any(map(_FOR_TESTS.search, names)) else for_tests(names)
        return sorted({*chosen, *(name for name in wanted & set(names) if not chosen or not _FOR_WORK.search(name))})

    @property
    def groups(self) -> list[str]:
        return for_tests(list(table(self.pyproject, "dependency-groups")))

    @property
    def requirement_files(self) -> list[str]:
        found = self.files.find("*requirements*.txt requirements/", self.root)
        paths = [path.removeprefix(self.root) for path in found]
        near = [path for path in paths if re.fullmatch(r"((requirements|tests?)/)?[^/]+\.txt", path)]
        plain = [path for path in near if path == "requirements.txt"]
        if (chosen := plain + for_tests(near)) or self.installable:
            return chosen
        installed = " ".join(self._ci(r"pip3? install .*")).split()
        return [path for path in paths if path in installed and not re.search(r"doc|lint", path)][:1]

    @property
    def requirements(self) -> list[str]:
        """What the tests need that no extra, group or file names."""
        tool = table(self.pyproject, "tool")
        groups = {name: table(group, "dependencies") for name, group in table(self.poetry, "group").items()}
        groups["dev"] = groups.get("dev", {}) | table(self.poetry, "dev-dependencies")
        groups["main"] = table(self.poetry, "dependencies")
        chosen = for_tests([name for name in groups if groups[name]]) + ["main"] * (not self.installable)
        found = [name for group in chosen for name, need in groups[group].items() if _from_index(name, need)]
        for section in ("packages", "dev-packages"):
            pipenv = table(toml(self.text("Pipfile")), section)
            found += (name for name, need in pipenv.items() if _from_index(name, need))
        found += strings(table(tool, "uv").get("dev-dependencies"))
        pdm = table(tool, "pdm", "dev-dependencies")
        found += (entry for name in for_tests(list(pdm)) for entry in strings(pdm[name]))
        hatch = table(tool, "hatch", "envs")
        for name in for_tests(list(hatch)) or ["default"]:
            for key in ("dependencies", "extra-dependencies"):
                found += strings(table(hatch, name).get(key))
        found += _tox_deps(strings(self.tox.get("deps"))) + strings(table(self.cfg, "options").get("tests_require"))
        for listing in re.findall(r"tests_require\s*=\s*\[(.*?)\]", self.text("setup.py"), re.DOTALL):
            found += re.findall(r"['\"]([\w.-]+)[^'\"]*['\"]", listing)
        return list(dict.fromkeys(filter(_is_requirement, found + self._beside_pytest)))

    @property
    def _beside_pytest(self) -> list[str]:
        """Of what CI installs with pytest, the tools for tests, or all of it if nothing else lists what is needed."""
        lines = self._ci(r"pip3? install ([^&;|#]*\bpytest\b[^&;|#]*)")
        declared = self.installable or self.requirement_files
        wanted = r"pytest-[\w-]+|mock|hypothesis|freezegun" if declared else r"(?!pytest$)[a-zA-Z][\w-]*(==[\w.]+)?"
        return [word for line in lines for word in line.split() if re.fullmatch(wanted, word)]

    @property
    def pytest_settings(self) -> str:
        tables = (
            table(self.pyproject, "tool", "pytest"),
            self.cfg.get("tool:pytest"),
            ini(self.text("tox.ini")).get("pytest"),
        )
        return "".join(str(found) for found in (*tables, self.text("pytest.ini"), self.text("pytest.toml")) if found)

    @property
    def plugins(self) -> list[str]:
        return [plugin for sign, plugin in _PLUGINS.items() if sign in self.pytest_settings]

    @property
    def pins(self) -> list[str]:
        """The lock file's versions, for packages of which it holds one."""
        locks = (self.text("uv.lock"), self.text("poetry.lock"), self.text("pdm.lock"), self.files.text("uv.lock"))
        locked = _LOCKED.findall(next(filter(None, locks), ""))
        names = [name for name, _ in locked]
        return [f"{name}=={version}" for name, version in locked if names.count(name) == 1]

    @property
    def declared(self) -> list[tuple[str, str]]:
        """Command lines that may run the tests, each with where it stands."""
        tox = self.tox.get("commands")
        lines = [" ".join(strings(line)) for line in tox] if isinstance(tox, list) else strings(tox)
        lines = [re.sub(r"\{toxinidir\}/?|\{posargs:?([^}]*)\}", r"\1", line) for line in lines]
        recipe = re.search(r"^tests?:.*\n((\t.*\n?)+)", self.text("Makefile"), re.MULTILINE)
        sources = {
            "tox's commands": lines,
            "the CI workflow": self.files.ci,
            "the Makefile": strings(recipe and recipe[1]),
        }
        return [(where, line) for where, found in sources.items() for line in found]

    @property
    def django_settings(self) -> str:
        """The assignment that a Django project's command must start with, if it has one."""
        text = "\n".join((self.text("tox.ini"), *(line for _, line in self.declared)))
        found = re.search(r"(?:DJANGO_SETTINGS_MODULE ?= ?|--settings[= ])([\w.]+)", text)
        return f"DJANGO_SETTINGS_MODULE={found[1]} " if found else ""

    @property
    def import_folders(self) -> list[str]:
        """The package's folders that CI, tox or the Makefile puts on PYTHONPATH, beyond those that always are."""
        texts = (*map(self.files.text, self.files.workflows), self.text("tox.ini"), self.text("Makefile"))
        values = re.findall(r"\bPYTHONPATH *:?[=:] *((?:\$\{\{.*?}}|\S)+)", "\n".join(texts))
        named = (word.strip("./").removeprefix(self.root) for word in re.findall(r"[\w./-]+", " ".join(values)))
        folders = [name for name in dict.fromkeys(named) if name not in ("", "src", "lib")]
        return [name for name in folders if self.files.find("*.py", f"{self.root}{name}/")]

    def _ci(self, pattern: str) -> list[str]:
        found = (re.search(pattern, line) for line in self.files.ci)
        return [match[match.lastindex or 0] for match in found if match]


def _tox_deps(lines: list[str]) -> list[str]:
    """Those of every environment, and the last version of each that a matrix varies."""
    varied: dict[str, list[str]] = defaultdict(list)
    for found in filter(None, (re.fullmatch(r"[\w,{}.!-]+: *(([\w-]+) *[<>=~][^;]*)", line) for line in lines)):
        varied[found[2].lower()].append(found[1])
    return lines + [versions[-1] for versions in varied.values() if len(versions) > 1]


def _setup_extras(setup: str) -> list[str]:
    return re.findall(r"['\"]([\w-]+)['\"]\]?\s*[:=]", setup) if "extras_require" in setup else []


def _from_index(name: str, need: Any) -> bool:
    return name != "python" and not (
        isinstance(need, dict) and need.keys() & {"path", "git", "url", "python", "markers"}
    )


def _is_requirement(text: str) -> bool:
    from packaging.requirements import InvalidRequirement, Requirement

    try:
        return not Requirement(text).url
    except InvalidRequirement:
        return False
