"""Parsing. The language pack names a file's language; grammars come from their makers' wheels, which work offline."""

import time
from functools import cache
from importlib import import_module

from tree_sitter import Language, Node, Parser

_PATIENCE_S = 3
_CHUNK = 2_048

GRAMMARS = {
    "python": ("tree_sitter_python", "language"),
    "javascript": ("tree_sitter_javascript", "language"),
    "typescript": ("tree_sitter_typescript", "language_typescript"),
    "tsx": ("tree_sitter_typescript", "language_tsx"),
    "rust": ("tree_sitter_rust", "language"),
    "go": ("tree_sitter_go", "language"),
    "java": ("tree_sitter_java", "language"),
    "c": ("tree_sitter_c", "language"),
    "cpp": ("tree_sitter_cpp", "language"),
}


def language_of(path: str) -> str | None:
    from tree_sitter_language_pack import detect_language_from_extension

    _, dot, extension = path.rpartition(".")
    return detect_language_from_extension(extension) if dot and extension.isascii() else None


def parser_for(path: str) -> str | None:
    """The grammar that reads this file. A header may be C or C++, and the grammar of C++ reads both."""
    language = "cpp" if path.endswith(".h") else language_of(path)
    return language if language in GRAMMARS else None


@cache
def grammar(language: str) -> Language:
    module, function = GRAMMARS[language]
    return Language(getattr(import_module(module), function)())


class Deadline:
    """For one file, in this thread's processor time, so that a busy machine changes no result."""

    def __init__(self) -> None:
        self._at = time.thread_time() + _PATIENCE_S

    def passed(self) -> bool:
        return time.thread_time() >= self._at

    def check(self) -> None:
        if self.passed():
            raise TimeoutError


def parse(language: str, source: bytes, deadline: Deadline) -> Node:
    """Once the deadline has passed, the parser is told that the file has ended."""

    def read(offset: int, _point: object) -> bytes:
        return b"" if deadline.passed() else source[offset : offset + _CHUNK]

    tree = Parser(grammar(language)).parse(read)
    deadline.check()
    return tree.root_node


def errors(path: str, source: bytes) -> int | None:
    """How many syntax errors the file has, or None if we can't tell."""
    language = parser_for(path)
    try:
        return _count_errors(parse(language, source, Deadline())) if language else None
    except TimeoutError:
        return None


def _count_errors(root: Node) -> int:
    count, pending = 0, [root] if root.has_error else []
    while pending:
        node = pending.pop()
        broken = [child for child in node.children if child.has_error]
        count += node.is_error or not broken
        pending += broken
    return count
