"""What the back ends share."""

import hashlib
import os
import tempfile
import threading
from abc import ABC, abstractmethod
from contextlib import closing
from dataclasses import replace
from pathlib import Path
from typing import TYPE_CHECKING

from opensrcer.checkout import remove
from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.protocol import Command, Mount, Result
from opensrcer.settings import Settings

if TYPE_CHECKING:
    from opensrcer.sandbox.network import Network

# Not TMPDIR: whoever clears up after a dead run may have another, and a socket's path must be short.
SCRATCH = Path("/tmp")


def scratch_prefix(label: str) -> str:
    return f"opensrcer-{hashlib.sha256(label.encode()).hexdigest()[:16]}-"


class Backend(ABC):
    name: str
    python: str | None = None
    """A Python inside the sandbox, if commands have a network of their own."""

    def __init__(self, settings: Settings, home: Home, label: str) -> None:
        self.settings = settings
        self.home = home
        self.label = label
        self.environ = dict(os.environ)
        self.scratch = Path(tempfile.mkdtemp(prefix=scratch_prefix(label), dir=SCRATCH)).resolve()
        self._network: Network | None = None
        self._lock = threading.Lock()

    def place(self, mount: Mount) -> str:
        return f"/work/{mount.name}"

    def run(self, command: Command) -> Result:
        job = Job(command, Path(tempfile.mkdtemp(dir=self.scratch)))
        try:
            self.prepare(job)
            return self._run_online(job) if command.install or command.hosts else self._run(job)
        finally:
            remove(job.control.source)

    def close(self) -> None:
        if self._network:
            self._network.close()
        remove(self.scratch)

    @abstractmethod
    def prepare(self, job: Job) -> None:
        """Add the back end's own variables and steps."""

    @abstractmethod
    def launch(self, job: Job, start: str) -> Result:
        """Have bash run the script `start`."""

    def _run(self, job: Job) -> Result:
        return self.launch(job, job.write(self.place(job.command.tree), self.place(job.control)))

    def _run_online(self, job: Job) -> Result:
        from opensrcer.sandbox.network import Network

        try:
            with self._lock:
                self._network = self._network or Network(self.environ, self.settings.install_hosts)
        except Refusal as error:
            return Result(125, f"{error}\n", 0)
        with closing(self._network.open(job, self.place(job.control), self.python)) as proxy:
            result = self._run(job)
        problems = list(proxy.problems.items())[:10] if result.code else []
        return replace(result, output=result.output + "".join(f"[{host} {why}.]\n" for host, why in problems))
