"""The dashboard in Chromium: append to screen, opening a long log, the page's memory, and a briefing."""

import shutil
import statistics
import tempfile
import time
from collections.abc import Iterator
from pathlib import Path

import psutil
from playwright.sync_api import BrowserContext

from dispatches import lines
from dispatches.events import Event, Reserved, Settled, Tokens
from opensrcer.events.conversation import Reply, Stream, ToolResult, ToolStarted
from opensrcer.events.work import Note
from tests.standins.github import GitHubStandIn
from tests.support import until
from tests.user import User
from tests.web.browsing import chromium, client, visit
from tests.web.logs import Live

APPENDS = 100
TURN_LINES = 100
# Each note holds the time of its append. It counts as on screen at the frame after it enters the page.
_TIME_NOTES = """() => {
    window.delays = [];
    new MutationObserver((changes) => {
        for (const node of changes.flatMap((change) => [...change.addedNodes])) {
            requestAnimationFrame(() => delays.push(Date.now() - Number(node.textContent)));
        }
    }).observe(document.querySelector(".activity"), { childList: true });
}"""
_TIME_SHOWING = """new MutationObserver(() => {
    if (document.querySelector("%s")) requestAnimationFrame(() => (window.shown ??= Date.now()));
}).observe(document, { childList: true, subtree: true })"""


def rows(large: Path | None) -> list[tuple[str, str]]:
    with tempfile.TemporaryDirectory() as folder, chromium() as browser:
        user, context = User(folder), browser.new_context()
        context.set_default_timeout(120_000)
        try:
            found = [measure(user, context) for measure in (_append_to_screen, _long_log, _memory)]
            return [*found, _briefing(user, context, large) if large else ("a briefing", "needs `--large PATH`")]
        finally:
            user.leave()


def _append_to_screen(user: User, context: BrowserContext) -> tuple[str, str]:
    live = Live(user)
    with visit(context, user, f"/d/{live.id}") as page:
        page.evaluate(_TIME_NOTES)
        for number in range(APPENDS):
            time.sleep(0.04 + number % 7 / 100)
            live.add(Note(str(time.time() * 1000)))
        page.wait_for_function(f"() => delays.length >= {APPENDS}")
        cuts = statistics.quantiles(page.evaluate("delays"), n=20)
    live.end()
    return "append to screen, median and 95th percentile", f"{cuts[9]:.0f} ms, {cuts[18]:.0f} ms"


def _long_log(user: User, context: BrowserContext) -> tuple[str, str]:
    """No page has shown any of these logs. The supervisor, which reads a log as it grows, has caught up first."""
    times, body, daemon = [], _turns(0, 200_000), psutil.Process(user.daemon()["pid"])
    for _ in range(3):
        live = Live(user)
        with live.path.open("ab") as file:
            file.write(body)
        live.end()
        until(lambda: daemon.cpu_percent(0.5) < 5)
        opened, shown = _open(user, context, live.id, ".activity > li")
        times.append(shown - opened)
    return f"open a 200,000-line log ({len(body) / 1e6:.0f} MB), median of 3", f"{statistics.median(times):.0f} ms"


def _briefing(user: User, context: BrowserContext, large: Path) -> tuple[str, str]:
    """From the end of a fresh depth-1 fetch, until the languages, the file tree and the questions are all on screen."""
    times = []
    with GitHubStandIn(user.folder / "github") as hub, client(user) as api:
        repo = hub.add_repo("acme/large", large.resolve())
        files = len(repo.git("ls-tree", "-r", "--name-only", "HEAD").splitlines())
        for _ in range(3):
            shutil.rmtree(user.home.clones, ignore_errors=True)
            order = {"kind": "ask", "repo": repo.url, "env": user.env | {"OPENSRCER_GITHUB_URL": hub.url}}
            id = api.post("/api/dispatches", json=order).json()["id"]
            _, shown = _open(user, context, id, "main:has(.tags):has(.tree) .starters button")
            [fetched] = user.home.clones.glob("*/refs/kept/*")
            times.append(shown - fetched.stat().st_mtime * 1000)
            until(lambda: not any(user.home.trees.glob("*")))
    return f"clone's end to briefing on screen ({files:,} files), median of 3", f"{statistics.median(times):.0f} ms"


def _open(user: User, context: BrowserContext, id: str, selector: str) -> list[float]:
    """When a new tab began to load a dispatch, and when it showed `selector`, in milliseconds since the epoch."""
    with context.new_page() as page:
        page.add_init_script(_TIME_SHOWING % selector)
        page.goto(f"{user.daemon()['url']}/d/{id}")
        times: list[float] = page.wait_for_function(
            "() => window.shown && [performance.timeOrigin, shown]"
        ).json_value()
    return times


def _memory(user: User, context: BrowserContext) -> tuple[str, str]:
    live, sizes = Live(user), []
    with visit(context, user, f"/d/{live.id}") as page:
        tools = context.new_cdp_session(page)
        for part in range(4):
            with live.path.open("ab") as file:
                file.write(_turns(part, 25_000))
            live.add(Note(f"End of part {part}"))
            page.get_by_text(f"End of part {part}").wait_for()
            tools.send("HeapProfiler.collectGarbage")
            heap, nodes = tools.send("Runtime.getHeapUsage")["usedSize"], tools.send("Memory.getDOMCounters")["nodes"]
            sizes.append(f"{heap / 2**20:.1f} MiB ({nodes:,})")
    live.end()
    return "page heap (DOM nodes) after each 25,000 streamed lines", ", ".join(sizes)


def _turns(part: int, line_count: int) -> bytes:
    names = (f"{part}.{number}" for number in range(line_count // TURN_LINES))
    return b"".join(lines.encode(event) for name in names for event in _turn(name))


def _turn(name: str) -> Iterator[Event]:
    yield Reserved(name, 0.0, 0.0, "claude-sonnet-5-6", "agent")
    yield from (Stream("text", "a few more words ") for _ in range(TURN_LINES - 5))
    yield Settled(name, 0.0, 0.0, Tokens(300, 9000, 1200, 400))
    yield Reply("a few more **words** " * (TURN_LINES - 5))
    yield ToolStarted(name, "shell", "pytest -q")
    yield ToolResult(name, "shell", "a line of the command's output\n" * 60)
