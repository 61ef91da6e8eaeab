"""Where a package's commands run: a tree, with an environment beside it."""

import shlex
import tempfile
from dataclasses import dataclass, replace
from pathlib import Path
from typing import NamedTuple

from opensrcer.checkout import Checkout
from opensrcer.crucible.detect import Package
from opensrcer.crucible.ecosystems.protocol import Places
from opensrcer.crucible.files import Files
from opensrcer.sandbox.protocol import Command, Mount, Sandbox


class Unverified(Exception):
    """The tests that matter could not run."""

    def __init__(self, reason: str, output: str = "") -> None:
        super().__init__(reason)
        self.reason = reason
        self.output = output[-4000:]


class Workshop(NamedTuple):
    """What every part of one Crucible shares."""

    checkout: Checkout
    sandbox: Sandbox
    cache: Path
    deadline: float

    @property
    def folder(self) -> Path:
        return self.checkout.folder / "crucible"

    def new_folder(self) -> Path:
        self.folder.mkdir(exist_ok=True)
        return Path(tempfile.mkdtemp(dir=self.folder))


@dataclass(frozen=True)
class Site:
    sandbox: Sandbox
    package: Package
    files: Files
    tree: Path
    env: Path
    own: Path
    """Holds the scratch and report folders."""
    installing: bool = False

    @property
    def out(self) -> Path:
        return self.own / "out"

    @property
    def mounts(self) -> list[Mount]:
        return [
            Mount(self.tree, "tree", writable=True),
            Mount(self.env, "env", writable=self.installing),
            Mount(self.own / "scratch", "scratch", writable=True),
            Mount(self.out, "out", writable=True),
        ]

    @property
    def places(self) -> Places:
        return Places(*map(self.sandbox.place, self.mounts))

    def command(self, script: str) -> Command:
        """`script`, at the top of the tree."""
        tree, *mounts = self.mounts
        for mount in mounts:
            mount.source.mkdir(parents=True, exist_ok=True)
        shell = self.package.ecosystem.shell(self.package.plan, self.files, self.places, self.installing)
        return Command(script, tree, mounts, shell.env, shell.path, readable=shell.readable)

    def in_package(self, script: str) -> Command:
        root = shlex.quote("./" + self.package.plan.root)
        return replace(self.command(""), script=f"cd {root} || exit\n{script}")
