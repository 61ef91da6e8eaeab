"""Following a dispatch's log as it runs."""

import shutil
import sys
import termios
import time
from argparse import Namespace

from dispatches import catalog, log, queue
from dispatches.events import Closed, Event, Held, State
from opensrcer import views
from opensrcer.cli import client, render
from opensrcer.cli.output import emit, harmless, say
from opensrcer.events import conversation, evidence, work
from opensrcer.home import Home

DONE = ("published", "ready", "answered")
_UNATTENDED_S = 5


def follow(home: Home, id: str, args: Namespace, offset: int = 0) -> int:
    """Show what happens after `offset`, then the result."""
    if getattr(args, "detach", False):
        detail = views.detail(home.logs / f"{id}.log")
        emit(detail) if args.json else say(f"{id} is {detail.status}. Follow it with `{detail.next}`.")
        return 0
    screen = Screen(quiet=args.json)
    while (state := until_rest(home, id, screen, offset)).status == "waiting" and sys.stdin.isatty() and not args.json:
        offset = (home.logs / f"{id}.log").stat().st_size
        ask_approval(home, id)
    return conclude(home, state.id, args)


def stopped(home: Home, id: str, args: Namespace) -> int:
    until_rest(home, id, Screen(quiet=True))
    return conclude(home, id, args)


def conclude(home: Home, id: str, args: Namespace) -> int:
    done = getattr(args, "done", DONE)
    detail = views.detail(home.logs / f"{id}.log", attended=client.is_running(home))
    never_began = detail.outcome in ("error", "blocked") and not detail.cost_usd and not detail.diff
    if args.json:
        emit(detail)
    elif not never_began:
        say()
        render.result(detail)
    if detail.outcome not in done and (args.json or never_began):
        say(f"opensrcer: {detail.reason}", "red", file=sys.stderr)
    return int(detail.outcome not in done)


def ask_approval(home: Home, id: str) -> None:
    detail = views.detail(home.logs / f"{id}.log")
    if asked := detail.approval:
        termios.tcflush(sys.stdin, termios.TCIFLUSH)  # What was typed before the question is no answer to it.
        say(f"The model wants to use {asked.name}:", "yellow")
        say(asked.action)
        say("Allow it? [y/N] ", "bold", end="")
        answer = {"allowed": sys.stdin.readline().strip().lower() in ("y", "yes"), "id": asked.id}
        client.post(home, f"/api/dispatches/{id}/decide", answer | client.supply_for(home, detail.request))


def until_rest(home: Home, id: str, screen: "Screen", offset: int = 0) -> State:
    """Return once the dispatch has ended, waits for a person, or has nobody left to start it."""
    reader, attended = catalog.Reader(home.logs / f"{id}.log", whole=True), time.monotonic()
    try:
        for _ in reader.tail.wake_ups():
            for event in reader.tail.events():
                reader.take(event)
                if reader.tail.offset > offset:
                    screen.event(event, reader.state)
            state = reader.state
            if state.status in ("ended", "waiting"):
                break
            screen.status(state)
            if _is_attended(home, reader):
                attended = time.monotonic()
            elif time.monotonic() - attended > _UNATTENDED_S:
                break
    finally:
        screen.clear()
    return reader.state


def _is_attended(home: Home, reader: catalog.Reader) -> bool:
    if reader.state.status == "running":
        return log.is_alive(reader.path)
    return reader.state.reason != queue.NO_KEYS and client.is_running(home)


class Screen:
    """A line for each step; and in a terminal, a last line with the phase, the spend and the time.

    Without `steps`, it only says what holds the dispatch back.
    """

    def __init__(self, *, quiet: bool = False, steps: bool = True) -> None:
        self._quiet = quiet
        self._live = not quiet and sys.stdout.isatty()
        self._steps = steps
        self._held = ""

    def event(self, event: Event, state: State) -> None:
        if not self._quiet and self._steps and (line := step_line(event, state)):
            self.clear()
            say(*line)

    def status(self, state: State) -> None:
        if not (self._quiet or self._steps) and state.status == "queued" and state.reason not in ("", self._held):
            self._held = state.reason
            self.clear()
            say(f"{state.title}: {state.reason}", "yellow")
        if self._live:
            doing = state.facts.get("phase", state.status) if state.status == "running" else state.status
            line = f"{doing} · {render.spend(state)} · {render.duration(catalog.elapsed_s(state))}"
            print("\r\x1b[K" + harmless(line)[: shutil.get_terminal_size().columns - 1], end="", flush=True)

    def clear(self) -> None:
        if self._live:
            print("\r\x1b[K", end="", flush=True)


def step_line(event: Event, state: State) -> tuple[str, str] | None:
    match event:
        case work.Phase():
            return f"{work.PHASES.index(event.name) + 1}/7 {event.name:<15} {render.spend(state)}", "bold"
        case work.Base():
            return f"    {event.branch} at {event.commit[:12]}: {event.why}", "dim"
        case evidence.TestPlan():
            return f"    tests: {render.one_line(event.command)}", "dim"
        case conversation.ToolStarted():
            return f"    {event.name} {render.one_line(event.summary)}", ""
        case evidence.Judgement():
            return f"    Crucible: {event.status}. {event.reason}", render.VERDICT_STYLES[event.status]
        case work.Note():
            return f"    {event.text}", "yellow" if event.warning else "dim"
        case Held() | Closed(status="queued"):
            return f"    {event.reason}", "yellow"
    return None
