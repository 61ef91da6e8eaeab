"""Changes to a tree, held in memory until all are known to be good, and then written all or not at all."""

import os
import stat
import tempfile
from collections.abc import Callable
from contextlib import ExitStack
from functools import partial
from pathlib import Path
from typing import NamedTuple

from opensrcer.code.paths import inside
from opensrcer.patch.change import LINK, PatchError
from opensrcer.tool import ToolError


class Entry(NamedTuple):
    """A file's bytes, or a link's target."""

    data: bytes
    mode: int = 0o100644

    @property
    def is_link(self) -> bool:
        return stat.S_ISLNK(self.mode)


class Draft:
    def __init__(self, tree: Path) -> None:
        self.tree = tree
        self._before: dict[str, Entry | None] = {}
        self._after: dict[str, Entry | None] = {}

    def name(self, path: str, *, follow: bool = True) -> str:
        """The guarded path, as it is spelled in the tree. Unless `follow`, a link names itself."""
        folder, last = os.path.split(path)
        try:
            real = inside(self.tree, path) if follow or last in ("", ".", "..") else inside(self.tree, folder) / last
            if not real.is_symlink():
                inside(self.tree, str(real))
        except ToolError as error:
            raise PatchError(str(error)) from error
        except (OSError, ValueError) as error:
            raise PatchError(f"{path[:200]!r} can't be the name of a file.") from error
        return real.relative_to(self.tree).as_posix()

    def original(self, name: str) -> Entry | None:
        if name not in self._before:
            self._before[name] = _load(self.tree / name, name)
        return self._before[name]

    def get(self, name: str) -> Entry | None:
        return self._after[name] if name in self._after else self.original(name)

    def put(self, name: str, entry: Entry | None) -> None:
        self.original(name)
        if entry and entry.is_link:
            self.name(os.path.join(os.path.dirname(name), os.fsdecode(entry.data)))
        self._after[name] = entry

    @property
    def changed(self) -> dict[str, Entry | None]:
        return {name: entry for name, entry in self._after.items() if entry != self._before[name]}

    def save(self) -> list[str]:
        """What is replaced is first moved aside, so that a failure, or Ctrl-C, can move it back."""
        changed = self.changed
        for name in (name for name, entry in changed.items() if entry):
            if any(self._after.get(parent.as_posix()) for parent in Path(name).parents):
                raise PatchError(f"{name} would lie under a file or link that the same diff makes.")
        try:
            with tempfile.TemporaryDirectory(prefix=".opensrcer-", dir=self.tree) as aside, ExitStack() as undo:
                for number, name in enumerate(changed):
                    if self._before[name]:
                        self._move_aside(name, Path(aside, str(number)), undo.callback)
                for name, entry in changed.items():
                    if entry:
                        self._write(name, entry, undo.callback)
                undo.pop_all()
        except OSError as error:
            raise PatchError(f"Could not write {error.filename or 'a file'}: {error.strerror}.") from error
        return list(changed)

    def _move_aside(self, name: str, aside: Path, undo: Callable[[Callable[[], object]], object]) -> None:
        path = self.tree / name
        path.rename(aside)
        undo(partial(_move_back, aside, path))
        if self._after[name] is None:
            for folder in Path(name).parents[:-1]:
                if any((self.tree / folder).iterdir()):
                    break
                (self.tree / folder).rmdir()

    def _write(self, name: str, entry: Entry, undo: Callable[[Callable[[], object]], object]) -> None:
        path = self.tree / name
        for folder in reversed(Path(name).parents[:-1]):
            if not (self.tree / folder).is_dir():
                (self.tree / folder).mkdir()
                undo((self.tree / folder).rmdir)
        if entry.is_link:
            path.symlink_to(os.fsdecode(entry.data))
            undo(path.unlink)
            return
        with path.open("xb") as file:
            undo(path.unlink)
            path.chmod(stat.S_IMODE(entry.mode))
            file.write(entry.data)


def _move_back(aside: Path, path: Path) -> None:
    path.parent.mkdir(parents=True, exist_ok=True)
    aside.rename(path)


def _load(path: Path, name: str) -> Entry | None:
    """None if no file is there. A folder may yet give way to one, when the same diff empties it."""
    try:
        mode = path.lstat().st_mode
        if stat.S_ISLNK(mode):
            return Entry(os.fsencode(os.readlink(path)), LINK)
        if stat.S_ISREG(mode):
            return Entry(path.read_bytes(), mode)
    except (FileNotFoundError, NotADirectoryError):
        return None
    except OSError as error:
        raise PatchError(f"Could not read {name}: {error.strerror}.") from error
    return None
