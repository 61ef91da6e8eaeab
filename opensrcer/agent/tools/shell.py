"""The model's commands. They all run in the sandbox, whatever the approval policy."""

import re
import time
from functools import partial
from pathlib import Path
from typing import Any

from dispatches.journal import Journal
from opensrcer.agent.approvals import Guarded
from opensrcer.agent.compaction import clipped
from opensrcer.agent.streaming import Streamer
from opensrcer.agent.tools import limits
from opensrcer.crucible.crucible import Crucible
from opensrcer.events.conversation import Reply, ToolResult
from opensrcer.tool import Effect, Tool, ToolError

LONGEST_OUTPUT = 16_000
_COLOUR = re.compile(r"\x1b\[[0-9;?]*[A-Za-z]")
_STATUS = re.compile(r"\[(exit code \d+|timed out after .*)\]\Z")


class Shell:
    def __init__(self, journal: Journal, crucible: Crucible) -> None:
        self._journal = journal
        self._crucible = crucible

    def tool(self, *, may_widen: bool) -> Tool:
        def shell(command: str, timeout: int = 120) -> str:
            """Run bash at the repository's root, with its dependencies installed. There is no network and no input,
            git is read-only, and only changes to the tree outlast the command. `timeout` is in seconds."""
            return self._run(command, timeout)

        return self._widening() if may_widen else Guarded(shell, "command", self._guard)

    def _widening(self) -> Tool:
        def shell(command: str, timeout: int = 120, host: str = "", path: str = "") -> str:
            """Run bash at the repository's root, with its dependencies installed. There is no network and no input,
            git is read-only, and only changes to the tree outlast the command. `timeout` is in seconds. If the sandbox
            blocked a command, repeat it with the one `host` to reach or `path` to read, and the user is asked."""
            return self._run(command, timeout, host, path)

        return Guarded(shell, "command", self._widening_guard)

    def _guard(self, arguments: dict[str, Any]) -> Effect:
        limits.refuse_destructive(arguments["command"])
        return "command"

    def _widening_guard(self, arguments: dict[str, Any]) -> Effect:
        effect, host, path = self._guard(arguments), arguments["host"], arguments["path"]
        if not (host or path):
            return effect
        if host and path:
            raise ToolError("Ask for one host or one path, not both.")
        if not self._has_failed(arguments["command"]):
            raise ToolError("Run exactly this command in the sandbox first. Ask for more only if it fails there.")
        if host:
            limits.check_host(host)
        else:
            limits.check_readable(Path(path), self._journal.path.parent.parent)
        return "outside"

    def _has_failed(self, command: str) -> bool:
        calls = (call for reply in self._journal.all(Reply) for call in reply.calls if isinstance(call.arguments, dict))
        ids = {call.id for call in calls if call.name == "shell" and call.arguments.get("command") == command}
        return any(result.id in ids and _STATUS.search(result.text) for result in self._journal.all(ToolResult))

    def _run(self, command: str, timeout: int, host: str = "", path: str = "") -> str:
        seconds = max(1, min(timeout, self._journal.deadline - time.monotonic()))
        with Streamer(self._journal) as streamer:
            result = self._crucible.shell(
                command,
                timeout_s=seconds,
                on_output=partial(streamer.add, "output"),
                hosts=[host] if host else [],
                readable=[Path(path)] if path else [],
            )
        output = clipped(_COLOUR.sub("", result.output), LONGEST_OUTPUT, " Filter the output, as with grep or tail.")
        if result.timed_out:
            return f"{output.rstrip()}\n[timed out after {seconds:.0f} s]".lstrip("\n")
        return f"{output.rstrip()}\n[exit code {result.code}]".lstrip("\n") if result.code else output
