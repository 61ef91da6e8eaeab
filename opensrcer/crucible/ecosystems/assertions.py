"""The assertions of a test file, each whole and with the conditions under which it is reached."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING

if TYPE_CHECKING:
    from tree_sitter import Node

_CALLS = ("call_expression", "method_invocation", "macro_invocation", "assert_statement", "member_expression")
_BRANCHES = ("if_statement", "if_expression", "preproc_if", "preproc_ifdef", "while_statement", "while_expression")
_WORD = re.compile(r""""(?:\\.|[^"\\\n])*"|'(?:\\.|[^'\\\n])*'|\w+|\S""")
_RETURN = re.compile(r"(if\b[^{};]*\{?\s*)?return\s*(0|Ok\(\(\)\))?\s*;?\s*\}?")


def parse(path: str, text: str) -> "Node | None":
    from opensrcer.code import syntax

    language = syntax.parser_for(path)
    try:
        return syntax.parse(language, text.encode(errors="replace"), syntax.Deadline()) if language else None
    except TimeoutError:
        return None


def source(node: "Node | None") -> str:
    return node.text.decode(errors="replace") if node and node.text else ""


def assertions(path: str, text: str, pattern: str) -> list[str]:
    """The calls that start as `pattern` does. To put one behind a condition, a `try` or a return is to change it."""
    root = parse(path, text)
    found = []
    pending = [(root, "")] if root else []
    while pending:
        node, guards = pending.pop()
        if _is_row(node) or (node.type in _CALLS and re.match(pattern, source(node))):
            found.append(guards + _plain(source(node)))
        else:
            pending += reversed(list(_children(node, guards)))
    return found


def _children(node: "Node", guards: str) -> Iterator[tuple["Node", str]]:
    if node.type in _BRANCHES:
        guards += f"if {_plain(source(node.child_by_field_name('condition') or node.child_by_field_name('name')))}: "
    elif node.type == "try_statement":
        guards += "try: "
    for child in node.named_children:
        yield child, guards
        if child.type.endswith("_statement") and _RETURN.fullmatch(source(child)):
            guards += "after a return: "


def _is_row(node: "Node") -> bool:
    """Go's tests keep what they expect in the rows of a table."""
    return node.type == "literal_element" and node.children[0].type == "literal_value"


def _plain(code: str) -> str:
    """Without what a formatter changes."""
    words = [f'"{word[1:-1]}"' if word[0] == "'" and word[1:] else word for word in _WORD.findall(code)]
    pairs = (pair for pair in zip(words, [*words[1:], " "], strict=False) if pair[0] != "," or pair[1] not in ")]}")
    return "".join(word + " " * (word == "," or (word + after).isidentifier()) for word, after in pairs)
