"""Reading a diff as models and people hand it over: fenced, indented, among prose, with counts that are wrong."""

import re
from itertools import takewhile

from opensrcer.patch import headers
from opensrcer.patch.change import Change, Hunk, Line, PatchError

_NUMBERS = re.compile(r"@@ *-(\d{1,9})(?:,(\d{1,9}))? +\+\d+(?:,(\d{1,9}))? *@@(.*)")
_OPENING = re.compile(r"^([ \t>]*)(?:diff --git |--- .*\n[ \t>]*\+\+\+ |\*\*\* \w+ File: )", re.MULTILINE)
_BOUNDARY = re.compile(r"@@|diff -|\*\*\* (?:\w+ File: |End )|From [0-9a-f]{40} |Binary files |Only in ")
_ENDS_IN_HEADER = re.compile(r"\n(?:(?:--- a/|\+\+\+ b/|(?:---|\+\+\+) /dev/).*\s*|d|di|dif|diff(?: -[-git]*)?|@)\Z")
_BULLET = re.compile(r"- (?:\*\*|[\w`])\S* \S|---$")
_FORM = "Start each file with `--- a/PATH` and `+++ b/PATH`, and each hunk with an `@@` line."


def parse(diff: str | bytes, *, whole: bool = False) -> list[Change]:
    """`whole` says that the text is known not to have been cut on its way."""
    text = diff.decode("utf-8-sig", "surrogateescape") if isinstance(diff, bytes) else diff.removeprefix("\ufeff")
    if not (changes := _Reader(_lines(text)).read()):
        raise PatchError(f"The diff's file header is not whole. {_FORM}")
    if not whole and _ENDS_IN_HEADER.search(text[-1000:]):
        raise PatchError("The diff is cut: it ends within a file's header. Send all of it.")
    for change in changes:
        _check(change)
        sound = all(hunk.complete for hunk in change.hunks)
        for hunk in change.hunks:
            hunk.sound = sound
    if changes[-1].hunks and (end := changes[-1].hunks[-1]).last and end.lines:
        end.last = not (whole and end.changes and changes[-1].old is None)
        end.torn = not whole and end.lines[-1].tag == "+" and text.endswith("+" + end.lines[-1].text)
    return changes


def _check(change: Change) -> None:
    if not change.path:
        raise PatchError(f"A file in the diff has no name. {_FORM}")
    edits = change.binary or any(hunk.changes for hunk in change.hunks)
    if change.old and change.new and not (edits or change.mode or change.move):
        raise PatchError(f"The diff names {change.path} but changes nothing in it. Was it cut? Send all of it.")


def _lines(text: str) -> list[str]:
    if not (opening := _OPENING.search(text)):
        raise PatchError(f"No file header was found in the diff. {_headless(text)}")
    if "\r" in text[opening.start() : text.find("\n", opening.start())]:
        text = text.replace("\r\n", "\n").removesuffix("\r")  # otherwise a CR belongs to the file
    if "*** Begin Patch" in text[: opening.start()] and "*** End Patch" not in text:
        raise PatchError("The diff is cut: `*** End Patch` is missing. Send all of it.")
    margin = opening[1]
    lines = text.removesuffix("\n").split("\n")
    return ["" if line == margin.rstrip() else line.removeprefix(margin) for line in lines]


def _headless(text: str) -> str:
    if "\0" in text:
        return "It looks like UTF-16 or binary: save it as UTF-8."
    if "\r+++ " in text:
        return "Its lines end in CR alone: save it with LF or CRLF."
    return _FORM if text.strip() else "It is empty."


