"""Text on its way to the screen, logged in small batches."""

import threading
from typing import Literal, Self

from dispatches.journal import Journal
from opensrcer.events.conversation import Stream

Channel = Literal["text", "thinking", "output"]
BATCH_S = 0.04
MOST_CHARACTERS = 100_000
"""Beyond this, a flood waits for the reply or the result."""


class Streamer:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal
        self._channel: Channel = "text"
        self._waiting = ""
        self._room = MOST_CHARACTERS
        self._timer: threading.Timer | None = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *_: object) -> None:
        self._flush()

    def add(self, channel: Channel, text: str) -> None:
        with self._journal.lock:
            if channel != self._channel:
                self._flush()
            text = text[: self._room]
            self._channel, self._waiting, self._room = channel, self._waiting + text, self._room - len(text)
            if text and not self._timer:
                self._timer = threading.Timer(BATCH_S, self._flush)
                self._timer.start()

    def _flush(self) -> None:
        with self._journal.lock:
            if self._timer:
                self._timer.cancel()
                self._journal.append(Stream(self._channel, self._waiting))
            self._timer, self._waiting = None, ""
