"""What every sandbox back end does."""

import threading
from collections.abc import Callable, Mapping, Sequence
from dataclasses import dataclass, field
from pathlib import Path
from typing import Protocol


@dataclass(frozen=True)
class Mount:
    """A folder of ours that a command may see. `Sandbox.place` says where."""

    source: Path
    name: str
    writable: bool = False


@dataclass(frozen=True)
class Command:
    script: str
    """Run by bash, with no terminal and no input."""
    tree: Mount
    """The working directory."""
    mounts: Sequence[Mount] = ()
    env: Mapping[str, str] = field(default_factory=dict)
    """Added to the sandbox's own HOME, PATH, locale and the like."""
    path: Sequence[str] = ()
    """Folders that go first on PATH."""
    timeout_s: float = 120
    install: bool = False
    """Whether the package registries can be reached, through the proxy."""
    hosts: Sequence[str] = ()
    """Hosts that a person has opened for this command."""
    readable: Sequence[Path] = ()
    """Paths seen read-only in their own place: a toolchain, or one that a person has opened for this command."""
    on_output: Callable[[str], None] | None = None
    cancel: threading.Event | None = None


@dataclass(frozen=True)
class Result:
    code: int
    output: str
    """Both streams, as text. Of a flood, the start and the end are kept."""
    seconds: float
    timed_out: bool = False


class Sandbox(Protocol):
    """Commands may run from several threads at once."""

    name: str

    def place(self, mount: Mount) -> str:
        """The path at which commands see `mount`: `/work/NAME` where the back end can move folders, else its own."""

    def run(self, command: Command) -> Result:
        """Return when the command has ended, timed out or been cancelled, and none of its processes is left."""

    def close(self) -> None: ...