class _Reader:
    def __init__(self, lines: list[str]) -> None:
        self.lines = lines
        self.at = 0
        self.changes: list[Change] = []
        self.opened_by_git = False

    def read(self) -> list[Change]:
        while self.at < len(self.lines):
            line = self.lines[self.at]
            self.at += 1
            if line.startswith("diff --git "):
                self._open(headers.git_names(line), by_git=True)
            elif self._names_file(self.at - 1):
                self._take_names(headers.unified_names(line, self.lines[self.at]))
            elif change := headers.envelope_names(line):
                self._open(change, by_git=False)
                self._headless_hunk()
            elif line.startswith("@@"):
                self._current().hunks.append(self._hunk(line))
            elif line.rstrip() == "GIT binary patch":
                self._current().binary = self._binary()
            elif re.fullmatch(r"Binary files .* differ\s*", line):
                raise PatchError(f"The diff lacks the content: {line.strip()}. Make it with `git diff --binary`.")
        return self.changes

    def _current(self) -> Change:
        if not self.changes:
            raise PatchError(f"Line {self.at} of the diff comes before any file header. {_FORM}")
        return self.changes[-1]

    def _open(self, change: Change, *, by_git: bool) -> None:
        self.changes.append(change)
        while self.at < len(self.lines) and headers.extend(change, self.lines[self.at]):
            self.at += 1
        self.opened_by_git = by_git

    def _names_file(self, at: int) -> bool:
        return [line[:4] for line in self.lines[at : at + 2]] == ["--- ", "+++ "]

    def _take_names(self, named: Change) -> None:
        self.at += 1
        current = self.changes[-1] if self.opened_by_git else None
        if current is None or current.hunks or not (current.path.endswith(named.path) or named.old == named.new):
            self._open(named, by_git=False)
        elif not current.move and named.path.endswith(current.path):
            current.old, current.new = named.old and current.old, named.new and current.new
        elif current.path != named.path:
            self._open(named, by_git=False)
        self.opened_by_git = False
        self._headless_hunk()

    def _headless_hunk(self) -> None:
        if self.at < len(self.lines) and self.lines[self.at].startswith((" ", "+", "-")):
            self._current().hunks.append(self._hunk("@@"))

    def _binary(self) -> str:
        block = list(takewhile(re.compile(r"(literal|delta) \d+|\S*").fullmatch, self.lines[self.at :]))
        self.at += len(block)
        return "\n".join(line for line in block if not line.startswith("```")) + "\n\n"

    def _hunk(self, header: str) -> Hunk:
        hunk = Hunk(heading=header.rpartition("@@")[2].strip())
        if numbers := _NUMBERS.match(header):
            hunk.counts = (int(numbers[2] or 1), int(numbers[3] or 1))
            hunk.start = int(numbers[1]) - bool(hunk.counts[0])
        end = self._end(hunk)
        body, self.at = self.lines[self.at : end], end
        hunk.last = not any(line.strip() for line in self.lines[end : end + 9])
        hunk.last &= _fill(hunk, body)
        return hunk

    def _end(self, hunk: Hunk) -> int:
        """Where the next header is. Removing `-- x` and adding `++ y` looks like one, but no `@@` follows."""
        old = 0
        for at in range(self.at, len(self.lines)):
            line = self.lines[at]
            if _BOUNDARY.match(line):
                return at
            if self._names_file(at):
                hunk_follows = "".join(self.lines[at + 2 : at + 3]).startswith("@@")
                if hunk_follows or not hunk.counts or old >= hunk.counts[0]:
                    return at
            old += not line.startswith(("+", "\\"))
        return len(self.lines)


def _fill(hunk: Hunk, body: list[str]) -> bool:
    """Give the hunk its lines, and say whether it reaches to the end of `body`."""
    taken = 0
    while taken < len(body) and not _starts_prose(hunk, body, taken):
        line = body[taken]
        if line.startswith("\\ ") and hunk.lines:
            hunk.unterminated += hunk.lines[-1].tag
        else:
            hunk.lines.append(Line(line[0], line[1:]) if line.startswith((" ", "+", "-")) else Line(" ", line))
        taken += 1
    for _ in takewhile(lambda line: not line, reversed(body[:taken])):
        if not hunk.complete:
            hunk.lines.pop()  # an empty line between the diff and what follows it
    return not any(body[taken:])


def _starts_prose(hunk: Hunk, body: list[str], number: int) -> bool:
    """A line with no tag is context that lost its space, unless only prose and bullets come after it."""
    line = body[number]
    ends = line in ("", "-- ", "---") and hunk.complete  # a gap, a mail signature or a rule
    if not ends and (line.startswith((" ", "+", "-", "\\ ")) or not line.strip()):
        return False
    fence = line.startswith(("```", "~~~"))
    if fence and hunk.complete:
        return True
    set_apart = fence or hunk.complete or (number > 0 and not body[number - 1])
    if not set_apart and max(hunk.missing) > 0:
        return False
    later = (other for other in body[number + 1 :] if other.startswith(("+", "-")))
    return all(set_apart and _BULLET.match(other) for other in later)
