"""The clues in an issue's text: its title, prose, code, stack frames and paths."""

import re
from typing import NamedTuple

from opensrcer.code.locate.words import is_compound, terms, words

_LONGEST = 40_000
_UNSEEN = re.compile(r"(?s)<!--.*?(?:-->|\Z)|\x1b\[[\d;]*m")
"""Comments, and the colours of pasted terminal output."""
_FILE = r"(?<![\w./@+-])([\w./@+-]{1,300}\.[A-Za-z]\w{0,6})"
_FRAMES = (
    re.compile(rf'{_FILE}", line (?P<line>\d{{1,7}})(?:, in (?P<name>\w+))?'),  # Python
    re.compile(rf"{_FILE}(?::(?P<line>\d{{1,7}}):?)? in (?P<name>\w+)(?:\(|$|\.)", re.MULTILINE),  # IPython, pytest
    re.compile(
        rf"(?:\bat |^\t|', )(?:[^\s(]{{0,200}}?\b(?P<name>\w++) ?\()?(?:file://)?{_FILE}:(?P<line>\d{{1,7}})", re.M
    ),
)
_PATH = re.compile(rf"{_FILE}(?:(?:#L|:|,? line )(\d{{1,7}}))?")
_DOTTED = re.compile(r"(?<![\w.])\w+(?:(?:\.|::|#|/)\w+)+")
_CODE_LINE = re.compile(r"\t|  |>>>|\.\.\.|\$ |In \[|Out\[|(?:from|import|class|def) \S+( import |$|\()|[\w.]+ ?[=(]")
_NOISE = re.compile(
    r"^\W{0,8}[\w .()-]{1,40}(?:: *|==| {2,})v?\d+\.\d[\w.+-]*\s*$|^#+ .*|^\*\*.*\*\*:?$|^\s*[-*] \[.\].*"
)


class Place(NamedTuple):
    """A file as the issue spells it, and perhaps a line or a function there."""

    path: str
    line: int = 0
    name: str = ""


class Issue:
    def __init__(self, text: str) -> None:
        text = text if len(text) < _LONGEST else text[: _LONGEST // 2] + "\n" + text[-_LONGEST // 2 :]
        text = _UNSEEN.sub("", text).strip()
        lines = [line[:1000] for line in re.split(r"\r\n?|\n", text)]
        lines = lines[:1] + [line for line in lines[1:] if not _NOISE.match(line)]
        self.text = "\n".join(lines)
        self.title = lines[0][:300]
        prose = re.sub(r"https?://\S+", "", _prose(lines))
        self.words = words(self.text)
        self.title_words = words(self.title)
        self.prose_words = words(prose)
        self.title_terms = terms(self.title_words)
        self.terms = terms(self.words)
        self.dotted = [re.split(r"\.|::|#|/", name) for name in dict.fromkeys(_DOTTED.findall(self.text))]
        slashed = self.text.replace("\\", "/")
        self.frames = _frames(slashed)
        """Innermost first."""
        framed = {frame.path for frame in self.frames}
        self.paths = [Place(path, int(line or 0)) for path, line in _PATH.findall(slashed) if path not in framed]
        self.names = _names(prose)
        """The words of the prose that are marked, or spelled, as code."""
        self._endings = {
            "/".join(parts[start:])
            for parts in (place.path.lower().split("/") for place in self.paths + self.frames)
            for start in range(len(parts))
        }

    def names_file(self, path: str) -> bool:
        """Whether it gives the whole path, or speaks of a file such as the README."""
        return path.lower() in self._endings or (path.partition(".")[0] in self.title_words and path[0].isupper())


def _prose(lines: list[str]) -> str:
    prose = lines[:1]
    fenced = False
    for line in lines[1:]:
        if line.count("```") == 1:
            fenced = not fenced
        elif not fenced and not _CODE_LINE.match(line):
            prose.append(line)
    return "\n".join(prose)


def _frames(text: str) -> list[Place]:
    python, notebook, others = ([_place(found) for found in pattern.finditer(text)] for pattern in _FRAMES)
    return list(dict.fromkeys(python[::-1] + notebook[::-1] + others))


def _place(found: re.Match[str]) -> Place:
    path = next(group for group in found.groups() if group and "." in group)
    return Place(path, int(found["line"] or 0), found["name"] or "")


def _names(prose: str) -> set[str]:
    marked = re.findall(r"`[^`\n]+`|\b\w+\(|\.\w+|\b\w+\.(?=\w)|(?<=[a-z,] )[A-Z]\w+", prose)
    return set(words(" ".join(marked))) | set(filter(is_compound, words(prose)))
