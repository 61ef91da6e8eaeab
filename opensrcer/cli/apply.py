"""`opensrcer apply`: land a diff on the current directory, all or nothing."""

import argparse
import sys
from pathlib import Path

from opensrcer import git
from opensrcer.cli.output import emit, say
from opensrcer.errors import UsageError
from opensrcer.patch.ladder import apply


def read_diff(name: str | Path) -> bytes:
    try:
        return sys.stdin.buffer.read() if str(name) == "-" else Path(name).read_bytes()
    except OSError as error:
        raise UsageError(f"{name}: {error.strerror}. Give the path of a diff, or - for standard input.") from error


def run(args: argparse.Namespace) -> int:
    applied = apply(git.Repo(Path.cwd()), read_diff(args.diff))
    if args.json:
        emit(applied._asdict())
    else:
        say(f"Applied (rung: {applied.rung}): {', '.join(applied.files)}")
    return 0
