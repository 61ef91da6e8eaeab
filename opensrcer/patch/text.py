"""A file as lines. Whatever an edit doesn't name stays byte for byte: line ends, a BOM, any encoding."""

import re
from collections.abc import Sequence
from functools import cached_property
from typing import NamedTuple

from opensrcer.patch.change import PatchError, sample

_BOM = "\ufeff"
_UNDECODED = re.compile("[\udc80-\udcff]")
_NOT_ASCII = re.compile("[^\0-\x7f]+")


class Edit(NamedTuple):
    """Put `lines` in the place of the lines from `start` up to `end`."""

    start: int
    end: int
    lines: list[str]


class Text:
    def __init__(self, path: str, data: bytes) -> None:
        if b"\0" in data[:8000]:
            raise PatchError(f"{path} is binary or UTF-16, so it can't be edited by lines. Replace it whole.")
        self.path = path
        content = data.decode(errors="surrogateescape")
        self.bom = _BOM if content.startswith(_BOM) else ""
        self.legacy = bool(_UNDECODED.search(content))
        self.terminated = content.endswith("\n") or content == self.bom
        self._raw = content.removeprefix(_BOM).removesuffix("\n").split("\n") if content != self.bom else []
        if not self.terminated and len(self._raw) > 1 and self._raw[-2].endswith("\r"):
            self._raw[-1] += "\r"
            self._lent = "\r\n"
        else:
            self._lent = "\n"
        self.lines = [line.removesuffix("\r") for line in self._raw]

    def exact(self, line: str) -> str:
        """What is compared. A model sees the bytes of a legacy encoding as U+FFFD, so there all such are alike."""
        line = line.removesuffix("\r").removeprefix(_BOM)
        return _NOT_ASCII.sub("\ufffd", line) if self.legacy else line

    def loose(self, line: str) -> str:
        return "".join(self.exact(line).split())

    @cached_property
    def exact_keys(self) -> list[str]:
        return [self.exact(line) for line in self.lines]

    @cached_property
    def solid(self) -> list[int]:
        """The indexes of the lines that are not blank."""
        return [index for index, key in enumerate(self.exact_keys) if key.strip()]

    @cached_property
    def loose_keys(self) -> list[str]:
        """One for each of `solid`."""
        return [self.loose(self.lines[index]) for index in self.solid]

    def edited(self, edits: Sequence[Edit], terminated: bool | None = None) -> bytes:
        """The file after edits that are in order. New lines end as the line that they replace or follow does."""
        result: list[str] = []
        done = 0
        for start, end, lines in edits:
            result += self._raw[done:start]
            result += self._ended(lines, start if end > start else max(start - 1, 0))
            done = end
        content = "".join(line + "\n" for line in result + self._raw[done:])
        if not (self.terminated if terminated is None else terminated):
            content = content.removesuffix(self._lent).removesuffix("\n")
        bom = "" if content.startswith(_BOM) else self.bom
        return (bom + content).encode(errors="surrogateescape")

    def _ended(self, lines: list[str], like: int) -> list[str]:
        for line in lines:
            if self.legacy and not _UNDECODED.sub("", line).isascii():
                raise PatchError(f"{self.path} is not UTF-8, and {sample(line)} would mix encodings. Add ASCII only.")
        if not self._raw:
            return lines
        ending = "\r" if self._raw[like].endswith("\r") else ""
        return [line.removesuffix("\r") + ending for line in lines]

    def excerpt(self, start: int, end: int) -> str:
        """Numbered lines, for a refusal."""
        indexes = range(max(start, 0), min(end, len(self.lines), max(start, 0) + 40))
        return "\n".join(f"{index + 1}\t{_UNDECODED.sub(chr(0xFFFD), self.lines[index][:200])}" for index in indexes)


def occurrences(keys: list[str], wanted: list[str]) -> list[int]:
    """Every index at which `wanted`, which is not empty, begins."""
    return [at for at, key in enumerate(keys) if key == wanted[0] and keys[at : at + len(wanted)] == wanted]
