"""A command being made ready: it becomes a folder with a start script, which each back end runs in its own way."""

import os
import shlex
from pathlib import Path

from opensrcer.sandbox.protocol import Command, Mount

_ENV = {"HOME": "/tmp/home", "USER": "sandbox", "LOGNAME": "sandbox", "LANG": "C.UTF-8", "TERM": "dumb"}
_UNATTENDED = {"PAGER": "cat", "GIT_PAGER": "cat", "GIT_TERMINAL_PROMPT": "0", "EDITOR": "false", "VISUAL": "false"}


class Job:
    def __init__(self, command: Command, folder: Path) -> None:
        self.command = command
        self.control = Mount(folder, ".sandbox")
        """Holds the scripts, and the package clients' settings."""
        self.mounts = [command.tree, *command.mounts, self.control]
        self.readable = list(command.readable)
        self.env = _ENV | _UNATTENDED
        self.steps: list[str] = []
        """Lines of bash that come before the command."""
        self.proxy_port = 0

    def write(self, tree: str, control: str) -> str:
        """Write the scripts, given the places at which the command sees things. Returns the one to start.

        Variables are set inside, so that none of them can steer the program that makes the sandbox.
        """
        env = self.env | dict(self.command.env)
        lines = [f"export {shlex.quote(f'{name}={value}')}" for name, value in env.items()]
        lines += [f"{step} || exit 125" for step in (*self.steps, f"cd {shlex.quote(tree)}", "ulimit -c 0")]
        lines += [f'PATH={shlex.quote(folder)}:"$PATH"' for folder in reversed(self.command.path)]
        lines += [f'"$BASH" {control}/command', "exit\n"]
        (self.control.source / "command").write_text(self.command.script, "utf-8", "replace")
        (self.control.source / "start").write_bytes(os.fsencode("\n".join(lines)))
        return f"{control}/start"
