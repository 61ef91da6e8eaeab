"""The tools that list files. They work from git's list, so they follow no link and skip what is ignored."""

import os
import re
import stat
from collections import Counter, defaultdict
from collections.abc import Iterator

from opensrcer import git
from opensrcer.code import files
from opensrcer.code.excerpts import printable, window
from opensrcer.code.reading import Count
from opensrcer.code.scope import globs
from opensrcer.tool import ToolError

_MAX_ENTRIES = 400
_MAX_PATHS = 200


class Listing:
    def __init__(self, repo: git.Repo) -> None:
        self.repo = repo

    def glob(self, pattern: str, offset: Count = 0) -> str:
        """Find files by name: *.py matches in any folder, src/**/*.{ts,tsx} from the root."""
        listed = files.listed(self.repo, *globs(self.repo, pattern))
        names = [name for name, _ in files.present(self.repo, listed)]
        return _page(names, offset, _MAX_PATHS) or "No files match. Ignored files are not listed."

    def list_directory(self, path: str = "", offset: Count = 0) -> str:
        """List one folder, with types and sizes."""
        entries = self._under(path)
        folders = Counter(name.partition("/")[0] for name in entries if "/" in name)
        rows = [f"{name}/\tfolder, {_files(count)}" for name, count in folders.items()]
        for name, status in entries.items():
            if "/" not in name:
                rows.append(f"{name}\tlink" if stat.S_ISLNK(status.st_mode) else f"{name}\tfile, {status.st_size} B")
        return _page(rows, offset, _MAX_ENTRIES) or "No files."

    def file_tree(self, path: str = "") -> str:
        """Show the files under a folder as a tree of about 400 entries."""
        tree = _Tree([name for name in self._under(path) if "node_modules" not in name.split("/")])
        opened = tree.fitting(_MAX_ENTRIES)
        rows = list(tree.rows("", opened))
        if len(rows) > _MAX_ENTRIES:
            rows[_MAX_ENTRIES:] = [f"[Cut at {_MAX_ENTRIES} entries. list_directory pages through all.]"]
        elif len(opened) < len(tree.children):
            rows.append("[Folders with a count are closed. Pass one as path to see inside.]")
        return printable("\n".join(rows)) or "No files."

    def _under(self, path: str) -> dict[str, os.stat_result]:
        folder = files.relative(self.repo, path)
        if not os.path.isdir(self.repo.tree / folder):
            raise ToolError(f"{path} is not a folder. Use glob to find one, or read_file for a file.")
        prefix = "" if folder == "." else f"{folder}/"
        present = files.present(self.repo, files.listed(self.repo, files.literal(folder)))
        entries = {name.removeprefix(prefix): status for name, status in present}
        if prefix and not entries:
            raise ToolError(f"{path} has no files to list: it is empty, ignored or a nested repository.")
        return entries


class _Tree:
    """A folder is named by its path with a closing slash, and the root by ""."""

    def __init__(self, names: list[str]) -> None:
        self.children: dict[str, set[str]] = defaultdict(set, {"": set()})
        self.counts: Counter[str] = Counter()
        for name in names:
            folder = ""
            for part in re.findall("[^/]+/?", name):
                self.children[folder].add(part)
                self.counts[folder] += 1
                folder += part

    def fitting(self, room: int) -> set[str]:
        """The folders to open: level by level, so that a cut tree still shows the whole shape."""
        opened, room = {""}, room - len(self.children[""])
        for folder in sorted(self.children, key=lambda it: (it.count("/"), files.rank(it), it)):
            parent = folder[: folder.rfind("/", 0, -1) + 1]
            if folder and parent in opened and len(self.children[folder]) <= room:
                opened.add(folder)
                room -= len(self.children[folder])
        return opened

    def rows(self, folder: str, opened: set[str]) -> Iterator[str]:
        for child in sorted(self.children[folder], key=lambda name: (not name.endswith("/"), name)):
            row, path = " " * folder.count("/") + child, folder + child
            closed = child.endswith("/") and path not in opened
            yield f"{row} ({_files(self.counts[path])})" if closed else row
            if path in opened:
                yield from self.rows(path, opened)


def _files(count: int) -> str:
    return "1 file" if count == 1 else f"{count} files"


def _page(rows: list[str], offset: int, size: int) -> str:
    end = offset + size
    rest = [f"[Cut: there are {len(rows)}. For the rest, pass offset={end}.]"] if len(rows) > end else []
    return printable("\n".join(window(rows, offset, size) + rest))
