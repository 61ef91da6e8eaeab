"""Work on folders that a repository's code has written. No link is ever followed."""

import os
import stat
import subprocess
from collections.abc import Container, Iterator
from pathlib import Path

from opensrcer.errors import Refusal

_LARGEST_REPORT = 256 << 20


def keep_untracked(folder: Path, tracked: Container[str], prefix: str = "") -> None:
    """Delete the tracked files, and the folders that held nothing else."""
    for entry in list(folder.iterdir()):
        if not _is_folder(entry):
            if prefix + entry.name in tracked:
                entry.unlink()
        else:
            entry.chmod(0o755)
            held_files = any(entry.iterdir())
            keep_untracked(entry, tracked, f"{prefix}{entry.name}/")
            if held_files and not any(entry.iterdir()):
                entry.rmdir()


def missing(source: Path, target: Path, prefix: str = "") -> Iterator[str]:
    """The topmost paths that `source` has and `target` lacks."""
    for entry in source.iterdir():
        if not os.path.lexists(target / entry.name):
            yield prefix + entry.name
        elif _is_folder(entry) and _is_folder(target / entry.name):
            yield from missing(entry, target / entry.name, f"{prefix}{entry.name}/")


def copy(source: Path, target: Path, paths: list[str]) -> None:
    """Copies, not hard links, so that no command can write to the cache through one."""
    for parent in {os.path.dirname(path) for path in paths}:
        entries = [source / path for path in paths if os.path.dirname(path) == parent]
        done = subprocess.run(["cp", "-a", *entries, target / parent], capture_output=True, text=True, errors="replace")
        if done.returncode:
            raise Refusal(f"The environment could not be copied: {done.stderr[-300:]} Free some space, or run gc.")


def keep_plain(folder: Path) -> None:
    """Leave only what is safe to read: no link, pipe or flood."""
    folder.chmod(0o700)
    for entry in list(folder.iterdir()):
        facts = entry.lstat()
        if stat.S_ISDIR(facts.st_mode):
            keep_plain(entry)
        elif stat.S_ISREG(facts.st_mode) and facts.st_size <= _LARGEST_REPORT:
            entry.chmod(0o600)
        else:
            entry.unlink()


def _is_folder(path: Path) -> bool:
    return not path.is_symlink() and path.is_dir()
