"""`opensrcer apply`: land a diff on the current directory, all or nothing."""

import argparse
import sys
from pathlib import Path

from opensrcer import git
from opensrcer.cli.output import emit, say
from opensrcer.errors import UsageError
from opensrcer.patch.ladder import apply


def run(args: argparse.Namespace) -> int:
    try:
        diff = sys.stdin.buffer.read() if str(args.diff) == "-" else Path(args.diff).read_bytes()
    except OSError as error:
        raise UsageError(f"{args.diff}: {error.strerror}. Give the path of a diff, or - for standard input.") from error
    applied = apply(git.Repo(Path.cwd()), diff)
    if args.json:
        emit(applied._asdict())
    else:
        say(f"Applied (rung: {applied.rung}): {', '.join(applied.files)}")
    return 0
