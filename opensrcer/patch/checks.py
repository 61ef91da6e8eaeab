"""Whether an edit breaks the syntax of its file."""

import ast
import json
import re
import tomllib
import warnings

from opensrcer.code.syntax import errors, language_of
from opensrcer.patch.change import PatchError


def syntax(path: str, before: bytes, after: bytes) -> str:
    """The syntax error that an edit brings in, or ""."""
    if path.endswith((".py", ".pyi")):
        if not (error := _python_error(after)):
            return ""
        if not _python_error(before) and not _is_newer_python(path, after, error):
            return f"line {error.lineno}: {error.msg}: `{(error.text or '').strip()[:120]}`"
    if path.endswith((".json", ".toml")):
        return "" if before and _data_error(path, before) else _data_error(path, after)
    if not (now := errors(path, after)) or now <= (earlier := errors(path, before) or 0):
        return ""
    # Macros confuse the parser, so in a file that may hold them only brackets are believed.
    if language_of(path) in ("c", "cpp") and (earlier or not before) and _unclosed(before) == _unclosed(after):
        return ""
    return "it no longer parses"


def _unclosed(source: bytes) -> list[int]:
    code = re.sub(rb"""//.*|/\*(?s:.*?)(?:\*/|\Z)|"(?:[^"\\\n]|\\.)*+"|'\\?.'""", b"", source)
    return [code.count(pair[0]) - code.count(pair[1]) for pair in (b"()", b"[]", b"{}")]


def refuse_broken(path: str, before: bytes, after: bytes) -> None:
    if error := syntax(path, before, after):
        raise PatchError(f"The change would leave a new syntax error in {path} ({error}). Correct it.")


def _python_error(source: bytes) -> SyntaxError | None:
    """tree-sitter passes bad indentation, the commonest damage of all, so Python's own parser is asked first."""
    try:
        with warnings.catch_warnings(action="ignore"):
            ast.parse(source)
    except SyntaxError as error:
        return error
    except (ValueError, RecursionError, MemoryError) as error:
        return SyntaxError(str(error))
    return None


def _is_newer_python(path: str, source: bytes, error: SyntaxError) -> bool:
    """The repository may use a later Python than ours: type parameters, freer f-strings, t-strings."""
    newer = re.search(r"""^\s*(type \w+.*=|(async )?(def|class) \w+\[)|\b[rR]?[fFtT][rR]?["']""", error.text or "")
    suspect = bool(newer) or error.msg.startswith("f-string")
    return suspect and not isinstance(error, IndentationError) and errors(path, source) == 0


def _data_error(path: str, source: bytes) -> str:
    try:
        (json.loads if path.endswith(".json") else tomllib.loads)(source.decode("utf-8-sig"))
    except (ValueError, RecursionError) as error:
        return str(error)
    return ""
