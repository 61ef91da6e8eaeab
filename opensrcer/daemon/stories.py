"""The folds of the logs that were looked at last, kept so that the next look reads only what is new.

The first look at a long log is slow, so call these in a thread.
"""

import threading
from copy import deepcopy
from functools import lru_cache
from pathlib import Path

from dispatches.catalog import Reader
from dispatches.events import State
from opensrcer import views


@lru_cache(maxsize=16)
def _story(path: Path) -> tuple[views.Story, threading.Lock]:
    return views.Story(path), threading.Lock()


@lru_cache(maxsize=64)
def _reader(path: Path) -> tuple[Reader, threading.Lock]:
    return Reader(path), threading.Lock()


def detail(path: Path) -> views.Detail:
    story, lock = _story(path)
    with lock:
        return story.detail()


def state(path: Path) -> State:
    reader, lock = _reader(path)
    with lock:
        return deepcopy(reader.checked())
