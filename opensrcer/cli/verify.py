"""`opensrcer verify`: Crucible's verdict on anyone's patch, with no model and no daemon."""

import argparse
import os
import signal
import sys
import tempfile
import time
from contextlib import ExitStack, closing
from pathlib import Path

from msgspec import structs

from dispatches.events import Event
from opensrcer import layers
from opensrcer.checkout import Checkout, local_origin, remove
from opensrcer.cli.apply import read_diff
from opensrcer.cli.output import emit, say
from opensrcer.cli.render import VERDICT_STYLES
from opensrcer.crucible.crucible import Crucible
from opensrcer.events.evidence import Judgement, TestPlan
from opensrcer.events.work import Note
from opensrcer.home import Home
from opensrcer.patch import ladder
from opensrcer.sandbox.choose import choose
from opensrcer.settings import Settings
from opensrcer.workflow.origins import has_edits


def run(args: argparse.Namespace) -> int:
    home = Home()
    flags = {name: value for name in ("setup_command", "test_command", "timeout") if (value := getattr(args, name))}
    settings = layers.load(home, os.environ, flags)
    diff = read_diff(args.diff)
    signal.signal(signal.SIGTERM, signal.default_int_handler)
    judgement = _judge(Path(args.repo).expanduser(), diff, settings, home)
    if args.json:
        emit({"verdict": judgement.status} | structs.asdict(judgement))
    else:
        _show(judgement)
    blocked = any(finding.blocks for finding in judgement.findings)
    return 0 if judgement.status in ("proven", "passed") and not blocked else 1


def _judge(repo: Path, diff: bytes, settings: Settings, home: Home) -> Judgement:
    deadline = time.monotonic() + layers.seconds(settings.timeout)
    origin = local_origin(repo)
    home.prepare()
    with ExitStack() as stack:
        folder = Path(tempfile.mkdtemp(prefix="opensrcer-verify-"))
        stack.callback(remove, folder)
        checkout = Checkout(folder, origin)
        if has_edits(repo, checkout):
            _progress(Note(f"Starting from HEAD ({origin.commit[:10]}): your uncommitted edits are left out."))
        patch = _exact(checkout, diff)
        sandbox = stack.enter_context(closing(choose(settings, home, folder.name)))
        crucible = Crucible(checkout, sandbox, settings, home.environments, deadline=deadline, log=_progress)
        return stack.enter_context(closing(crucible)).judge(patch)


def _exact(checkout: Checkout, diff: bytes) -> bytes:
    """The diff as git would write it, with even the files that the repository ignores."""
    files = ladder.apply(checkout, diff, syntax=False).files
    checkout.stage()
    present = [os.fsencode(path) + b"\0" for path in files if not (checkout.tree / path).is_dir()]
    checkout.git("update-index", "--add", "--remove", "-z", "--stdin", stdin=b"".join(present))
    return checkout.diff()


def _progress(event: Event) -> None:
    if isinstance(event, TestPlan):
        say(f"Testing with `{event.command}` ({event.why}).", "dim", file=sys.stderr)
    elif isinstance(event, Note):
        say(event.text, "dim", file=sys.stderr)


def _show(judgement: Judgement) -> None:
    if judgement.output:
        say(judgement.output.rstrip() + "\n", "dim")
    say(f"{judgement.status}: {judgement.reason}", VERDICT_STYLES[judgement.status])
    for label, names in (("fixed", judgement.fixed), ("broken", judgement.broken), ("flaky", judgement.flaky)):
        for name in names[:20]:
            say(f"  {label:8} {name}")
        if len(names) > 20:
            say(f"  {label:8} and {len(names) - 20} more, which --json lists")
    for finding in judgement.findings:
        where = f"{finding.path}: " if finding.path else ""
        say(f"  {'blocked' if finding.blocks else 'finding':8} {where}{finding.text}", "yellow")
