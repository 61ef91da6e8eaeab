"""One headless Claude Code, in an empty home of its own. It sees no key, no repository and no setting of either."""

import os
import shutil
import signal
import subprocess
import threading
from collections.abc import Iterator, Sequence
from contextlib import suppress
from pathlib import Path
from uuid import uuid4

import msgspec

from dispatches.events import now
from opensrcer.agent.claude.bodies import SERVER, TOOL_PREFIX
from opensrcer.agent.claude.relay import Call, Relay
from opensrcer.agent.providers.messages_api import Json, turns
from opensrcer.agent.providers.protocol import Message, Request
from opensrcer.errors import Refusal

_FLAGS = (
    *("--print", "--bare", "--no-session-persistence", "--disable-slash-commands", "--strict-mcp-config"),
    *("--setting-sources", "", "--tools", "", "--permission-mode", "dontAsk", "--allowedTools", f"{TOOL_PREFIX}*"),
    *("--input-format", "stream-json", "--output-format", "stream-json", "--verbose"),
    *("--mcp-config", "mcp.json", "--system-prompt-file", "system.txt"),
)
_A_DAY_MS = str(24 * 3600 * 1000)
_ENVIRONMENT = {
    "CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC": "1",
    "CLAUDE_CODE_DISABLE_ATTACHMENTS": "1",  # Or `@path` in an issue would attach that file.
    "CLAUDE_CODE_RESUME_INTERRUPTED_TURN": "1",
    "MAX_MCP_OUTPUT_TOKENS": "1000000",
    # Compacting, retrying and timing out are done by the worker, where they are logged.
    "DISABLE_AUTO_COMPACT": "1",
    "CLAUDE_CODE_MAX_RETRIES": "0",
    "API_TIMEOUT_MS": _A_DAY_MS,
    "CLAUDE_STREAM_FIRST_BYTE_TIMEOUT_MS": _A_DAY_MS,
    "API_FORCE_IDLE_TIMEOUT": "0",
}


class Process:
    def __init__(self, program: str, home: Path, model: str, request: Request, idle_s: float) -> None:
        self.relay = Relay(request.tools, idle_s)
        self._home = home
        home.mkdir(0o700, parents=True)
        command = [program, *_FLAGS, "--model", model, *(["--effort", request.effort] if request.effort else [])]
        command += self._furnish(request, model)
        env = _ENVIRONMENT | {"PATH": os.environ.get("PATH", os.defpath), "HOME": str(home), "TMPDIR": str(home)}
        env |= {"ANTHROPIC_BASE_URL": self.relay.url, "ANTHROPIC_API_KEY": self.relay.token}
        try:
            with (home / "input").open("rb") as given, (home / "output").open("wb") as said:
                self._child = subprocess.Popen(
                    command, cwd=home, env=env, stdin=given, stdout=said, stderr=said, process_group=0
                )
        except OSError as error:
            self._clear()
            raise Refusal(f"{program} can't be run: {error.strerror}. Install Claude Code again.") from error
        threading.Thread(target=self._watch, daemon=True).start()

    def _furnish(self, request: Request, model: str) -> list[str]:
        """Write what it starts from, and return the arguments that this calls for."""
        server = {"type": "http", "url": f"{self.relay.url}/mcp", "headers": {"x-api-key": self.relay.token}}
        (self._home / "mcp.json").write_bytes(msgspec.json.encode({"mcpServers": {SERVER: server}}))
        (self._home / "system.txt").write_bytes(request.system.encode())
        entries = list(_session(request.messages, model))
        lines = msgspec.json.Encoder().encode_lines
        if len(entries) == 1:
            # Marked as composed, a prompt that starts with a slash is not taken for a command.
            prompt = {"type": "user", "message": entries[0]["message"], "client_composed": True}
            (self._home / "input").write_bytes(lines([prompt]))
            return []
        (self._home / "input").touch()
        (self._home / "session.jsonl").write_bytes(lines(entries))
        return ["--resume", str(self._home / "session.jsonl")]

    def _watch(self) -> None:
        self._child.wait()
        self.relay.calls.put(None)

    def first_call(self) -> Call:
        if call := self.relay.next_call():
            return call
        what = "stayed silent" if self._child.returncode is None else "ended"
        raise Refusal(
            f"Claude Code {what} before it called the model ({self._last_words()}). "
            "Check that `claude --version` gives 2.1 or newer and resume, or use --engine builtin."
        )

    def _last_words(self) -> str:
        lines = (self._home / "output").read_text(errors="replace").strip().splitlines() or ["it said nothing"]
        with suppress(msgspec.DecodeError):
            last = msgspec.json.decode(lines[-1], type=Json)
            lines.append(str(last.get("result") or last.get("errors") or "it gave no reason"))
        return lines[-1][:300]

    def end(self) -> None:
        if self._child.returncode is None:
            with suppress(ProcessLookupError):
                os.killpg(self._child.pid, signal.SIGKILL)
        self._child.wait()
        self._clear()

    def _clear(self) -> None:
        self.relay.close()
        shutil.rmtree(self._home)


def _session(messages: Sequence[Message], model: str) -> Iterator[Json]:
    """The history as a saved session. Thinking is left out: it is signed with a request that we can't rebuild."""
    session, parent = str(uuid4()), None
    for turn in turns(messages, len(messages)):
        own = str(uuid4())
        for block in turn["content"]:
            if block["type"] == "tool_use":
                block["name"] = TOOL_PREFIX + block["name"]
            elif block["type"] == "tool_result" and not block["is_error"]:
                # In the form that it sent before, so that the cache still holds.
                block["content"] = [{"type": "text", "text": block["content"]}]
                del block["is_error"]
        message = turn | {"id": f"msg_{own}", "model": model} if turn["role"] == "assistant" else turn
        entry = {"type": turn["role"], "uuid": own, "parentUuid": parent, "sessionId": session, "timestamp": now()}
        yield entry | {"message": message}
        parent = own
