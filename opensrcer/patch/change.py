"""What a diff asks for, once it has been read."""

from dataclasses import dataclass, field
from typing import NamedTuple

from opensrcer.errors import Refusal

LINK = 0o120000


class PatchError(Refusal):
    """Why an edit was refused, in words for a model or a person. No file has changed."""


class Unplaced(PatchError):
    """One rung found no certain place for a hunk. A later one may."""


class Line(NamedTuple):
    tag: str
    """A space, `-` or `+`."""
    text: str


@dataclass
class Hunk:
    lines: list[Line] = field(default_factory=list)
    start: int | None = None
    """The index of its first old line, if the header is to be believed."""
    counts: tuple[int, int] | None = None
    """How many old and new lines the header announces."""
    heading: str = ""
    unterminated: str = ""
    """The tags of the lines that are marked as having no line end."""
    sound: bool = False
    """Every hunk of its file is counted rightly, so the line numbers were not made up."""
    last: bool = False
    """Nothing follows it in the text, so that this is where a cut would be."""
    torn: bool = False
    """The text ends within its last line, which is an added one."""

    @property
    def old(self) -> list[str]:
        return [line.text for line in self.lines if line.tag != "+"]

    @property
    def new(self) -> list[str]:
        return [line.text for line in self.lines if line.tag != "-"]

    @property
    def changes(self) -> bool:
        return any(line.tag != " " for line in self.lines)

    @property
    def missing(self) -> tuple[int, int]:
        """How many more old and new lines were announced than given."""
        return (self.counts[0] - len(self.old), self.counts[1] - len(self.new)) if self.counts else (0, 0)

    @property
    def complete(self) -> bool:
        return self.counts is not None and self.missing == (0, 0)


@dataclass
class Change:
    """One file's part of a diff. `old` is None for a new file, and `new` for a deleted one."""

    old: str | None
    new: str | None
    hunks: list[Hunk] = field(default_factory=list)
    move: str = ""
    """`rename` or `copy`, where the diff says so."""
    mode: int | None = None
    blobs: tuple[str, str] | None = None
    """The ids, perhaps shortened, of the content before and after."""
    binary: str = ""
    """The text of a git binary patch."""

    @property
    def path(self) -> str:
        return self.new or self.old or ""


def sample(text: str) -> str:
    """A line, as a message quotes it."""
    return f"`{text.strip()[:120]}`"
