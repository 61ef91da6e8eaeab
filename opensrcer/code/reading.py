"""The tools that read and search text."""

import os
from typing import Annotated

from msgspec import Meta

from opensrcer import git
from opensrcer.code import excerpts, files, grep
from opensrcer.tool import Output, ToolError

Count = Annotated[int, Meta(ge=0)]


def scope(repo: git.Repo, path: str) -> str:
    """The pathspec of a file, a folder, a glob or the start of a name."""
    name = files.relative(repo, path)
    if os.path.lexists(repo.tree / name):
        return files.literal(name)
    pathspec = f"./{name}" if "*" in name else f"./{name}*"
    if not files.listed(repo, pathspec):
        raise ToolError(f"No file is at or under {path}. Use glob or file_tree to find the path.")
    return pathspec


class Reading:
    def __init__(self, repo: git.Repo) -> None:
        self.repo = repo

    def read_file(self, path: str, start: Count = 1, end: Count = 0) -> Output:
        """Read a text file, or lines start to end, numbered. At most 400 lines a call."""
        file = files.read(self.repo, path)
        total = len(file.lines)
        first, last = max(start, 1), min(end or total, total)
        if not total:
            return Output("[The file is empty.]")
        if first > last:
            raise ToolError(f"{path} has lines 1 to {total}. Give a start within them, and an end no lower.")
        return excerpts.numbered(file, first, last)

    def search(self, pattern: str, path: str = "", offset: Count = 0) -> Output:
        """Find lines by Perl regex, 50 a call; (?i) ignores case. path is a prefix, or a glob like *.py."""
        names = grep.matching_files(self.repo, pattern, [scope(self.repo, path)])
        rows = ((match, "") for match in grep.matches(self.repo, pattern, names))
        found = excerpts.page(rows, offset, rest=excerpts.next_page(offset, len(names)))
        return found if found.text else Output("No matches. Ignored, binary and huge files are not searched.")
