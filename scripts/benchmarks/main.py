"""Runs the sections that were asked for, in a network that has only loopback, and prints a table for each."""

import argparse
import os
import platform
import signal
import subprocess
import sys
import tempfile
from collections.abc import Sequence
from importlib import import_module
from pathlib import Path

import psutil

from tests import peers
from tests.support import clean_env

SECTIONS = {
    "beside": "Beside the peers",
    "loop": "The loop",
    "routes": "Tokens by route",
    "ways": "Commands and routes",
    "night": "Many logs and runs",
    "page": "The dashboard",
}


def main() -> int:
    parser = argparse.ArgumentParser("scripts/bench", description="Needs Linux, bubblewrap, npm and Chromium.")
    parser.add_argument("sections", nargs="*", metavar="SECTION", help=f"{', '.join(SECTIONS)} (default: all)")
    parser.add_argument("--large", type=Path, metavar="PATH", help="a large Python repository, to time work on too")
    parser.add_argument("--inside", action="store_true", help=argparse.SUPPRESS)
    args = parser.parse_args()
    sections = args.sections or list(SECTIONS)
    if unknown := set(sections) - set(SECTIONS):
        parser.error(f"there is no section {unknown.pop()}; choose from {', '.join(SECTIONS)}")
    if args.large and not args.large.is_dir():
        parser.error(f"{args.large} is not a folder")
    if not args.inside:
        return _go_offline(sections)
    assert peers.is_offline()
    signal.signal(signal.SIGINT, signal.default_int_handler)  # If we ignored Ctrl-C, the agents would too.
    print(
        f"{os.cpu_count()} cores, {psutil.virtual_memory().total / 2**30:.0f} GiB, Python {platform.python_version()}"
    )
    for name in sections:
        load, module = os.getloadavg()[0], import_module(f"scripts.benchmarks.{name}")
        rows = module.rows(args.large) if name in ("beside", "ways", "page") else module.rows()
        print(f"\n## {SECTIONS[name]}\n\n{_table(getattr(module, 'HEAD', ('', 'Measured')), rows)}")
        print(f"\nLoad average: {load:.1f} before, {os.getloadavg()[0]:.1f} after.", flush=True)
    return 0


def _go_offline(sections: list[str]) -> int:
    if "beside" in sections:
        peers.claude_code()
        peers.mini_swe_agent()
    with tempfile.TemporaryDirectory() as home:
        env = clean_env(home, TMPDIR=home, PYTHONPATH=Path(__file__).parents[2])
        command = [*peers.OFFLINE, sys.executable, "-P", "-m", "scripts.benchmarks.main", "--inside", *sys.argv[1:]]
        return subprocess.run(command, env=env).returncode


def _table(head: Sequence[str], rows: Sequence[Sequence[str]]) -> str:
    return "\n".join(f"| {' | '.join(row)} |" for row in (head, ["---"] * len(head), *rows))


if __name__ == "__main__":
    sys.exit(main())
