"""Outside text as HTML: Markdown and highlighted code. Tags, scripts and images in it stay text."""

import re
import secrets
from collections.abc import Sequence
from functools import cache
from html import escape
from typing import Any

from markdown_it import MarkdownIt
from markdown_it.renderer import RendererHTML
from markdown_it.token import Token

from opensrcer.daemon import highlight
from opensrcer.events.work import Citation

# A citation crosses the parser as a numbered mark, so that `pkg/__init__.py:3` isn't read as bold.
# The mark is random, since Markdown has several ways to spell any fixed one.
_SIGN = f"\ue000{secrets.token_hex(8)}"
_MARK = re.compile(f"{_SIGN}(\\d+)\ue001")
_Env = dict[str, Sequence[Citation]]


def markdown(text: str, citations: Sequence[Citation] = ()) -> str:
    numbers = {citation.text: number for number, citation in enumerate(citations) if citation.text}
    if numbers:
        spellings = "|".join(map(re.escape, sorted(numbers, key=len, reverse=True)))
        text = re.sub(rf"(?<![\w./-])(?:{spellings})(?!\d)", lambda found: f"{_SIGN}{numbers[found[0]]}\ue001", text)
    html: str = _parser().render(text, {"citations": citations})
    return html


@cache
def _parser() -> MarkdownIt:
    parser = MarkdownIt("commonmark", {"html": False, "breaks": True}).enable(["table", "strikethrough"])
    parser.validateLink = lambda url: bool(re.match(r"https?://", url, re.IGNORECASE))  # type: ignore[method-assign]
    normalize = parser.normalizeLink
    # An address with a citation in it is no address, so the link stays text and its mark never reaches a page.
    parser.normalizeLink = lambda url: "" if _SIGN in url else normalize(url)  # type: ignore[method-assign]
    parser.add_render_rule("table_open", lambda *_: '<table tabindex="0">')
    rules = {"text": _text, "code_inline": _code, "fence": _block, "code_block": _block, "image": _image}
    for name, rule in (rules | {"link_open": _link, "th_open": _cell, "td_open": _cell}).items():
        parser.add_render_rule(name, rule)
    return parser


def _text(_: RendererHTML, tokens: list[Token], index: int, __: Any, env: _Env) -> str:
    return _cited(escape(tokens[index].content), env)


def _cited(html: str, env: _Env) -> str:
    return _MARK.sub(lambda mark: _citation(env["citations"][int(mark[1])]), html)


def _code(renderer: RendererHTML, tokens: list[Token], index: int, options: Any, env: _Env) -> str:
    html = _text(renderer, tokens, index, options, env)
    return html if _MARK.fullmatch(tokens[index].content) else f"<code>{html}</code>"


def _block(_: RendererHTML, tokens: list[Token], index: int, __: Any, env: _Env) -> str:
    """A lexer would split a mark, so a line that holds one goes without colour."""
    token = tokens[index]
    coloured = highlight.lines(token.content, highlight.for_language(token.info.partition(" ")[0]))
    pairs = zip(highlight.lines(token.content, None), coloured, strict=True)
    html = "\n".join(_cited(plain, env) if _SIGN in plain else line for plain, line in pairs)
    return f'<pre tabindex="0"><code>{html}</code></pre>'


def _image(_: RendererHTML, tokens: list[Token], index: int, __: Any, env: _Env) -> str:
    label = _MARK.sub(lambda mark: env["citations"][int(mark[1])].text, tokens[index].content)
    return escape(f"![{label}]({tokens[index].attrs['src']})")


def _link(_: RendererHTML, tokens: list[Token], index: int, __: Any, ___: _Env) -> str:
    """A link around a citation is dropped: it would lead somewhere that nobody has checked."""
    end = next(at for at in range(index, len(tokens)) if tokens[at].type == "link_close")
    if any(_MARK.search(token.content) for token in tokens[index:end]):
        tokens[end].hidden = True
        return ""
    address = escape(str(tokens[index].attrs["href"]))
    return f'<a href="{address}" title="{address}" target="_blank" rel="noopener noreferrer">'


def _cell(_: RendererHTML, tokens: list[Token], index: int, __: Any, ___: _Env) -> str:
    """The content security policy allows no `style`, so alignment is a class."""
    token = tokens[index]
    return f'<{token.tag} class="{str(token.attrs.get("style", "")).removeprefix("text-align:")}">'


def _citation(citation: Citation) -> str:
    text = escape(citation.text)
    if not citation.valid:
        why = escape(citation.why or "it could not be checked")
        return f'<span class="citation invalid"><s>{text}</s> <small>{why}</small></span>'
    place = (
        f'data-path="{escape(citation.path)}" data-line="{citation.line}" data-end="{citation.end or citation.line}"'
    )
    return f'<a href="#viewer" class="citation" {place}>{text}</a>'
