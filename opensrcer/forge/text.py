"""Outside text, on its way to the model and on its way out to a pull request."""

import re
import secrets

# Controls, and Unicode's default-ignorable code points: zero-width and direction marks, fillers, selectors and tags.
_INVISIBLE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)
# What Markdown may hide: how each thing opens, and the rest of it.
_HIDEABLE = {
    "comment": (r"<!--", r".*?(?:-->|\Z)"),
    "instruction": (r"<(?:\?|!\[CDATA\[|![a-z])", r"[^>]*>?"),
    "definition": (r"^[ >*+-]{0,12}\[(?=[^\]]{1,999}\]:(?<!\[\d\]:))", r"[^\]]*\]:\s*\S*(?:\s+[\"'(].*?[\"')] *$)?"),
    "alt": (r"(?<=!\[)(?=[^\]])", r"[^\]]*"),
    "attribute": (r"\s(?:alt|title|aria-[a-z]+|data-[a-z-]+)\s?=\s?[\"']", r".*?[\"'](?=[\s/>])"),
    "title": (r"(?<=\S) [\"'](?=[^\"'\n]{1,999}[\"']\))", r"[^\"']*."),
    "info": (r"(?:(?<=```)|(?<=~~~))[\w+-]{0,20} (?=[^`\n]{1,999}$)", r"[^\n]*"),
}
_OPENERS = "|".join(f"(?P<{name}>{opener})" for name, (opener, _) in _HIDEABLE.items())
_FLAGS = re.I | re.M | re.S

_CLOSES = r"(?i)(?<![a-z])(close[sd]?|fix(?:e[sd])?|resolve[sd]?)(?=[\W_]{1,20}\S{0,200}?(#|gh-|/issues/|/pull/)\\?\d)"
_CODE_OR_URL = r"^```[\w+-]*\n(?P<block>.*?)\n```$|(?:https?://|www\.)\S*|(?P<span>`[^`\n|]+`(?!`))|[\\`<&\[~#]"


def visible(text: str, *, markdown: bool = True) -> str:
    """Text without what its readers can't see. A comment inside code is in plain sight, so it stays."""
    if not markdown:
        return re.sub(_INVISIBLE, "", text).strip()
    text = _without_hidden(re.sub("\r\n?", "\n", text))
    # Hidden parts go first, as GitHub would find them, and again if an invisible character was breaking one up.
    bare = re.sub(_INVISIBLE, "", text)
    return (text if bare == text else _without_hidden(bare)).strip()


def _without_hidden(text: str) -> str:
    """Put a mark in each thing that may be hidden, render the text, and drop those whose mark is not on the page."""
    if not (openers := list(re.finditer(_OPENERS, text, _FLAGS))):
        return text
    from markdown_it import MarkdownIt

    mark = "m" + secrets.token_hex(8)
    marked = re.sub(_OPENERS, lambda opener: f"{opener[0]}{mark}{opener.start()}m", text, flags=_FLAGS)
    page = re.sub(r"(?s)<!--.*?(?:-->|\Z)|<[^>]*>?", "", MarkdownIt().enable("table").render(marked))
    shown = set(map(int, re.findall(rf"{mark}(\d+)m", page)))
    kept, position = [], 0
    for opener in openers:
        if opener.start() >= position and opener.start() not in shown:
            rest = re.compile(_HIDEABLE[opener.lastgroup or ""][1], _FLAGS).match(text, opener.end())
            kept.append(text[position : opener.start()])
            position = rest.end() if rest else len(text)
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
        return found["span"] or re.sub(r"[\\`<\[~]|^[&#]|&(?=#|\w+;)", r"\\\g<0>", found[0])

    return re.sub(_CODE_OR_URL, escape, powerless(text), flags=re.M | re.S)


def code(text: str) -> str:
    """A name or a command, as one span of code."""
    return "`" + shorten(" ".join(powerless(text).replace("`", "'").split()), 300) + "`"


def shorten(text: str, most: int) -> str:
    return text if len(text) <= most else re.sub(r"\s\S{0,20}\Z", "", text[: most - 1]) + "…"
