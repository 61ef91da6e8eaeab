"""The definitions in one file.

A query in `queries/` captures each one under its kind, with its `@name` and perhaps an `@owner` that it is attached
to. The first pattern to claim a name has it. A `@closure` has no name: it only makes the variables in it local.
Local variables, attributes and keys are `minor`: they are found by name, and left out of outlines.
"""

import re
from collections.abc import Iterator
from functools import cache
from pathlib import Path
from typing import NamedTuple

from tree_sitter import Node, Query, QueryCursor

from opensrcer.code import syntax

_QUERIES = {
    "javascript": ("javascript", "ecmascript"),
    "typescript": ("typescript", "ecmascript"),
    "tsx": ("typescript", "ecmascript"),
    "cpp": ("cpp", "c"),
}
_FLAT_VARIABLES = ("python", "c", "cpp")
_MAX_DEPTH = 400
_MAX_PREAMBLE = 100
_MINIFIED_BYTES, _MINIFIED_LINE = 20_000, 200
_WRAPPERS = {"decorated_definition", "export_statement", "template_declaration"}
_STATEMENTS = {"lexical_declaration", "variable_declaration", "expression_statement", "type_declaration"}
_PREAMBLE = {"comment", "line_comment", "block_comment", "attribute_item", "decorator"}
_HOLDS_ONE_NAME = {"reference_declarator", "parenthesized_declarator", "attributed_declarator", "pointer_type"}
# The C grammars know no macros, and lose a whole class to `class DLL_EXPORT Name` or `int count GUARDED_BY(lock);`.
_ANNOTATION = re.compile(
    rb"(?:(?<=class )|(?<=struct ))[A-Z][A-Z0-9]*_[A-Z0-9_]+(?= +(?!final\b)\w+\s*(?:final\s*)?[:{])"
    rb"|(?<=[\w)\]] )(?<!define )(?<!return )[A-Z_]*(?:GUARDED_BY|LOCKS?_[A-Z]+|NOEXCEPT)\b(?:\([^()\n]*\))?"
)
# Items wrapped in a macro, as in `cfg_net! { pub struct Socket; }`, are parsed if it is respelled as an `extern` block.
_RUST_WRAPPER = re.compile(
    rb"(?m)^( *+)(?!quote|parse_quote)([\w:]{5,}+!)"
    rb"(?= \{\s*+(?:///|#\[|(?:pub|fn|impl|struct|enum|trait|use|mod|async|unsafe)\b))"
)


class Symbol(NamedTuple):
    name: str
    qualified: str
    """With what it is nested in, joined by dots."""
    kind: str
    line: int
    column: int
    first: int
    """Where its decorators and the comment above them begin."""
    last: int
    depth: int


class _Capture(NamedTuple):
    node: Node
    kind: str
    name: Node | None
    owners: list[str]


def preload() -> None:
    """Load the language pack and compile every query now, so that no call has to."""
    syntax.language_of(".py")
    for language in syntax.GRAMMARS:
        _query(language)


@cache
def _query(language: str) -> Query:
    folder = Path(__file__).with_name("queries")
    text = "".join((folder / f"{name}.scm").read_text() for name in _QUERIES.get(language, (language,)))
    return Query(syntax.grammar(language), text)


