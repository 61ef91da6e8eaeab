"""`opensrcer locate`: from an issue's text to the files and lines most likely at fault."""

import argparse
import sys
from pathlib import Path

from opensrcer.cli.output import emit, say
from opensrcer.code.files import own_checkout
from opensrcer.code.locate import locate
from opensrcer.errors import UsageError


def run(args: argparse.Namespace) -> int:
    repo = own_checkout(Path(args.repo))
    if args.limit < 1:
        raise UsageError("--limit must be 1 or more.")
    if sys.stdin.isatty():
        raise UsageError("Give the issue's text on standard input: opensrcer locate < issue.txt")
    text = sys.stdin.buffer.read().decode("utf-8-sig", errors="replace")
    if "\0" in text:
        raise UsageError("The issue's text looks like UTF-16 or binary. Save it as UTF-8.")
    hits = locate(repo, text, args.limit)
    if args.json:
        emit(hits)
    elif not hits:
        say("Nothing in the repository matches the issue.", file=sys.stderr)
    else:
        say("\n".join(f"{hit.score:4.0%}  {hit.path}:{hit.line}  {hit.why}" for hit in hits))
    return 0
