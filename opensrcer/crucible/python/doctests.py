"""Doctests: the tests that live in Python source files."""

import ast
from collections.abc import Iterator

from opensrcer.crucible.python.source import parse


def graft(code: str, tests: str) -> str | None:
    """`code`, with each docstring that has examples taken from `tests`."""
    if ">>>" not in code + tests:
        return None
    lines, donor = code.split("\n"), tests.split("\n")
    theirs = dict(_docstrings(parse(tests).body, ""))
    for name, place in reversed(list(_docstrings(parse(code).body, ""))):
        if name in theirs and _examples(lines[place]) != _examples(donor[theirs[name]]):
            lines[place] = donor[theirs[name]]
    return "\n".join(lines)


def _examples(docstring: list[str]) -> str:
    return "\n".join(docstring).partition(">>>")[2]


def _docstrings(body: list[ast.stmt], name: str, head: int = 0) -> Iterator[tuple[str, slice]]:
    """For each scope, top to bottom, the lines that its docstring has or would have."""
    if body and (start := getattr(body[0], "lineno", 0)) > head:
        match body[0]:
            case ast.Expr(value=ast.Constant(str())):
                yield name, slice(start - 1, body[0].end_lineno)
            case first:
                start = min([start, *(mark.lineno for mark in getattr(first, "decorator_list", ()))])
                yield name, slice(start - 1, start - 1)
    for statement in body:
        if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef):
            marks = "".join(map(ast.unparse, statement.decorator_list))
            yield from _docstrings(statement.body, f"{name}.{marks}{statement.name}", statement.lineno)
