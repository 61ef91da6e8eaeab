"""The Linux back end: new namespaces of every kind, around a root that holds only what is listed here."""

import functools
import os
import re
import shlex
import shutil
import stat
import subprocess
from collections.abc import Iterator
from contextlib import suppress
from glob import glob
from pathlib import Path

import psutil

from opensrcer.home import Home
from opensrcer.sandbox import seccomp
from opensrcer.sandbox.backend import Backend
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.process import Confined
from opensrcer.sandbox.protocol import Result
from opensrcer.sandbox.toolchains import SYSTEM, Toolchains, within
from opensrcer.settings import Settings

# With bash as process 1, bwrap returns only when the kernel has ended everything else in the namespace.
_ISOLATION = "--unshare-all --unshare-user --cap-drop ALL --die-with-parent --new-session --as-pid-1"
_FRESH = "--proc /proc --dev /dev --tmpfs /tmp --dir /tmp/home --symlink ../tmp /var/tmp"
_ETC = [
    "alternatives",
    "ld.so.cache",
    "ssl/certs",
    "ssl/cert.pem",
    "ssl/openssl.cnf",
    "pki/tls/certs",
    "pki/tls/cert.pem",
    "pki/ca-trust",
    "ca-certificates/extracted",
    "crypto-policies",
    "localtime",
    "os-release",
    "debian_version",
    "mime.types",
    "protocols",
    "services",
    "fonts",
    "java",
    "java-*",
    "maven/m2.conf",
    "maven/logging",
]


class Bubblewrap(Backend):
    name = "bubblewrap"

    def __init__(self, settings: Settings, home: Home, label: str) -> None:
        super().__init__(settings, home, label)
        self.tools = Toolchains(self.environ, home.root)
        self.python = shlex.quote(str(self.tools.python))
        self._bash = shutil.which("bash", path=os.pathsep.join(self.tools.path)) or "bash"
        # A container's own filter forbids naming a host, so ours is started with the name.
        name = [] if os.uname().nodename == "sandbox" else ["--hostname", "sandbox"]
        self._base = [shutil.which("bwrap") or "bwrap", *_ISOLATION.split(), *name, *_FRESH.split(), *self._etc()]
        self._blanks = {file: self._blank(file) for file in self.tools.secrets()}
        self._view = functools.cache(self._make_view)
        (self.scratch / "filter").write_bytes(seccomp.program())

    def prepare(self, job: Job) -> None:
        job.env |= self.tools.env | {"PATH": os.pathsep.join(self.tools.path)}
        # A hard stop behind the watched limit. Older kernels would count the user's processes outside too.
        if tuple(map(int, re.findall(r"\d+", os.uname().release)[:2])) >= (5, 14):
            job.steps.append(f"ulimit -u {2 * self.settings.sandbox_processes} 2>/dev/null || true")

    def launch(self, job: Job, start: str) -> Result:
        argv = [*self._base, *self._view(tuple(filter(os.path.exists, job.readable)))]
        for mount in job.mounts:
            argv += ["--bind" if mount.writable else "--ro-bind", str(mount.source.absolute()), self.place(mount)]
        with (self.scratch / "filter").open("rb") as rules:
            argv += ["--remount-ro", "/etc", "--remount-ro", "/", "--seccomp", str(rules.fileno()), self._bash, start]
            return _Namespace(argv, self.settings, {}, fds=[rules.fileno()]).follow(job.command)

    def _make_view(self, readable: tuple[Path, ...]) -> list[str]:
        """Arguments that show the toolchains and `readable`. A folder comes before whatever lies in it."""
        view: dict[Path, list[str]] = {}
        opened = [place for path in readable for place in (path.resolve(), path.absolute())]
        for path in sorted(filter(os.path.exists, {*SYSTEM, *self.tools.roots, *opened}), key=str):
            if path in SYSTEM and path.is_symlink():
                view[path] = ["--symlink", os.readlink(path)]
            elif not within(path, view):
                view[path] = ["--ro-bind", str(path)]
        for folder in (*self.tools.private, Path("/usr/local/etc")):
            if within(folder, view) and folder.is_dir() and folder not in opened:
                view[folder.resolve()] = ["--tmpfs"]
                view |= {
                    path: ["--ro-bind", str(path)] for path in (*self.tools.roots, *opened) if folder in path.parents
                }
        view |= {
            link: ["--symlink", str(real)]
            for link, real in self.tools.links.items()
            if not within(link, [*opened, *self.tools.roots])
        }
        view |= {file: ["--ro-bind", str(blank)] for file, blank in self._blanks.items() if file not in opened}
        return [word for path in sorted(view, key=str) for word in (*view[path], str(path))]

    def _etc(self) -> list[str]:
        """An /etc with what programs need to run. The machine's own holds secrets, which root can read."""
        etc = self.scratch / "etc"
        (etc / "maven").mkdir(parents=True)
        (etc / "passwd").write_text(f"sandbox:x:{os.getuid()}:{os.getgid()}::/tmp/home:/bin/bash\n")
        (etc / "group").write_text(f"sandbox:x:{os.getgid()}:\n")
        (etc / "hosts").write_text("127.0.0.1 localhost sandbox\n::1 localhost\n")
        argv = ["--bind", str(etc), "/etc"]
        for path in (Path(found) for name in _ETC for found in glob(f"/etc/{name}")):
            copy = self.scratch / path.relative_to("/")
            if not copy.parent.exists():
                copy.parent.mkdir(parents=True)
            if path.is_dir():
                copy.mkdir()
                argv += ["--ro-bind", str(path), str(path)]
                argv += [word for file in _restricted(str(path)) for word in ("--ro-bind", os.devnull, file)]
            elif os.access(path, os.R_OK):
                shutil.copyfile(path, copy)
        return argv

    def _blank(self, file: Path) -> Path:
        blank = self.scratch / f"blank{file.suffix}"
        blank.write_text("<settings/>" if file.suffix == ".xml" else "")
        return blank


def _restricted(folder: str) -> Iterator[str]:
    """The files that we can read only because we are root."""
    for entry in os.scandir(folder) if os.getuid() == 0 else ():
        if entry.is_dir(follow_symlinks=False):
            yield from _restricted(entry.path)
        elif not entry.is_symlink() and not entry.stat().st_mode & stat.S_IROTH:
            yield entry.path


class _Namespace(Confined):
    def end(self) -> None:
        """Process 1 takes the others with it. bwrap, left alive, says when they are gone."""
        if self.child.poll() is None:
            with suppress(psutil.Error, subprocess.TimeoutExpired):
                for first in psutil.Process(self.child.pid).children():
                    first.kill()
                    self.child.wait(30)
            super().end()
