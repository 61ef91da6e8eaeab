"""Outside text, on its way to the model and on its way out to a pull request."""

import re

# Controls, and Unicode's default-ignorable code points: zero-width and direction marks, fillers, selectors and tags.
_INVISIBLE = (
    "[\x00-\x08\x0b-\x1f\x7f-\x9f\xad\u034f\u061c\u115f\u1160\u17b4\u17b5\u180b-\u180f\u200b-\u200f\u202a-\u202e"
    "\u2060-\u206f\u3164\ud800-\udfff\ufe00-\ufe0f\ufeff\uffa0\ufff0-\ufffb\U0001bca0-\U0001bca3"
    "\U0001d173-\U0001d17a\U000e0000-\U000e0fff]"
)


def visible(text: str) -> str:
    """Markdown without what its readers can't see."""
    return re.sub(r"<!--.*?(-->|\Z)", "", re.sub(_INVISIBLE, "", text), flags=re.S).strip()
