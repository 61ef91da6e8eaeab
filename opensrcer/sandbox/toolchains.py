"""The part of this machine that commands may read: the system's programs, and the user's toolchains."""

import os
import re
import sys
from collections.abc import Iterable, Iterator, Mapping
from contextlib import suppress
from glob import escape, glob
from pathlib import Path

SYSTEM = [
    Path(name)
    for name in ("/usr", "/bin", "/sbin", "/lib", "/lib32", "/lib64", "/nix/store", "/gnu/store", "/opt/homebrew")
]
_USUAL_PATH = ["/usr/local/bin", "/usr/bin", "/bin"]

# The variable that moves a version manager, its usual place in home, and the parts of it that commands need.
_MANAGERS = [
    ("PYENV_ROOT", ".pyenv", ["."]),
    ("RUSTUP_HOME", ".rustup", ["."]),
    ("CARGO_HOME", ".cargo", ["bin"]),
    ("UV_PYTHON_INSTALL_DIR", ".local/share/uv/python", ["."]),
    ("NVM_DIR", ".nvm", ["versions"]),
    ("NODENV_ROOT", ".nodenv", ["."]),
    ("GOENV_ROOT", ".goenv", ["."]),
    ("VOLTA_HOME", ".volta", ["bin", "tools"]),
    ("SDKMAN_DIR", ".sdkman", ["candidates"]),
    ("ASDF_DATA_DIR", ".asdf", ["installs"]),
    ("MISE_DATA_DIR", ".local/share/mise", ["installs"]),
]
_PREFIXES = ("JAVA_HOME", "MAVEN_HOME", "GRADLE_HOME", "GOROOT")
_CHOICES = ("PYENV_VERSION", "RUSTUP_TOOLCHAIN")
_PROGRAM = re.compile(
    r"(python|pypy|pip)[\d.]*|uvx?|poetry|pdm|hatch|tox|node|np[mx]|pnpm|yarn|corepack|bun|deno|go|gofmt"
    r"|cargo(-\w+)?|rust(c|doc|up|fmt)|cc|c\+\+"
    r"|javac?|mvn|gradle|cmake|ctest|ninja|meson|make|(gcc|g\+\+|clang|clang\+\+)(-\d+)?|nvcc|git|bash"
)
# What tells a toolchain's folder from any other that has a `bin`.
_MARKS = (
    "lib/python* lib/pypy* lib/node_modules include/node lib/rustlib pkg/tool lib/jvm.cfg lib/tools.jar lib/maven-*"
    " lib/gradle-* share/cmake* lib/gcc lib/clang libexec/git-core nvvm"
)
# Where a toolchain's own folder may hold the user's settings, and so their credentials.
_SETTINGS = [
    "pip.conf",
    ".condarc",
    "condarc",
    ".npmrc",
    "etc/npmrc",
    "lib/node_modules/npm/npmrc",
    "conf/settings*.xml",
    "gradle.properties",
    "init.d/*",
    "credentials",
    "credentials.toml",
    ".netrc",
    ".env",
    ".git/config",
]
_VERSIONS = (
    "",
    "versions/*/",
    "versions/*/envs/*/",
    "envs/*/",
    "node/*/",
    "nodejs/*/",
    "python/*/",
    "maven/*/",
    "gradle/*/",
)


def within(path: Path, folders: Iterable[Path]) -> bool:
    return f"{path}/".startswith(tuple(f"{folder}/" for folder in folders))


def _without_shims(path: str) -> Iterator[str]:
    """The shims of asdf and mise need the user's settings, so what they have installed takes their place."""
    for entry in path.split(os.pathsep):
        installed = glob(f"{escape(entry)}/../installs/*/*/bin") if entry.endswith("/shims") else []
        yield from (
            map(os.path.normpath, sorted(installed, key=os.path.getmtime, reverse=True)) if installed else [entry]
        )


