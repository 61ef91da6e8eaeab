"""Deleting what no run needs. Logs are not touched here."""

import os
import time
from contextlib import suppress
from pathlib import Path

from dispatches import catalog, log
from opensrcer.checkout import remove
from opensrcer.home import Home

CLONE_AGE_S = 24 * 3600


def trees(home: Home) -> list[Path]:
    """Delete the trees of runs that are over."""
    over = [folder for folder in _children(home.trees) if not _is_live(home, folder)]
    for folder in over:
        remove(folder)
    return over


def caches(home: Home, most_mb: int) -> list[Path]:
    """Delete old clones, then the least recently used entries until the rest fit. None that a live run may use goes."""
    live = [folder.stat().st_mtime for folder in _children(home.trees) if _is_live(home, folder)]
    entries = [entry for cache in (home.clones, home.environments) for entry in _children(cache)]
    sizes = {entry: size(entry) for entry in entries}
    gone = []
    for used, entry in sorted((entry.stat().st_mtime, entry) for entry in entries):
        stale = entry.parent == home.clones and time.time() - used > CLONE_AGE_S
        # A run marks each entry that it uses, but may have done so just before it made its folder.
        in_use = live and entry.stat().st_mtime > min(live) - 3600
        if (stale or sum(sizes.values()) > most_mb * 2**20) and not in_use:
            # A half-deleted entry must not be taken for a whole one.
            home.trees.mkdir(exist_ok=True)
            remove(entry.rename(home.trees / f"deleted.{os.urandom(8).hex()}"))
            del sizes[entry]
            gone.append(entry)
    return gone


def size(folder: Path) -> int:
    total = 0
    for parent, _, names in os.walk(folder):
        for name in names:
            with suppress(OSError):
                total += os.lstat(os.path.join(parent, name)).st_blocks * 512
    return total


def _is_live(home: Home, folder: Path) -> bool:
    """A keeper closes its run a moment before it lets go of the lock."""
    path = home.logs / f"{folder.stem}.log"
    return path.exists() and log.is_alive(path) and catalog.Reader(path).advance().status == "running"


def _children(folder: Path) -> list[Path]:
    return [child for child in folder.iterdir() if child.is_dir()] if folder.is_dir() else []
