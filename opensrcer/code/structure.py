"""The tools that know where a definition begins and ends."""

import re
from collections.abc import Iterator
from itertools import groupby, islice
from operator import attrgetter

from opensrcer import git
from opensrcer.code import definitions, excerpts, files, grep, symbols, syntax
from opensrcer.code.definitions import Definition
from opensrcer.code.grep import Match
from opensrcer.code.reading import Count
from opensrcer.code.scope import scope
from opensrcer.tool import Output, Span

_TEXT_ONLY = " (text match)"
_NARROW = "Give a path, or qualify the name as Outer.name."
_ANY_OUTLINE = rf"^#{{1,4}} \w|^\s*(?:\w+ ){{0,3}}(?:{definitions.KEYWORDS}) +\w"


class Structure:
    def __init__(self, repo: git.Repo) -> None:
        self.repo = repo

    def find_definition(self, name: str, path: str = "") -> Output:
        """Find where a function, class, type or constant is defined. name may be Outer.inner; path narrows."""
        found = self._definitions(name, path)
        return _listing(found) if found else self._mentions(name, path)

    def read_symbol(self, name: str, path: str = "") -> Output:
        """Read the whole of one definition, named as for find_definition. Cheaper than read_file."""
        found = self._definitions(name, path)
        if not found:
            return self._mentions(name, path)
        exact = [it for it in found if it.symbol and it.symbol.qualified == ".".join(definitions.split(name))]
        bodies = [it for it in (exact if path and exact else found) if not _is_declaration(it)] or found
        if (lines := _extent(bodies)) is None:
            return _noted("No one parsed definition: choose by path or Outer.name, or use read_file.", _listing(found))
        file = files.load(self.repo, bodies[0].match.path)
        return _noted(excerpts.printable(file.path), excerpts.numbered(file, *lines))

    def find_references(self, name: str, path: str = "", offset: Count = 0) -> Output:
        """Find uses of a name in code, not in comments or strings, each with the function it is in."""
        word = grep.word(definitions.split(name)[-1])
        names = grep.matching_files(self.repo, word, scope(self.repo, path))
        names.sort(key=lambda name: (syntax.parser_for(name) is None, files.rank(name)))
        found = excerpts.page(self._uses(word, names), offset, rest=excerpts.next_page(offset, len(names)))
        return found if found.text else self._mentions(name, path, lack="use in code")

    def outline(self, path: str, offset: Count = 0) -> Output:
        """List a file's definitions with their line ranges."""
        file = files.read(self.repo, path)
        found = symbols.symbols(file.path, file.data)
        if found is None:
            rows = ((match, "") for match in grep.matches(self.repo, _ANY_OUTLINE, [file.path]))
            guessed = excerpts.page(rows, offset, rest=f"Pass offset={offset + excerpts.MAX_MATCHES}.")
            return _noted("This file was not parsed. git grep finds these headings and keywords, if any:", guessed)
        found = [next(group) for _, group in groupby(found, attrgetter("line"))]
        shown = excerpts.window(found, offset, excerpts.MAX_LINES)
        lines = [" " * it.depth + excerpts.match_row(definitions.line_of(file, it), _until(it)) for it in shown]
        if len(found) > offset + len(shown):
            lines.append(f"[Cut: there are {len(found)}. For the rest, pass offset={offset + len(shown)}.]")
        spans = [Span(excerpts.printable(file.path), symbol.line, symbol.line) for symbol in shown]
        return Output("\n".join(lines) or "No definitions. Use read_file.", spans)

    def _definitions(self, name: str, path: str) -> list[Definition]:
        return list(islice(definitions.find(self.repo, name, scope(self.repo, path)), excerpts.MAX_MATCHES + 1))

    def _mentions(self, name: str, path: str, lack: str = "definition") -> Output:
        last = definitions.split(name)[-1]
        pathspecs = scope(self.repo, path)
        for pattern in (definitions.looks_defined(last), grep.word(last)):
            if names := sorted(grep.matching_files(self.repo, pattern, pathspecs), key=files.rank):
                rows = ((match, "") for match in grep.matches(self.repo, pattern, names))
                found = excerpts.page(rows, rest="Use search for the rest.")
                return _noted(f"Parsing found no {lack} of {name}. Text matches from git grep:", found)
        return Output(f"No match for {last}. {grep.SKIPPED}")

    def _uses(self, word: str, names: list[str]) -> Iterator[tuple[Match, str]]:
        pattern = re.compile(word.encode())
        for path, matches in groupby(grep.matches(self.repo, word, names), attrgetter("path")):
            parsed = next((symbols.parsed(path, file.data) for file in files.loaded(self.repo, [path])), None)
            if parsed is None:
                yield from ((match, _TEXT_ONLY) for match in matches)
                continue
            defined = parsed.symbols
            places = {(symbol.line, symbol.column) for symbol in defined if symbol.kind != "impl"}
            for match in matches:
                columns = (found.start() for found in pattern.finditer(match.data))
                if any((match.line, at) not in places and parsed.is_code(match.line, at) for at in columns):
                    around = [it.qualified for it in defined if it.line < match.line <= it.last]
                    yield match, f" in {around[-1][-80:]}" if around else ""


def _is_declaration(definition: Definition) -> bool:
    return definition.symbol is not None and definition.symbol.kind == "declaration"


def _extent(found: list[Definition]) -> tuple[int, int] | None:
    """The lines of the one thing that these define. Overloads are one thing, as are a class and its constructors."""
    parsed = [it.symbol for it in found if it.symbol]
    if len(parsed) < len(found) or len({it.match.path for it in found}) > 1:
        return None
    head = parsed[0]
    if any(symbol.qualified != head.qualified and symbol.line > head.last for symbol in parsed):
        return None
    return head.first, max(symbol.last for symbol in parsed)


def _until(symbol: symbols.Symbol) -> str:
    return f"-{symbol.last}" if symbol.last > symbol.line else ""


def _label(symbol: symbols.Symbol | None) -> str:
    if symbol is None:
        return " (text match from git grep; not parsed)"
    owner = symbol.qualified.removesuffix(symbol.name).rstrip(".")
    return _until(symbol) + (f" in {owner[-80:]}" if owner else "")


def _listing(found: list[Definition]) -> Output:
    return excerpts.page(((it.match, _label(it.symbol)) for it in found), rest=_NARROW)


def _noted(note: str, output: Output) -> Output:
    return Output(f"{note}\n{output.text}".rstrip(), output.shown)