class Toolchains:
    def __init__(self, environ: Mapping[str, str], state: Path) -> None:
        self.home = Path(environ.get("HOME") or Path.home())
        self.private = [self.home, state, *([Path(sys.prefix)] if sys.prefix != sys.base_prefix else [])]
        """Folders that stay hidden, even inside one that is seen."""
        self.roots: list[Path] = []
        """What is seen beside `SYSTEM`."""
        self._searched: set[Path] = set()
        self.links: dict[Path, Path] = {}
        """Links on the way to a program whose own folder is not seen, and the files that they lead to."""
        self.env = {name: environ[name] for name in _CHOICES if name in environ}
        if self.env.get("PYENV_VERSION") in [folder.name for folder in self.private[2:]]:
            del self.env["PYENV_VERSION"]
        for variable, usual, parts in _MANAGERS:
            folder = Path(environ.get(variable) or self.home / usual)
            if [part for part in parts if self._add(folder / part)] and parts == ["."]:
                self.env[variable] = str(folder)
        self.env |= {name: environ[name] for name in _PREFIXES if self._add(Path(environ.get(name, "")))}
        self.python = Path(getattr(sys, "_base_executable", sys.executable)).resolve()
        """The interpreter beneath our own environment. It comes last on PATH."""
        self._add(Path(sys.base_prefix))
        entries = dict.fromkeys([*_without_shims(environ.get("PATH", "")), *_USUAL_PATH, str(self.python.parent)])
        self.path = [entry for entry in entries if self._search(Path(entry))]

    def secrets(self) -> list[Path]:
        """The files among the toolchains that may hold a credential."""
        places = [f"{escape(str(root))}/{version}" for root in self.roots for version in _VERSIONS]
        prefixes = ["/usr/", "/usr/local/", "/opt/homebrew/", *(found for place in places for found in glob(place))]
        files = {
            os.path.realpath(file) for prefix in prefixes for name in _SETTINGS for file in glob(escape(prefix) + name)
        }
        return [file for file in map(Path, sorted(files)) if self.sees(file) and file.is_file()]

    def sees(self, path: Path) -> bool:
        return within(path, SYSTEM + self.roots)

    def _add(self, root: Path) -> bool:
        if not root.is_absolute() or not os.path.exists(root):
            return False
        real = root.resolve()
        if any(folder.resolve().is_relative_to(real) for folder in (self.home, self.home / ".local")):
            return False
        self.roots += [place for place in dict.fromkeys([real, root]) if not self.sees(place)]
        return True

    def _search(self, folder: Path) -> bool:
        """Whether a folder of the user's PATH stays. Of one that is no toolchain's, only known programs are seen."""
        if not folder.is_absolute() or os.path.exists(folder.parent / "pyvenv.cfg") or not os.path.isdir(folder):
            return False
        real = folder.resolve()
        if real not in self._searched or not self.sees(folder):
            self._searched.add(real)
            with suppress(PermissionError):
                for name in filter(_PROGRAM.fullmatch, os.listdir(folder)):
                    self._add_program(folder / name)
        return self.sees(folder) or any(program.parent == folder for program in (*self.links, *self.roots))

    def _add_program(self, program: Path) -> None:
        if self.sees(program) and not program.is_symlink():
            return
        real = Path(os.path.realpath(program))
        if not os.path.isfile(real) or within(real, self.private[1:]):
            return
        if not self.sees(real):
            self._add_installation(real)
        while program != real:
            if not self.sees(program) and not within(program, [Path("/etc")]):
                self.links[program] = real
            program = (
                Path(os.path.normpath(program.parent.resolve() / os.readlink(program)))
                if program.is_symlink()
                else real
            )

    def _add_installation(self, real: Path) -> None:
        prefix = real.parent.parent
        package = re.match(r".*/node_modules/(@[^/]+/)?[^/]+(?=/)", str(real))
        installed = real.parent.name == "bin" and any(any(prefix.glob(mark)) for mark in _MARKS.split())
        if not (installed and self._add(prefix)):
            self._add(Path(package[0]) if package else real)
