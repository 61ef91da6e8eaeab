"""A bad night, from a seed: workers and the daemon are killed at random, and the provider fails.

The stand-ins' own books then show whether a promise broke. Usage: python -m scripts.chaos [--dispatches N] [--kills N]
"""

import argparse
import json
import os
import random
import re
import signal
import sys
import tempfile
import time
from collections import Counter
from contextlib import suppress
from pathlib import Path
from typing import Any

import psutil

from dispatches import catalog, log
from dispatches.events import Started
from tests import sample
from tests.standins.github import GitHubStandIn
from tests.standins.model import KEY, Fault, ModelServer, Request, call, endless
from tests.support import is_gone, until
from tests.user import User

BUDGET = 0.6
FAULTS = (429, 529, "cut", "dropped", "stream_error")
LINGER = call("shell", command="setsid sleep 86399 & (nohup sleep 86399 &); sleep 0.2")


class Night:
    def __init__(self, user: User, hub: GitHubStandIn, seed: int, dispatches: int) -> None:
        self.user = user
        self.chance = random.Random(seed)
        self.cap = round(max(4 * BUDGET, 0.25 * dispatches), 2)
        self.repo = hub.add_repo("acme/stats", sample.FILES)
        self.issues = [self.repo.add_issue(f"mean() fails, case {n}", "See stats.py.") for n in range(dispatches)]
        faults = {n: Fault(self.chance.choice(FAULTS)) for n in range(100 * dispatches) if self.chance.random() < 0.04}
        self.model = ModelServer(self._reply, ask=sample.NO_FINDINGS, faults=faults)
        self.seen: set[psutil.Process] = set()
        self.daemon_use: list[tuple[float, int]] = []
        settings = {"BASE_URL": self.model.url, "ROUTE": "agent", "DAILY_CAP": self.cap + 1, "MAX_RUNS": 4}
        user.env |= hub.env | {"ANTHROPIC_API_KEY": KEY} | {f"OPENSRCER_{k}": str(v) for k, v in settings.items()}

    @staticmethod
    def _reply(request: Request) -> Any:
        """Every tenth model never stops. The rest fix the bug, and make good a step that a kill has cut."""
        if _case(request) % 10 == 9:
            return endless(8000)(request)
        return [sample.ADD_TEST, LINGER, sample.FIX_SOURCE, sample.FINISH][request.turn % 4]

    def run(self, kills: int) -> int:
        flags = ("--budget", BUDGET, "--batch-budget", self.cap, "--publish", "--detach")
        self.user.run("fix", *(issue.url for issue in self.issues), *flags, code=0)
        moments = sorted(self.chance.uniform(0, len(self.issues) - 2) for _ in range(kills))
        done, progress = 0, (0, time.monotonic())
        while (ended := sum(state.status == "ended" for state in self._states())) < len(self.issues):
            self._observe()
            if ended > progress[0]:
                progress = ended, time.monotonic()
            elif time.monotonic() - progress[1] > 300:
                break
            if done < kills and ended >= moments[done]:
                done += self._kill()
            time.sleep(self.chance.uniform(0, 0.3))
        return done

    def _states(self) -> list[Any]:
        return catalog.survey(self.user.home.logs)[0]

    def _observe(self) -> None:
        daemon = psutil.Process(self.user.daemon()["pid"])
        if time.time() - daemon.create_time() > 3:
            self.daemon_use.append((round(daemon.memory_info().rss / 2**20, 1), daemon.num_fds()))
        for state in self._states():
            with suppress(psutil.NoSuchProcess):
                self.seen.update(psutil.Process(state.keeper).children(recursive=True) if state.keeper else ())

    def _kill(self) -> bool:
        workers = [state.pid for state in self._states() if state.pid]
        if self.chance.random() < 0.15:
            self.user.kill_daemon()
            self.user.run("resume", "--all", code=0)
            return True
        with suppress(ProcessLookupError, IndexError):
            os.kill(self.chance.choice(workers), signal.SIGKILL)
            return True
        return False

    def broken_promises(self) -> dict[str, Any]:
        states, bills = {state.subject: state for state in self._states()}, Counter[str]()
        for request in self.model.requests:
            bills[self.issues[_case(request)].url.lower()] += request.usd if not request.rejection else 0
        pulls = Counter(re.findall(r"Fixes #(\d+)", "".join(pull.body for pull in self.repo.pulls)))
        published = sum(state.outcome == "published" for state in states.values())
        keepers = [e.keeper for path in self.user.home.logs.iterdir() for e in log.read(path) if isinstance(e, Started)]
        with suppress(AssertionError):
            until(lambda: all(map(is_gone, keepers)), 5)
        checks = {
            "lost": len(self.issues) - len(states),
            "stuck": [state.id for state in states.values() if state.status != "ended"],
            "failed": [state.reason for state in states.values() if state.outcome in ("error", "blocked", "ready")],
            "over a budget": [subject for subject, usd in bills.items() if usd > BUDGET + 1e-9],
            "over the cap": self.model.bill > self.cap + 1e-9,
            "counted under the bill": [s for s, usd in bills.items() if states[s].cost_usd < usd - 1e-6],
            "rejected requests": self.model.rejected,
            "doubled pull requests": [number for number, count in pulls.items() if count > 1],
            "unrecorded pull requests": len(self.repo.pulls) - published,
            "processes left": [p.pid for p in self.seen if p.is_running() and not is_gone(p.pid)],
        }
        return {name: found for name, found in checks.items() if found}


def _case(request: Request) -> int:
    found = re.search(rb"case (\d+)", request.raw)
    return int(found[1]) if found else 0


def chaos(folder: Path, seed: int, dispatches: int, kills: int) -> dict[str, Any]:
    user = User(folder / "home")
    with GitHubStandIn(folder / "github") as hub:
        night = Night(user, hub, seed, dispatches)
        try:
            killed, use = night.run(kills), night.daemon_use
            halves = (use[: len(use) // 2], use[len(use) // 2 :])
            return {
                "broken": night.broken_promises(),
                "kills": killed,
                "outcomes": Counter(summary["outcome"] for summary in user.json("ls")),
                "billed_usd": night.model.bill,
                "cap_usd": night.cap,
                "daemon_peak_mib_and_files_by_half": [
                    [max(each) for each in zip(*half, strict=True)] for half in halves
                ],
            }
        finally:
            user.leave()
            night.model.close()


if __name__ == "__main__":
    parser = argparse.ArgumentParser(description=__doc__)
    for name, default in (("--seed", 1), ("--dispatches", 200), ("--kills", 100)):
        parser.add_argument(name, type=int, default=default)
    args = parser.parse_args()
    with tempfile.TemporaryDirectory() as scratch:
        result = chaos(Path(scratch), args.seed, args.dispatches, args.kills)
    print(json.dumps(result, indent=2))
    sys.exit(bool(result["broken"]))
