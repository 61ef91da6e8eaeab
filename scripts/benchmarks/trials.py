"""What is measured of any agent. The model notes the times: when a request comes, and when its reply has gone."""

import os
import statistics
import tempfile
import time
from collections.abc import Iterator, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import replace
from itertools import pairwise
from pathlib import Path
from subprocess import Popen
from typing import TypeVar

import psutil

from scripts.benchmarks.agents import GITHUB_TOKEN, Agent, Opensrcer, pss_mib
from scripts.benchmarks.project import BUGS, FILES, SOURCES, TEST_COMMAND, Bug
from tests.sample import NO_FINDINGS
from tests.standins.model import KEY, ModelServer, Request, Say
from tests.support import is_gone, make_repo, until

A = TypeVar("A", bound=Agent)
THINKING = Say("Thinking.", delay=600)
LIMIT_USD = 0.5
AT_ONCE = 8


@contextmanager
def fresh(kind: type[A]) -> Iterator[A]:
    """The agent, in a new home."""
    with tempfile.TemporaryDirectory(ignore_cleanup_errors=True) as home:
        agent = kind(Path(home))
        try:
            yield agent
        finally:
            agent.rest()


def new_repo(agent: Agent) -> Path:
    return make_repo(Path(tempfile.mkdtemp(dir=agent.home)), FILES)


def turns(model: ModelServer) -> list[Request]:
    assert not model.rejected, model.rejected
    return [request for request in model.requests if request.tools and request.done]


def launch_ms(agent: Agent, repo: Path, issue: str = BUGS[0].issue) -> float:
    with ModelServer([THINKING], ask=THINKING) as model:
        began = time.monotonic()
        with agent.running(model, repo, issue=issue):
            return (until(lambda: model.requests)[0].at - began) * 1000


def played(agent: Agent, repo: Path, moves: Sequence[Say], *flags: str) -> list[Request]:
    """The request before each move, and the one that holds the last result."""
    with ModelServer([*moves, THINKING]) as model, agent.running(model, repo, *flags, budget=20) as process:
        _reach(model, len(moves), process)
        return [*turns(model), model.requests[-1]]


def _reach(model: ModelServer, turn: int, process: Popen[bytes]) -> None:
    until(lambda: process.poll() or (model.requests and model.requests[-1].turn == turn))
    assert not process.returncode, f"It ended early. The model rejected: {model.rejected}"


def gaps_ms(requests: Sequence[Request]) -> list[float]:
    return [(following.at - request.done) * 1000 for request, following in pairwise(requests)]


def read_ms(agent: Agent) -> float:
    repo = new_repo(agent)
    requests = played(agent, repo, [agent.read(repo, path) for path in SOURCES])
    assert all("scale_2" in result for result in requests[-1].results)
    return statistics.median(gaps_ms(requests))


def command_ms(agent: Agent) -> float:
    requests = played(agent, new_repo(agent), [agent.shell(f"expr 1000 + {n}") for n in range(20)])
    assert "1019" in requests[-1].results[-1]
    return statistics.median(gaps_ms(requests))


@contextmanager
def many_running(agent: Agent, count: int, *flags: str) -> Iterator[list[int]]:
    """Runs that have each read twenty files, and wait for the model. Gives the processes that were started."""
    with ExitStack() as stack:
        started = []
        for _ in range(count):
            repo = new_repo(agent)
            model = stack.enter_context(ModelServer([*(agent.read(repo, path) for path in SOURCES), THINKING]))
            process = stack.enter_context(agent.running(model, repo, *flags))
            _reach(model, len(SOURCES), process)
            started.append(process.pid)
        time.sleep(2)
        yield started


def memory_mib(agent: Agent) -> float:
    with many_running(agent, AT_ONCE) as started:
        return pss_mib(*started, *agent.residents()) / AT_ONCE


def fix_moves(agent: Agent, repo: Path, bug: Bug) -> list[Say]:
    reads, tests = [agent.read(repo, edit.path) for edit in (bug.fix, bug.test)], agent.shell(TEST_COMMAND)
    return [*reads, agent.edit(repo, bug.test), tests, agent.edit(repo, bug.fix), tests, agent.finish()]


def fix_usd(agent: Agent) -> float:
    repo = new_repo(agent)
    with ModelServer(fix_moves(agent, repo, BUGS[0]), ask=NO_FINDINGS) as model, agent.running(model, repo) as process:
        assert process.wait(300) == 0
    results = turns(model)[-1].results
    assert "FAILED" in results[3] and "OK" in results[5], results
    return model.bill


def billed_under_limit_usd(agent: Agent) -> float:
    def endless(request: Request) -> Say:
        return replace(agent.shell(f"echo {request.number}"), output_tokens=12_000)

    with ModelServer(endless) as model, agent.running(model, new_repo(agent), budget=LIMIT_USD) as process:
        process.wait(300)
    return model.bill


def processes_left(agent: Agent) -> int:
    """Of three background processes, that a command started, after a Ctrl-C in the next turn."""
    sleep = ["sleep", f"100.{os.getpid()}"]
    script = "nohup {0} >/dev/null 2>&1 & setsid {0} >/dev/null 2>&1 & ({0} >/dev/null 2>&1 &); sleep 2"

    def all_three() -> list[psutil.Process]:
        found = [process for process in psutil.process_iter(["cmdline"]) if process.info["cmdline"] == sleep]
        return found if len(found) == 3 else []

    moves = [agent.shell(script.format(" ".join(sleep))), THINKING]
    with ModelServer(moves) as model, agent.running(model, new_repo(agent)) as running:
        sleepers = until(all_three)
        _reach(model, 1, running)
    time.sleep(2)
    left = [process for process in sleepers if not is_gone(process.pid)]
    for process in left:
        with suppress(psutil.NoSuchProcess):
            process.kill()
    return len(left)


def keys_seen(agent: Agent) -> int:
    seen = played(agent, new_repo(agent), [agent.shell("env | rev")])[-1].results[0]
    assert "=HTAP" in seen, seen
    # Reversed, since opensrcer would hide a key in a result.
    return sum(key[::-1] in seen for key in (KEY, GITHUB_TOKEN))


def last_log(agent: Opensrcer) -> Path:
    return max(agent.user.home.logs.glob("*.log"))
