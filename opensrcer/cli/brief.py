"""`opensrcer brief`: what a repository is, with no model."""

import argparse
from pathlib import Path

from opensrcer.cli.output import emit, say
from opensrcer.code import files
from opensrcer.code.brief import Brief, brief, facts
from opensrcer.crucible.detect import test_command


def run(args: argparse.Namespace) -> int:
    repo = files.whole_checkout(Path(args.path))
    found = brief(repo)
    found.test_command = test_command(repo)
    if args.json:
        emit(found)
    else:
        _show(found)
    return 0


def _show(found: Brief) -> None:
    for fact in facts(found):
        say(fact)
    if not found.test_command:
        say("Test command: none found. Name one as test_command in .opensrcer.toml.")
    say(f"Guidance: {', '.join(guide.path for guide in found.guidance) or 'none found'}")
    say("AI policy:" if found.ai_policy else "AI policy: none found")
    for passage in found.ai_policy:
        say(f"\n{passage.path}:{passage.line}", "bold")
        say(passage.text)
