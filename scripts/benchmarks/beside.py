"""opensrcer and its peers, in turn, on the same scripted work."""

import statistics
import tempfile
from collections.abc import Callable, Sequence
from contextlib import ExitStack
from pathlib import Path

from scripts.benchmarks import trials
from scripts.benchmarks.agents import Agent, BareClaude, Claude, Mini, Opensrcer
from tests.support import git

KINDS = (Opensrcer, Mini, Claude, BareClaude)
HEAD = ("", *(kind.name for kind in KINDS), "Ours / best peer")
PROMISES = (trials.billed_under_limit_usd, trials.processes_left, trials.keys_seen)
LARGE_ISSUE = (
    "Parsing a date fails on a leap day\n\n`parse_date('2024-02-29')` raises ValueError. It should give a date."
)


def rows(large: Path | None) -> list[Sequence[str]]:
    with ExitStack() as stack:
        agents = [stack.enter_context(trials.fresh(kind)) for kind in KINDS]
        small = trials.new_repo(agents[0])

        def row(label: str, form: str, measure: Callable[[Agent], float], rounds: int = 1) -> Sequence[str]:
            taken = zip(*([measure(agent) for agent in agents] for _ in range(rounds)), strict=True)
            ours, *theirs = map(statistics.median, taken)
            ratio = "" if measure in PROMISES else f"{ours / min(theirs):.2f}"
            return label, *map(form.format, (ours, *theirs)), ratio

        def cold_ms(agent: Agent) -> float:
            agent.rest()
            return trials.launch_ms(agent, small)

        made = [
            row("launch to first request, no daemon yet", "{:,.0f} ms", cold_ms, 3),
            row("launch to first request, daemon warm", "{:,.0f} ms", lambda agent: trials.launch_ms(agent, small), 9),
        ]
        if large:
            clone = Path(stack.enter_context(tempfile.TemporaryDirectory()))
            git(".", "clone", "-q", large, clone)
            label = f"the same, in {len(git(clone, 'ls-files').splitlines()):,} files"
            made.append(row(label, "{:,.0f} ms", lambda agent: trials.launch_ms(agent, clone, LARGE_ISSUE), 3))
        return [
            *made,
            row("overhead a step: a read", "{:.1f} ms", trials.read_ms, 3),
            row("overhead a step: a command", "{:.1f} ms", trials.command_ms, 3),
            row(f"memory a run, at {trials.AT_ONCE} runs", "{:.0f} MiB", trials.memory_mib),
            row("the bill for one scripted fix", "${:.4f}", trials.fix_usd),
            row(f"billed under a limit of ${trials.LIMIT_USD:.2f}", "${:.3f}", trials.billed_under_limit_usd),
            row("processes left after Ctrl-C", "{:.0f} of 3", trials.processes_left),
            row("keys that the shell sees", "{:.0f} of 2", trials.keys_seen),
        ]
