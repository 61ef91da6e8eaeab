"""`ls`, `show`, `tail` and `diff`. They read the logs, and need no daemon."""

import sys
from argparse import Namespace
from collections.abc import Iterator
from pathlib import Path

from dispatches import catalog, lines, log
from dispatches.events import Damaged
from opensrcer import views
from opensrcer.cli import client, render
from opensrcer.cli.output import emit, say
from opensrcer.home import Home


def ls(args: Namespace) -> int:
    summaries, problems = views.listing(Home(), attended=client.is_running(Home()))
    if args.json:
        emit(summaries)
    else:
        say(render.listing(summaries) if summaries else "No dispatches yet. Try `opensrcer demo`, which costs nothing.")
    for problem in problems:
        say(problem, "yellow", file=sys.stderr)
    return 0


def show(args: Namespace) -> int:
    detail = views.detail(views.find(Home(), args.id), attended=client.is_running(Home()))
    emit(detail) if args.json else render.whole(detail)
    return 0


def diff(args: Namespace) -> int:
    story = views.Story(views.find(Home(), args.id))
    detail = story.detail()
    if detail.left_out:
        say(
            f"The base has moved, and this part has yet to be made again:\n{detail.left_out}", "yellow", file=sys.stderr
        )
    if args.json:
        emit({"id": detail.id, "base": detail.base and detail.base.commit, "diff": detail.diff})
    elif not detail.diff:
        say("It has changed nothing.", file=sys.stderr)
    elif sys.stdout.isatty():
        for line in detail.diff.removesuffix("\n").split("\n"):
            say(line.removesuffix("\r"), {"+": "green", "-": "red", "@": "cyan"}.get(line[:1], ""))
    else:
        sys.stdout.buffer.write(story.patch)
    return 0


def tail(args: Namespace) -> int:
    """With --json, the events are one list, printed as they come."""
    separator, code = b"[", 0
    try:
        for line, damaged in _lines(views.find(Home(), args.id)):
            words, _, data = line.partition(b"\t")
            if damaged:
                say("(a damaged line)", "yellow", file=sys.stderr)
            elif args.json:
                sys.stdout.buffer.write(separator + data)
                separator = b","
            else:
                say(words.decode(errors="replace"), flush=False)
    except KeyboardInterrupt:
        code = 130
    if args.json:
        sys.stdout.buffer.write(b"]\n" if separator == b"," else b"[]\n")
    return code


def _lines(path: Path) -> Iterator[tuple[bytes, bool]]:
    """Each line, and whether it is damaged, for as long as the dispatch is under way."""
    views.state_of(path)
    reader = catalog.Reader(path, whole=True)
    for _ in reader.tail.wake_ups():
        alive = log.is_alive(path)
        for line in reader.tail.lines():
            if event := lines.decode(line):
                reader.take(event)
            yield line, isinstance(event, Damaged)
        sys.stdout.flush()
        status = reader.state.status
        if status == "queued" and not client.is_running(Home()):
            say("No daemon is running, so it waits for `opensrcer resume --all`.", "yellow", file=sys.stderr)
            return
        if status != "queued" and not (status == "running" and (alive or log.is_alive(path))):
            return