class Parsed:
    """A file's `symbols`, in order. `only` keeps those of one name, minor ones too."""

    def __init__(self, language: str, source: bytes, only: str) -> None:
        self._language = language
        self._source = source
        self._deadline = syntax.Deadline()
        self._root = syntax.parse(language, source, self._deadline)
        self.symbols = self._symbols(only)
        self.has_errors = self._root.has_error

    def is_code(self, line: int, column: int) -> bool:
        """Whether this place is outside comments and strings."""
        node = self._root.descendant_for_point_range((line - 1, column), (line - 1, column + 1))
        return node is not None and not re.search("comment|string|jsx_text", node.type)

    def _symbols(self, only: str) -> list[Symbol]:
        found = []
        scopes: list[tuple[_Capture, list[str]]] = []
        for capture in self._captures(only):
            self._deadline.check()
            while scopes and not _holds(scopes[-1][0].node, capture.node):
                scopes.pop()
            outer, path = scopes[-1] if scopes else (None, [])
            if capture.kind == "variable" and outer and outer.kind in ("function", "closure", "test"):
                capture = capture._replace(kind="minor")
            if capture.name:
                name, depth = self._text(capture.name), len(path)
                path = [*path, *capture.owners, name]
                if name == only if only else capture.kind != "minor":
                    found.append(_symbol(capture, capture.name, path, depth))
            if capture.kind != "minor" and (capture.kind != "variable" or self._language not in _FLAT_VARIABLES):
                scopes.append((capture, path))
        return found

    def _captures(self, only: str) -> list[_Capture]:
        cursor = QueryCursor(_query(self._language))
        cursor.set_max_start_depth(_MAX_DEPTH)
        if only and (wanted := only.encode()) in self._source:
            cursor.set_byte_range(self._source.find(wanted), self._source.rfind(wanted) + len(wanted))
        claimed: dict[int, _Capture] = {}
        matches = cursor.matches(self._root, progress_callback=lambda _offset: self._deadline.passed())
        self._deadline.check()
        for _, nodes in sorted(matches, key=lambda match: match[0]):
            for capture in self._read(nodes):
                claimed.setdefault(capture.name.start_byte if capture.name else -capture.node.id, capture)
        return sorted(claimed.values(), key=lambda it: (it.node.start_byte, -it.node.end_byte, it.name is None))

    def _read(self, nodes: dict[str, list[Node]]) -> Iterator[_Capture]:
        kind = next(key for key in nodes if key not in ("name", "owner") and key[0] != "_")
        if "name" not in nodes:
            yield _Capture(nodes[kind][0], kind, None, [])
        for declarator in nodes.get("name", ()):
            *wrappers, name = _unwrap(declarator)
            owners = [*nodes.get("owner", ()), *(part.child_by_field_name("scope") for part in wrappers)]
            called = any(_declares_function(part) for part in wrappers) and kind in ("variable", "field")
            names = [self._owner(owner) for owner in owners if owner]
            yield _Capture(nodes[kind][0], "declaration" if called else kind, name, list(filter(None, names)))

    def _owner(self, node: Node) -> str:
        if node.type == "member_expression":
            return self._text(node).removesuffix(".prototype").removeprefix("module.")
        return "" if node.type == "this" else self._text(_unwrap(node)[-1])

    def _text(self, node: Node) -> str:
        return self._source[node.start_byte : node.end_byte].decode(errors="replace")


def parsed(path: str, source: bytes, only: str = "") -> Parsed | None:
    """None for a language that we have no grammar for, and for a file that is minified or takes too long."""
    language = syntax.parser_for(path)
    if language is None or len(source) > _MINIFIED_BYTES + _MINIFIED_LINE * source.count(b"\n"):
        return None
    if language in ("c", "cpp"):
        source = _ANNOTATION.sub(lambda found: b" " * len(found[0]), source)
    elif language == "rust":
        source = _RUST_WRAPPER.sub(lambda found: found[1] + b"extern".ljust(len(found[2])), source)
    try:
        return Parsed(language, source, only)
    except TimeoutError:
        return None


def symbols(path: str, source: bytes) -> list[Symbol] | None:
    file = parsed(path, source)
    return file.symbols if file else None


def _holds(outer: Node, inner: Node) -> bool:
    return outer != inner and inner.end_byte <= outer.end_byte


def _unwrap(node: Node) -> list[Node]:
    """The nodes from something like `*Owner<T>::name(int)` down to the name in it."""
    chain = [node]
    while node.named_child_count and node.type not in ("operator_cast", "member_expression"):
        inner = next(filter(None, map(node.child_by_field_name, ("declarator", "name", "type"))), None)
        if not inner and node.type in _HOLDS_ONE_NAME:
            inner = node.named_children[0]
        if not inner:
            break
        chain.append(node := inner)
    return chain


def _declares_function(node: Node) -> bool:
    """True of `name(int)`, and not of the pointer `(*name)(int)`."""
    inner = node.child_by_field_name("declarator")
    return node.type == "function_declarator" and inner is not None and inner.type != "parenthesized_declarator"


def _symbol(capture: _Capture, name: Node, path: list[str], depth: int) -> Symbol:
    top = capture.node
    while (parent := top.parent) and _wraps(parent, top):
        top = parent
    for _ in range(_MAX_PREAMBLE):
        if not (above := top.prev_named_sibling) or not _introduces(above, top):
            break
        top = above
    row, column = name.start_point
    last = max(_last_line(capture.node), row + 1)
    return Symbol(path[-1], ".".join(path), capture.kind, row + 1, column, top.start_point.row + 1, last, depth)


def _wraps(parent: Node, node: Node) -> bool:
    return parent.type in _WRAPPERS or (parent.type in _STATEMENTS and parent.start_point.row == node.start_point.row)


def _introduces(above: Node, node: Node) -> bool:
    before = above.prev_sibling
    trails = before is not None and _last_line(before) > above.start_point.row
    return above.type in _PREAMBLE and _last_line(above) >= node.start_point.row and not trails


def _last_line(node: Node) -> int:
    """Some nodes take in the line end after them."""
    row, column = node.end_point
    return row + 1 if column else row
