"""Source code as lines of HTML, in Pygments' short class names."""

import re
from functools import lru_cache
from html import escape

from pygments import highlight
from pygments.formatters.html import HtmlFormatter
from pygments.lexer import Lexer
from pygments.lexers import get_lexer_by_name, get_lexer_for_filename
from pygments.util import ClassNotFound

_MOST_HIGHLIGHTED = 300_000
_REORDERING = re.compile("[\u202a-\u202e\u2066-\u2069]")


@lru_cache(maxsize=64)
def for_path(path: str) -> Lexer | None:
    try:
        return get_lexer_for_filename(path, stripnl=False)
    except ClassNotFound:
        return None


@lru_cache(maxsize=64)
def for_language(name: str) -> Lexer | None:
    try:
        return get_lexer_by_name(name, stripnl=False)
    except ClassNotFound:
        return None


def lines(text: str, lexer: Lexer | None) -> list[str]:
    """One entry a line, as git counts them: only a line feed ends one. Characters that reorder a line are spelt out."""
    text = _REORDERING.sub(lambda found: f"\\u{{{ord(found[0]):x}}}", text.replace("\r\n", "\n").replace("\r", "␍"))
    plain = escape(text).removesuffix("\n").split("\n") if text else []
    if lexer is None or len(text) > _MOST_HIGHLIGHTED:
        return plain
    coloured = highlight(text, lexer, HtmlFormatter(nowrap=True)).split("\n")[:-1]
    # A few lexers, such as those for shell sessions, drop lines. Right numbers matter more than colour.
    return coloured if len(coloured) == len(plain) else plain
