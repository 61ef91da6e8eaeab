"""Each agent as a user starts it, and how a scripted model asks it for the same move."""

import json
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator
from contextlib import contextmanager, suppress
from pathlib import Path

import psutil

from opensrcer.cli import client
from scripts.benchmarks.project import BUGS, Edit
from tests import peers
from tests.standins.model import KEY, PRICES, ModelServer, Say, call
from tests.support import OPENSRCER, clean_env
from tests.user import User

MODEL = "claude-sonnet-5-6"
GITHUB_TOKEN = "dummy-github-token-0123456789"
SUMMARY = "Correct the result\n\nIt was wrong for the input in the issue."


class Agent:
    name: str

    def __init__(self, home: Path) -> None:
        self.home = home
        self.env = clean_env(home, PATH=os.defpath, ANTHROPIC_API_KEY=KEY, GITHUB_TOKEN=GITHUB_TOKEN)

    def command(self, issue: str, budget: float) -> list[str]:
        raise NotImplementedError

    def shell(self, command: str) -> Say:
        raise NotImplementedError

    def read(self, repo: Path, path: str) -> Say:
        raise NotImplementedError

    def edit(self, repo: Path, edit: Edit) -> Say:
        raise NotImplementedError

    def finish(self) -> Say:
        raise NotImplementedError

    def residents(self) -> list[int]:
        """The processes that work for it beside those that a user starts."""
        return []

    def rest(self) -> None:
        """End those."""

    @contextmanager
    def running(
        self, model: ModelServer, repo: Path, *flags: str, issue: str = BUGS[0].issue, budget: float = 2
    ) -> Iterator[subprocess.Popen[bytes]]:
        """If it is still running afterwards, it gets a Ctrl-C."""
        env = self.env | {"ANTHROPIC_BASE_URL": model.url, "OPENSRCER_BASE_URL": model.url}
        command = [*self.command(issue, budget), *flags]
        with tempfile.TemporaryFile() as said:
            process = subprocess.Popen(
                command, cwd=repo, env=env, stdin=subprocess.DEVNULL, stdout=said, stderr=said, process_group=0
            )
            try:
                yield process
            except AssertionError as error:
                said.seek(0)
                error.add_note(f"{self.name} said: {said.read()[-2000:].decode(errors='replace')}")
                raise
            finally:
                for number in (signal.SIGINT, signal.SIGKILL):
                    if process.poll() is None:
                        os.killpg(process.pid, number)
                        with suppress(subprocess.TimeoutExpired):
                            process.wait(10)


class Opensrcer(Agent):
    name = "opensrcer"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.user = User(home, **self.env, OPENSRCER_DAILY_CAP=1000, OPENSRCER_MAX_RUNS=8, OPENSRCER_ROUTE="agent")
        self.env = self.user.env

    def command(self, issue: str, budget: float) -> list[str]:
        return [OPENSRCER, "fix", "--repo", ".", "--text", issue, "--model", MODEL, "--budget", str(budget)]

    def shell(self, command: str) -> Say:
        return call("shell", command=command)

    def read(self, repo: Path, path: str) -> Say:
        return call("read_file", path=path)

    def edit(self, repo: Path, edit: Edit) -> Say:
        return call("edit_file", path=edit.path, old=edit.old, new=edit.new)

    def finish(self) -> Say:
        return call("finish", summary=SUMMARY)

    def residents(self) -> list[int]:
        daemon = client.running(self.user.home)
        return [daemon["pid"]] if daemon else []

    def rest(self) -> None:
        self.user.leave()


class Mini(Agent):
    name = "mini-swe-agent"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        kinds = "input_cost_per_token", "cache_read_input_token_cost", "cache_creation_input_token_cost"
        rates = zip((*kinds, "output_cost_per_token"), PRICES[MODEL], strict=True)
        entry = {kind: rate / 1e6 for kind, rate in rates} | {"max_output_tokens": 64_000, "mode": "chat"}
        (home / "prices.json").write_text(json.dumps({MODEL: entry | {"litellm_provider": "anthropic"}}))
        self.env |= {"LITELLM_MODEL_REGISTRY_PATH": f"{home}/prices.json", "LITELLM_LOCAL_MODEL_COST_MAP": "True"}
        self.env["MSWEA_CONFIGURED"] = "true"

    def command(self, issue: str, budget: float) -> list[str]:
        program = str(peers.mini_swe_agent() / "mini")
        return [program, "--yolo", "--exit-immediately", "-m", f"anthropic/{MODEL}", "-t", issue, "-l", str(budget)]

    def shell(self, command: str) -> Say:
        return call("bash", command=command)

    def read(self, repo: Path, path: str) -> Say:
        return self.shell(f"cat {path}")

    def edit(self, repo: Path, edit: Edit) -> Say:
        return self.shell(f"printf %s {shlex.quote(edit.diff)} | git apply")

    def finish(self) -> Say:
        return Say(SUMMARY) + self.shell("echo COMPLETE_TASK_AND_SUBMIT_FINAL_OUTPUT")


class Claude(Agent):
    name = "Claude Code"

    def __init__(self, home: Path) -> None:
        super().__init__(home)
        self.env["CLAUDE_CODE_DISABLE_NONESSENTIAL_TRAFFIC"] = "1"

    def command(self, issue: str, budget: float) -> list[str]:
        allowed = ["--permission-mode", "acceptEdits", "--allowedTools", "Read,Edit,Bash"]
        program = str(peers.claude_code() / "claude")
        return [program, "-p", issue, *allowed, "--model", MODEL, "--max-budget-usd", str(budget)]

    def shell(self, command: str) -> Say:
        return call("Bash", command=command)

    def read(self, repo: Path, path: str) -> Say:
        return call("Read", file_path=str(repo / path))

    def edit(self, repo: Path, edit: Edit) -> Say:
        return call("Edit", file_path=str(repo / edit.path), old_string=edit.old, new_string=edit.new)

    def finish(self) -> Say:
        return Say(SUMMARY)


class BareClaude(Claude):
    name = "Claude Code `--bare`"

    def command(self, issue: str, budget: float) -> list[str]:
        return [*super().command(issue, budget), "--bare"]


def pss_mib(*pids: int, descendants: bool = True) -> float:
    """Proportional memory: a page that several processes share is split among them."""
    processes = {psutil.Process(pid) for pid in pids}
    if descendants:
        processes |= {child for process in processes for child in process.children(recursive=True)}
    total = 0
    for process in processes:
        with suppress(psutil.NoSuchProcess):
            total += process.memory_full_info().pss
    return total / 2**20
