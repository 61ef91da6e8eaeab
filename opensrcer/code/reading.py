"""The tools that read and search text."""

from typing import Annotated

from msgspec import Meta

from opensrcer import git
from opensrcer.code import excerpts, files, grep
from opensrcer.code.scope import scope
from opensrcer.tool import Output, ToolError

Count = Annotated[int, Meta(ge=0)]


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
        names = grep.matching_files(self.repo, pattern, scope(self.repo, path))
        rows = ((match, "") for match in grep.matches(self.repo, pattern, names))
        found = excerpts.page(rows, offset, rest=excerpts.next_page(offset, len(names)))
        return found if found.text else Output(f"No matches. {grep.SKIPPED}")
