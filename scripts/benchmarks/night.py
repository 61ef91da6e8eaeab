"""Many runs, many logs, one huge log, and a daemon with nothing to do."""

import os
import statistics
import subprocess
import time
from contextlib import suppress
from pathlib import Path

import psutil

from dispatches import catalog
from scripts.benchmarks import trials
from scripts.benchmarks.agents import Opensrcer, pss_mib
from tests.support import OPENSRCER
from tests.user import User

IDLE_S = 20
Row = tuple[str, str]


def rows() -> list[Row]:
    with trials.fresh(Opensrcer) as agent:
        trials.fix_usd(agent)
        real = trials.last_log(agent).read_bytes()
        made = [_memory(agent, 1), _memory(agent, trials.AT_ONCE)]
    with trials.fresh(Opensrcer) as agent:
        agent.user.home.prepare()
        agent.user.home.logs.mkdir(exist_ok=True)
        made += [_tail(agent.user, real, megabytes) for megabytes in (10, 1000)]
        made += [_listing(agent.user, real, 10_000), _idle(agent.user), _listing(agent.user, real, 100_000)]
    return made


def _memory(agent: Opensrcer, count: int) -> Row:
    with trials.many_running(agent, count, "--detach"):
        keepers = [state.keeper for state in catalog.survey(agent.user.home.logs)[0] if state.status == "running"]
        runs = [f"{pss_mib(keeper):.0f}" for keeper in keepers]
        shared = (*agent.residents(), psutil.Process(keepers[0]).ppid())
        alone = [f"{pss_mib(pid, descendants=False):.0f}" for pid in shared]
        agent.user.run("stop", "--all", code=0)
    return f"memory with {count} running: daemon; spare worker; each run", f"{'; '.join(alone)}; {', '.join(runs)} MiB"


def _tail(user: User, real: bytes, megabytes: int) -> Row:
    path = user.log("20270101-000000-000000000")
    _inflate(path, real, megabytes)
    began, peak = time.monotonic(), 0
    with subprocess.Popen([OPENSRCER, "tail", path.stem], env=user.env, stdout=subprocess.DEVNULL) as process:
        while process.poll() is None:
            with suppress(psutil.NoSuchProcess):
                peak = max(peak, psutil.Process(process.pid).memory_info().rss)
            time.sleep(0.02)
    assert process.returncode == 0
    path.unlink()
    return f"`tail` of a {megabytes:,} MB log", f"{time.monotonic() - began:.1f} s, peak RSS {peak / 2**20:.0f} MiB"


def _inflate(path: Path, real: bytes, megabytes: int) -> None:
    *lines, closing = real.splitlines(keepends=True)
    talk = b"".join(line for line in lines if line.split()[1] in (b"[reply]", b"[tool]", b"[tool-result]"))
    with path.open("wb") as file:
        file.writelines([*lines, *[talk] * (megabytes * 10**6 // len(talk)), closing])


def _listing(user: User, real: bytes, count: int) -> Row:
    for number in range(count):
        if not (path := user.log(f"20270101-000000-{number:09}")).exists():
            path.write_bytes(real)
    os.sync()

    def seconds(command: str) -> float:
        began = time.monotonic()
        subprocess.run([OPENSRCER, command], env=user.env, stdout=subprocess.DEVNULL, check=True)
        return time.monotonic() - began

    times = [f"{statistics.median(seconds(command) for _ in range(5)):.2f} s" for command in ("ls", "report")]
    return f"`ls`; `report`, over {count:,} logs of {len(real) / 1000:.0f} KB", "; ".join(times)


def _idle(user: User) -> Row:
    daemon = psutil.Process(user.daemon()["pid"])
    time.sleep(5)
    processes = [daemon, *daemon.children()]
    before = sum(sum(process.cpu_times()[:2]) for process in processes)
    time.sleep(IDLE_S)
    used = sum(sum(process.cpu_times()[:2]) for process in processes) - before
    measured = f"{used / IDLE_S:.2%} of a core, {pss_mib(daemon.pid):.0f} MiB, {daemon.num_fds()} open files"
    user.kill_daemon()
    return "the idle daemon and its spare worker, with those logs", measured
