"""The size of the first request, and the overhead of a step as the history grows."""

import statistics

import msgspec

from scripts.benchmarks import trials
from scripts.benchmarks.agents import Opensrcer
from scripts.benchmarks.project import BUGS

TURNS = 100


def rows() -> list[tuple[str, str]]:
    with trials.fresh(Opensrcer) as agent:
        repo = trials.new_repo(agent)
        moves = [agent.read(repo, BUGS[turn % len(BUGS)].fix.path) for turn in range(TURNS)]
        requests = trials.played(agent, repo, moves, "--max-turns", str(TURNS + 1))
    first, gaps = requests[0], trials.gaps_ms(requests)
    fixed = len(first.raw) - len(msgspec.json.encode(first.prompts[0]))
    made = [(f"first request, with {len(first.tools)} tools, less the issue and briefing", f"{fixed / 1000:.1f} KB")]
    for turn in (15, 50, TURNS):
        label = f"overhead of a read at turn {turn}, with a request of {len(requests[turn].raw) / 1000:.0f} KB"
        made.append((label, f"{statistics.median(gaps[turn - 10 : turn]):.1f} ms"))
    return made
