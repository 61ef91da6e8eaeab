"""What the back ends share: a command becomes a folder with a start script, which each one runs in its own way."""

import os
import shlex
import tempfile
from abc import ABC, abstractmethod
from contextlib import ExitStack
from dataclasses import dataclass, field
from pathlib import Path
from urllib.parse import quote

from opensrcer.checkout import remove
from opensrcer.home import Home
from opensrcer.sandbox.protocol import Command, Mount, Result
from opensrcer.settings import Settings

# Not TMPDIR: whoever clears up after a dead run may have another, and a socket's path must be short.
SCRATCH = Path("/tmp")
_ENV = {"LANG": "C.UTF-8", "TERM": "dumb", "PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0"}
_ENV |= {"EDITOR": "false", "VISUAL": "false", "USER": "sandbox", "LOGNAME": "sandbox"}


def scratch_prefix(label: str) -> str:
    return f"opensrcer-{quote(label, safe='')}+"


@dataclass
class Job:
    """A command being made ready."""

    command: Command
    control: Mount
    """Holds the scripts, and the package clients' settings."""
    env: dict[str, str] = field(default_factory=dict)
    steps: list[str] = field(default_factory=list)
    """Lines of bash that come before the command."""
    readable: list[Path] = field(default_factory=list)

    @property
    def mounts(self) -> list[Mount]:
        return [self.command.tree, *self.command.mounts, self.control]


class Backend(ABC):
    name: str

    def __init__(self, settings: Settings, home: Home, label: str) -> None:
        self.settings = settings
        self.home = home
        self.label = label
        self.environ = dict(os.environ)
        self.scratch = Path(tempfile.mkdtemp(prefix=scratch_prefix(label), dir=SCRATCH)).resolve()

    def place(self, mount: Mount) -> str:
        return f"/work/{mount.name}"

    def run(self, command: Command) -> Result:
        with ExitStack() as stack:
            folder = Path(tempfile.mkdtemp(dir=self.scratch))
            stack.callback(remove, folder)
            job = Job(command, Mount(folder, ".sandbox"), readable=list(command.readable))
            job.env = _ENV | {"HOME": "/tmp/home"}
            self.prepare(job)
            (folder / "command").write_text(command.script, "utf-8", "replace")
            (folder / "start").write_bytes(os.fsencode(self._start_script(job)))
            return self.launch(job, f"{self.place(job.control)}/start")

    def close(self) -> None:
        remove(self.scratch)

    @abstractmethod
    def prepare(self, job: Job) -> None:
        """Add the back end's own variables and steps."""

    @abstractmethod
    def launch(self, job: Job, start: str) -> Result:
        """Have bash run the script `start`."""

    def _start_script(self, job: Job) -> str:
        """Variables are set here, inside, so that none of them can steer the program that makes the sandbox."""
        command = job.command
        lines = [f"export {shlex.quote(f'{name}={value}')}" for name, value in (job.env | dict(command.env)).items()]
        lines += [f"{step} || exit 125" for step in (f"cd {shlex.quote(self.place(command.tree))}", *job.steps)]
        lines += [f'PATH={shlex.quote(folder)}:"$PATH"' for folder in reversed(command.path)]
        lines += ["ulimit -c 0", f'"$BASH" {shlex.quote(self.place(job.control))}/command', "exit"]
        return "\n".join(lines) + "\n"
