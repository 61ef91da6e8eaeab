"""Where a name is defined. `git grep` narrows the files down, and only those that may define it are parsed."""

import re
import time
from codecs import BOM_UTF8
from collections.abc import Iterator
from typing import NamedTuple

from opensrcer import git
from opensrcer.code import files, grep, symbols, syntax
from opensrcer.code.files import File
from opensrcer.code.grep import Match
from opensrcer.code.symbols import Symbol
from opensrcer.tool import ToolError

_PATIENCE_S = 10
_NOT_CODE = [f":!*.{suffix}" for suffix in ("po", "mo", "txt", "md", "rst", "json", "svg", "png", "lock", "map")]
_TARGETS = re.compile(rb"(?:.*;)?[ \t]*\(?(?:[\w.]+ *[,=] *)*(?:self\.|cls\.)?")
_LONGEST_NAME = 500
_DECORATION = re.compile(r"^\((?:\w+ )?\*?(?=\w)|\)(?=\.)|(?<=\w)(?<!operator)(?:<.*?>(?=\.|::|\(|$)|\(.*\)$)")
KEYWORDS = (
    "def|defp|defmodule|defmacro|defn|defun|define|fn|fun|func|function|sub|proc|procedure|subroutine|class|module"
    "|struct|enum|trait|interface|protocol|object|record|namespace|type|typealias|data|macro"
)


class Definition(NamedTuple):
    match: Match
    symbol: Symbol | None
    """None if the file could not be parsed, and the line only looks like a definition."""


def split(name: str) -> list[str]:
    """The parts of `Outer.inner`, which may be spelled `Outer<T>::inner(int)`, `(*Outer).inner` or `Outer#inner`."""
    bare = _DECORATION.sub("", name.strip()[:_LONGEST_NAME])
    parts = [part for part in re.split(r"\.|::|(?<=\w)#", bare) if part]
    if not parts:
        raise ToolError("Give a name, such as parse or Config.load.")
    return parts


def looks_defined(name: str) -> str:
    """A pattern for any language: after a keyword, or opening a function of C's or the shell's kind."""
    word = grep.word(name)
    typed = rf"^[ \t]*(?!return|else|new|await|throw)(?:[\w<>\[\],.?*]+ ){{1,8}}{word} ?\([^;]{{0,300}}$"
    return rf"\b(?:{KEYWORDS})[ \t]+(?:[\w:.]+[.:])?{word}|^[ \t]*{word} ?\(\) ?{{|{typed}"


def _after_keyword(name: str) -> str:
    """Stricter, for a file that the grammar could read only in part."""
    return rf"^[ \t]*(?:\w+ ){{0,3}}(?:{KEYWORDS}) {grep.word(name)}(?! ?[\w*,;)])"


def find(repo: git.Repo, name: str, pathspecs: list[str]) -> Iterator[Definition]:
    """Source before tests, and minor ones only if there is no other. Files are parsed as results are asked for."""
    minor, major = [], False
    for definition in _all(repo, name, pathspecs):
        if definition.symbol and definition.symbol.kind == "minor":
            minor.append(definition)
        else:
            major = True
            yield definition
    if not major:
        yield from minor


def _all(repo: git.Repo, name: str, pathspecs: list[str]) -> Iterator[Definition]:
    *owners, last = split(name)
    # After a dot, a name is being used, unless it is assigned to or belongs to `self`.
    pattern = rf"{grep.word(last)}(?:(?<!\.{re.escape(last)})|(?<=self\.{re.escape(last)})|\s*=(?!=))"
    names = grep.matching_files(repo, pattern, [*pathspecs, *_NOT_CODE])
    deadline = time.monotonic() + _PATIENCE_S
    for file in files.loaded(repo, sorted(names, key=files.rank)):
        if time.monotonic() > deadline:
            raise ToolError(f"{len(names)} files mention {last}, too many to parse. Give a path to look under.")
        yield from _in_file(file, owners, last)


def _in_file(file: File, owners: list[str], name: str) -> Iterator[Definition]:
    if syntax.parser_for(file.path) == "python" and not _python_may_define(file.data, name):
        return
    parsed = symbols.parsed(file.path, file.data, only=name)
    if parsed and (parsed.symbols or not parsed.has_errors):
        for symbol in parsed.symbols:
            if symbol.kind not in ("impl", "test") and _is_within(owners, symbol, file.path):
                yield Definition(line_of(file, symbol), symbol)
    elif all(owner.encode() in file.data for owner in owners):
        pattern = re.compile((_after_keyword(name) if parsed else looks_defined(name)).encode())
        for number, line in enumerate(file.raw_lines, 1):
            if name.encode() in line and (found := pattern.search(line)):
                yield Definition(Match(file.path, number, found.start(), line), None)


def _python_may_define(source: bytes, name: str) -> bool:
    """Most files only import or use a name, and this is far cheaper than parsing them."""
    for found in re.finditer(re.escape(name.encode()) + rb"(?!\w)(?=([ \t]*:|[\w, \t)]{0,300}=(?!=))?)", source):
        before = source[max(0, found.start() - 300) : found.start()].rpartition(b"\n")[2].removeprefix(BOM_UTF8)
        if before.split()[-1:] in ([b"def"], [b"class"], [b"type"]) or (found[1] and _TARGETS.fullmatch(before)):
            return True
    return False


def _is_within(owners: list[str], symbol: Symbol, path: str) -> bool:
    """Whether the owners that were asked for are among its folders, its file and what it is nested in, in order."""
    around = iter([*path.rpartition(".")[0].split("/"), *re.split(r"\.|::", symbol.qualified)[:-1]])
    return all(owner in around for owner in owners)


def line_of(file: File, symbol: Symbol) -> Match:
    return Match(file.path, symbol.line, symbol.column, file.raw_lines[symbol.line - 1])
