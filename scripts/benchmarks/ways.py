"""Each command and route that calls no model, on a small repository and on a large one."""

import asyncio
import random
import re
import statistics
import subprocess
import tempfile
import time
from collections.abc import Callable
from functools import partial
from pathlib import Path

from mcp import Client, StdioServerParameters

from scripts.benchmarks import trials
from scripts.benchmarks.agents import Opensrcer
from scripts.benchmarks.beside import LARGE_ISSUE
from tests.support import OPENSRCER, git
from tests.user import User
from tests.web.browsing import client

HEAD = ("", "Small", "Large")
ROUNDS = 5
NAMES = 20


def rows(large: Path | None) -> list[tuple[str, ...]]:
    columns = []
    for source in (None, large) if large else (None,):
        with trials.fresh(Opensrcer) as agent:
            git(agent.home, "clone", "-q", source or trials.new_repo(agent), "repo")
            columns.append(_column(agent, agent.home / "repo"))
    return [(label, *(column[label] for column in columns)) for label in columns[0]]


def _column(agent: Opensrcer, repo: Path) -> dict[str, str]:
    """The dispatch has added a line to each of twenty files, and was then stopped."""
    user, paths = agent.user, git(repo, "ls-files", "*.py").splitlines()[:20]
    trials.played(agent, repo, [agent.shell(f"echo 'pass' >> {path}") for path in paths])
    id = trials.last_log(agent).stem
    diff = user.run("diff", id, code=0).stdout

    def apply() -> None:
        user.run("apply", "-", stdin=diff, cwd=repo, code=0)
        git(repo, "checkout", "--", *paths)

    timed: dict[str, Callable[[], object]] = {
        f"`{words[0]}`": partial(user.run, *words, stdin=LARGE_ISSUE, cwd=repo, code=0)
        for words in (["--help"], ["config"], ["show", id], ["diff", id], ["brief", "."], ["locate", "--repo", "."])
    }
    timed["`apply`, 20 files"] = apply
    timed["`checkout`"] = lambda: user.run("checkout", id, Path(tempfile.mkdtemp(dir=agent.home), "new"), code=0)
    with client(user) as api:
        for route in ("", "/lines", "/log", "/diff", "/files", f"/file?path={paths[-1]}"):
            get = partial(api.get, f"/api/dispatches/{id}{route}")
            timed[f"`GET /api/dispatches/ID{route.partition('?')[0]}`"] = lambda get=get: get().raise_for_status()
        column = {
            label: f"{statistics.median(_ms(act) for _ in range(ROUNDS)):,.0f} ms" for label, act in timed.items()
        }
    ours, grep = asyncio.run(_definitions(user, repo))
    return column | {"`find_definition` over MCP; `git grep -P`": f"{ours:.0f} ms; {grep:.0f} ms"}


def _ms(act: Callable[[], object]) -> float:
    began = time.monotonic()
    act()
    return (time.monotonic() - began) * 1000


async def _definitions(user: User, repo: Path) -> tuple[float, float]:
    """Names drawn at random, each asked for once, of a server that has just started."""
    defined = set(re.findall(r"(?m)^(?:class|def) (\w+)", git(repo, "grep", "-hE", "^(class|def) ", "*.py")))
    ours, grep = [], []
    async with Client(StdioServerParameters(command=OPENSRCER, args=["mcp", str(repo)], env=user.env)) as server:
        for name in random.Random(0).sample(sorted(defined), NAMES):
            command = ["git", "grep", "-nP", rf"^\s*(class|def) {name}\b"]
            grep.append(_ms(partial(subprocess.run, command, cwd=repo, capture_output=True, check=True)))
            began = time.monotonic()
            assert name in (await server.call_tool("find_definition", {"name": name})).content[0].text
            ours.append((time.monotonic() - began) * 1000)
    return statistics.median(ours), statistics.median(grep)
