"""Learning that logs have grown."""

import asyncio
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path

import watchfiles

STEP_MS = 20
"""How often the watcher wakes. At half of this, an idle daemon uses over 1% of a core."""


class Feed:
    """The ids that have changed since they were last taken."""

    def __init__(self) -> None:
        self._ids: set[str] = set()
        self._ready = asyncio.Event()

    def add(self, ids: set[str]) -> None:
        self._ids |= ids
        self._ready.set()

    async def take(self) -> set[str]:
        await self._ready.wait()
        self._ready.clear()
        ids, self._ids = self._ids, set()
        return ids


class Changes:
    """One watch on the folder, shared by any number of feeds. Subscribe before the first read, and miss nothing."""

    def __init__(self, folder: Path) -> None:
        self._folder = folder
        self._feeds: set[Feed] = set()

    @contextmanager
    def subscribe(self) -> Iterator[Feed]:
        feed = Feed()
        self._feeds.add(feed)
        try:
            yield feed
        finally:
            self._feeds.discard(feed)

    async def run(self, on_change: Callable[[set[str]], None], stop: asyncio.Event) -> None:
        """Call `on_change` after each change, and twice a second without one."""
        watch = watchfiles.awatch(
            self._folder,
            watch_filter=None,
            debounce=STEP_MS,
            step=STEP_MS,
            rust_timeout=500,
            yield_on_timeout=True,
            stop_event=stop,
        )
        async for changes in watch:
            ids = {Path(path).stem for _, path in changes if path.endswith(".log")}
            on_change(ids)
            for feed in self._feeds if ids else ():
                feed.add(ids)
