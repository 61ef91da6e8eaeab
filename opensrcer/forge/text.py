"""Outside text, on its way to the model and on its way out to a pull request."""

import re
import secrets
from collections import Counter
from itertools import pairwise

# Controls, and Unicode's default-ignorable code points: zero-width and direction marks, fillers, selectors and tags.
_INVISIBLE = (
    "\x1b\\[[0-9;]{0,40}m|"  # A colour goes whole, or it would be left stuck to the names in a pasted traceback.
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# Each names the `start` of a thing that Markdown may hide, and looks ahead to the `rest` of it.
_COMMENT = r"(?s)(?P<start><!--)(?=(?P<rest>.*?-->|.*))"
_NOTE = r"(?m)^(?P<start> {0,3}\[)(?=(?P<rest>[^\]\n]{1,999}\]: *(?:#|<>)(?: .*)?$))"
# A mark would break an address, and the name of a tag, a usual attribute or a block's language.
_SYNTAX = r"https?://[^\s<>\"')]*|(?:</?|<!\[|&|```|~~~)[a-zA-Z]{1,20}|\b(?:src|href|alt|width|height)="
_WORD = _SYNTAX + r"|(?P<start>\d*+[^\W\d_][^\W_]*)(?P<rest>)|\d+"
_ADDRESS = r"(?P<start>https?://)(?=(?P<rest>[^\s<>\"')]*))"
# A reader can ask where a link leads, if it has words to point at and its address fits a status bar.
_LINK = r"""(?i)<a href=["']([^"'>]{1,250})["'][^>]*>(?=(?:<(?:code|em|strong|b|i)>)*[^<\w]*\w)"""
_TAG = (
    r"(?i)(?P<start></?(?!(?:[abipsu]|br|h[r1-6]|[oud]l|li|t[drht]|em|su[bp]|img|div|pre|kbd|del|ins|code|span|table"
    r"|thead|tbody|strong|details|summary|blockquote|script|style|textarea)\b)[a-z]+)(?P<rest>)"
)
# Unfenced code loses a name or two to the page, as in `List<String>`. More could spell a sentence.
_FEW_TAGS = 3
_MARKUP = r"""(?si)<!--.*?(?:-->|\Z)|<[!?][^>]*>?|</?[a-z](?:=\s*"[^"]*"|=\s*'[^']*'|[^>])*+>?"""

_CLOSES = r"(?i)(?<![a-z])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\W_]{1,20}\S{0,200}?(#|gh-|/issues/|/pull/)\\?\d)"
_CODE_OR_MARKUP = (
    r"^```[\w+-]*\n(?P<block>.*?)\n```$|(?P<span>`[^`\n|]+`(?!`))|(?:https?://|www\.)\S*"
    r"|[\\`<\[~]|&(?=#|\w+;)|(?<![^\s>])(?:#(?=#*(?:\s|\Z))|[-=](?=[-=]* *$))"
)


def visible(text: str, *, markdown: bool = True) -> str:
    """Text without invisible characters and hidden comments. A comment inside code is in plain sight, and stays."""
    if not markdown:
        return re.sub(_INVISIBLE, "", text).strip()
    text = _without_comments(re.sub("\r\n?", "\n", text))
    # Comments go first, as GitHub would find them, and again if an invisible character was breaking one up.
    bare = re.sub(_INVISIBLE, "", text)
    return (text if bare == text else _without_comments(bare)).strip()


def as_shown(text: str) -> str:
    """`visible`, and also without the words that a page leaves out: alt text, titles, attributes, spare cells."""
    if re.search(r"[<\[|]|```|~~~", text):
        text = _without_tags(_drop_unseen(_drop_unseen(text, _WORD), _ADDRESS))
    return visible(text)


def _without_tags(text: str) -> str:
    fewer = _drop_unseen(text, _TAG)
    before, after = (Counter(name.lstrip("</") for name, _ in re.findall(_TAG, each)) for each in (text, fewer))
    return fewer if len(before - after) > _FEW_TAGS else text


def _without_comments(text: str) -> str:
    return _drop_unseen(_drop_unseen(text, _COMMENT), _NOTE)


def _drop_unseen(text: str, pattern: str) -> str:
    """Put a mark in each match, render the text, and drop the matches whose mark is not on the page."""
    if not (found := [match for match in re.finditer(pattern, text) if match["start"]]):
        return text
    from markdown_it import MarkdownIt

    mark = "m" + secrets.token_hex(5)
    cuts = pairwise([0, *(match.end("start") for match in found), len(text)])
    marked = "".join(f"{mark}{start}m" * bool(start) + text[start:end] for start, end in cuts)
    page = MarkdownIt().enable("table").render(marked)
    page = re.sub(_MARKUP, "", re.sub(_LINK, r"<a>\1", page) if pattern == _ADDRESS else page)
    shown = set(map(int, re.findall(rf"{mark}(\d+)m", page)))
    kept, position = [], 0
    for match in found:
        if match.start() >= position and match.end("start") not in shown:
            kept.append(text[position : match.start()])
            position = match.end("rest")
    return "".join(kept) + text[position:]


def powerless(text: str) -> str:
    """Plain text that mentions nobody, closes no issue, signs nothing, and gives no order to a bot or to CI."""
    text = re.sub(r"(?im)^\W*[a-z-]+-by:.*\n?", "", visible(text, markdown=False))
    text = re.sub(_CLOSES, r"\1 issue", text)
    text = re.sub(r"(?i)\[((?:skip|no) (?:ci|actions)|(?:ci|actions) skip)\]", r"(\1)", text)
    return re.sub(r"(?m)((?<![A-Za-z0-9])@|^ */(?=[a-z-]+(?: |$)))(?=\S)", "\\1\u200b", text).strip()


def inert(text: str) -> str:
    """Powerless Markdown. Code, lists and emphasis work; HTML, images, links, headings and boxes stay text."""

    def escape(found: re.Match[str]) -> str:
        if found["block"] is not None:
            fence = "`" * max([3, *(len(run) + 1 for run in re.findall("`+", found["block"]))])
            return f"{fence}\n{found['block']}\n{fence}"
        return found["span"] or re.sub(r"[\\`<\[~]|^[&#=-]|&(?=#|\w+;)", r"\\\g<0>", found[0])

    return re.sub(_CODE_OR_MARKUP, escape, powerless(text), flags=re.M | re.S)


def code(text: str) -> str:
    """A name or a command, as one span of code."""
    return "`" + shorten(" ".join(powerless(text).replace("`", "'").split()), 300) + "`"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else re.sub(r"\s\S{0,20}\Z", "", text[: most - 1]) + "…"
