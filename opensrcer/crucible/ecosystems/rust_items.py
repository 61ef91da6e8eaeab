"""Tells the tests of a Rust source file from its code, and joins one version's code to another's tests."""

import re
from collections.abc import Iterator
from typing import TYPE_CHECKING, NamedTuple

from opensrcer.crucible.ecosystems.assertions import parse, source

if TYPE_CHECKING:
    from tree_sitter import Node

_TEST_ATTRIBUTE = re.compile(
    r"#\[\s*(cfg\(\s*(all\(([^()]*,)?\s*)?test\b|(\w+::)*(test|rstest|test_case|quickcheck)\b)"
)
_CONTAINERS = ("mod_item", "impl_item", "trait_item")


class Item(NamedTuple):
    key: str
    """What identifies the item in another version of the file."""
    is_test: bool
    docs: str
    """From the end of the item before to the end of this one's comments, which may hold doctests."""
    head: str
    inner: "list[Item]"
    tail: str


def graft(code: str, tests: str) -> str:
    ours, theirs = _read(code), _read(tests)
    if list(_tests(ours)) == list(_tests(theirs)):
        return code
    return _write(_join(ours, theirs)) + "\n"


def tests_of(text: str) -> str:
    """A file's test items and doctests, as code."""
    return "\n".join(re.sub(r"(?m)^\s*/// ?(```.*)?", "", test) for test in _tests(_read(text)))


def _read(text: str) -> list[Item]:
    root = parse("any.rs", text)
    return list(_items(root.named_children, text.encode(errors="replace"), 0)) if root else []


def _items(nodes: list["Node"], data: bytes, start: int) -> Iterator[Item]:
    docs_end, attributes = start, ""
    for node in nodes:
        if node.type == "attribute_item":
            attributes += source(node)
        elif node.type.endswith("comment") and not source(node).startswith(("//!", "/*!")):
            docs_end = node.end_byte
        else:
            yield _item(node, attributes, data, start, docs_end)
            start = docs_end = node.end_byte
            attributes = ""


def _item(node: "Node", attributes: str, data: bytes, start: int, docs_end: int) -> Item:
    name, body = source(node.child_by_field_name("name")), node.child_by_field_name("body")
    is_test = bool(_TEST_ATTRIBUTE.search(attributes)) or (node.type == "mod_item" and name in ("test", "tests"))
    key = f"{node.type} {name}" if name else " ".join(source(node).partition("{")[0].split())
    inner, opened, closed = [], node.end_byte, node.end_byte
    if body and node.type in _CONTAINERS and not is_test:
        opened = body.start_byte + 1
        inner = list(_items(body.named_children, data, opened))
        closed = opened + len(_write(inner).encode())
    cuts = ((start, docs_end), (docs_end, opened), (closed, node.end_byte))
    docs, head, tail = (data[first:last].decode() for first, last in cuts)
    return Item(key, is_test, docs, head, inner, tail)


def _write(items: list[Item]) -> str:
    return "".join(item.docs + item.head + _write(item.inner) + item.tail for item in items)


def _tests(items: list[Item]) -> Iterator[str]:
    for item in items:
        if item.is_test:
            yield _write([item]).strip()
        else:
            yield from re.findall(r"(?s)/// ?```.*?```", item.docs)
            yield from _tests(item.inner)


def _join(code: list[Item], tests: list[Item]) -> list[Item]:
    """Each test goes after the code that it followed, since a macro must come before its use."""
    joined = [item for item in code if not item.is_test]
    at = sum(item.head.lstrip().startswith(("#![", "//!", "/*!")) for item in joined)
    for item in tests:
        if item.is_test:
            joined.insert(at, item if _write([item]).startswith("\n") else item._replace(docs=f"\n{item.docs}"))
            at += 1
        elif same := [index for index, ours in enumerate(joined) if ours.key == item.key and not ours.is_test]:
            index = next((index for index in same if index >= at), same[0])
            joined[index] = _with_tests(joined[index], item)
            at = max(at, index + 1)
    return joined


def _with_tests(code: Item, tests: Item) -> Item:
    """Attributes that stand among the comments would come along with them, so such comments stay as they are."""
    docs = code.docs + tests.docs
    moves = "```" in docs and not re.search(r"(?m)^\s*#\[", docs)
    return code._replace(docs=tests.docs if moves else code.docs, inner=_join(code.inner, tests.inner))
