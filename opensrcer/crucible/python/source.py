"""The assertions in Python test code, each with whatever could keep it from counting."""

import ast
import re
import warnings
from collections.abc import Iterator

_CHECK = re.compile(r"(\w+\.)*(_?(assert|check|verify|expect)\w*|fail(If|Unless)?\w*|raises|warns)\(")
_WAY_OUT = re.compile(r"(\w+\.)*(skip|skipTest|xfail|importorskip|_?exit)\(|raise (\w+\.)?SkipTest")
_MARK = re.compile(r"skip|xfail|expectedFailure|flaky")
_HOOK = re.compile(r"pytest_(?!generate_tests)\w+|load_tests")


def parse(text: str) -> ast.Module:
    """Source that can't be parsed is one statement, which no other source equals."""
    try:
        with warnings.catch_warnings(action="ignore"):
            return ast.parse(text)
    except (SyntaxError, ValueError, RecursionError):
        lines = [line.strip() for line in text.splitlines() if "assert" in line]
        return ast.Module([ast.Assert(ast.Constant(line)) for line in lines] + [ast.Delete([ast.Name(text)])], [])


def checks(text: str) -> list[str]:
    return list(_checks(parse(text).body, ""))


def _checks(body: list[ast.stmt], guards: str) -> Iterator[str]:
    assigned = (ast.unparse(statement) for statement in body if isinstance(statement, ast.Assign))
    guards += "".join(f" with {text}" for text in assigned if text.startswith("pytestmark") and _MARK.search(text))
    for statement in body:
        match statement:
            case ast.Assert(test=test):
                yield f"assert {ast.unparse(test)}{guards}"
            case ast.Expr(value=value) if _CHECK.match(call := ast.unparse(value).removeprefix("await ")):
                yield call + guards
            case ast.FunctionDef(name=name) if _HOOK.fullmatch(name):
                yield ast.unparse(statement)
            case ast.FunctionDef() | ast.AsyncFunctionDef() | ast.ClassDef():
                marks = (ast.unparse(mark) for mark in statement.decorator_list)
                skips = "".join(f" @{mark}" for mark in marks if _MARK.search(mark.partition("(")[0]))
                yield from _checks(statement.body, guards + skips)
                continue
            case ast.With() | ast.AsyncWith():
                heads = [ast.unparse(item.context_expr) for item in statement.items]
                yield from (f"with {head}{guards}" for head in heads if _CHECK.match(head))
                muffles = (head for head in heads if re.search(r"suppress|[rR]aises", head))
                yield from _checks(statement.body, guards + "".join(f" within {head}" for head in muffles))
            case ast.If(test=test) | ast.While(test=test):
                yield from _checks(statement.body, f"{guards} if {ast.unparse(test)}")
                yield from _checks(statement.orelse, f"{guards} unless {ast.unparse(test)}")
            case ast.For() | ast.AsyncFor():
                yield from _loop_checks(statement, guards)
            case ast.Try():
                yield from _checks(statement.body, guards + " in a try" * bool(statement.handlers))
                for block in (*(handler.body for handler in statement.handlers), statement.orelse, statement.finalbody):
                    yield from _checks(block, guards)
        if _leaves(statement):
            guards += f" after `{ast.unparse(statement).splitlines()[0]}`"


def _loop_checks(loop: ast.For | ast.AsyncFor, guards: str) -> Iterator[str]:
    """A loop over a table checks each row, so a row may be added but not taken away."""
    rows = loop.iter.elts if isinstance(loop.iter, ast.List | ast.Tuple) else [loop.iter]
    found = list(_checks(loop.body + loop.orelse, guards + " in an empty loop" * (not rows)))
    yield from found
    if found:
        yield from (f"the loop over {ast.unparse(row)}" for row in rows)


def _leaves(statement: ast.AST) -> bool:
    """Whether what follows this statement may never run, though nothing fails."""
    if isinstance(statement, ast.FunctionDef | ast.AsyncFunctionDef | ast.ClassDef | ast.expr):
        return False
    if isinstance(statement, ast.Return | ast.Continue | ast.Break):
        return True
    if isinstance(statement, ast.Expr | ast.Raise):
        return bool(_WAY_OUT.match(ast.unparse(statement)))
    return any(map(_leaves, ast.iter_child_nodes(statement)))
