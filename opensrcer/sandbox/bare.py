"""No sandbox, only a clean environment and the limits. The bundled demo alone may run so."""

import os
from pathlib import Path

from opensrcer.home import Home
from opensrcer.sandbox.backend import Backend
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.process import Process
from opensrcer.sandbox.protocol import Mount, Result
from opensrcer.sandbox.toolchains import Toolchains
from opensrcer.settings import Settings


class Bare(Backend):
    name = "none"

    def __init__(self, settings: Settings, home: Home, label: str) -> None:
        super().__init__(settings, home, label)
        self.tools = Toolchains(self.environ, home.root)

    def place(self, mount: Mount) -> str:
        return str(mount.source.resolve())

    def prepare(self, job: Job) -> None:
        home = self.temporary(job) / "home"
        home.mkdir(parents=True)
        job.env |= self.tools.env | {"PATH": os.pathsep.join(self.tools.path)}
        job.env |= {"HOME": str(home), "TMPDIR": str(home.parent)}

    def launch(self, job: Job, start: str) -> Result:
        argv = [*self.wrapper(job), "bash", start]
        return Process(argv, self.settings, {"PATH": job.env["PATH"]}).follow(job.command)

    def temporary(self, job: Job) -> Path:
        return job.control.source / "tmp"

    def wrapper(self, job: Job) -> list[str]:
        """The program that confines bash."""
        return []
