"""The project's pull request template: its headings filled in, and its boxes left for a person to tick."""

import re
from collections.abc import Iterable, Iterator

from markdown_it import MarkdownIt

from opensrcer.forge.text import powerless, shorten, visible

_PLACES = r"(?i)(\.github/|docs/|)pull_request_template(\.md|\.txt|/[^/]*(bug|fix|default)[^/]*\.md)?"
_BOX = r"(?m)^(\s*(?:[-*+]|\d+[.)])\s+)\[[ xX]\]"
_TERMS = r"(?i)\bby (submitting|opening|creating|contributing|making)\b.{0,200}\b(agree|confirm|certify|accept|licen)"
_HEADINGS = {
    "disclosure": r"\b(ai|llms?)\b",
    "evidence": r"\btest(s|ed|ing)?\b|verif|validat|evidence",
    "link": r"\bissues?\b(?!.*\b(descri|summar))|related|ticket|^\W*(fixes|closes)\W*$",
    "summary": r"descri|summary|what|change|overview|purpose|solution|motivation|why",
}
_NOT_FOR_TEXT = r"(?i)check ?list|\b(types?|kind) of\b|breaking|change ?log|release note|user.facing"


def choose(paths: Iterable[str]) -> str | None:
    """The template that GitHub would offer, or else the one that is meant for fixes."""
    found = [(match, path) for path in paths if (match := re.fullmatch(_PLACES, path))]
    found.sort(key=lambda pair: (bool(pair[0][3]), [".github/", "", "docs/"].index(pair[0][1].lower())))
    return found[0][1] if found else None


def has_terms(template: str) -> bool:
    """Whether opening the pull request would itself accept an agreement."""
    return bool(re.search(_TERMS, " ".join(template.split())))


def fill(template: str, parts: dict[str, str]) -> str:
    """Each part goes under the first heading that asks for it. Else the summary goes first, and the others last."""
    left, blocks = dict(parts), []
    for is_heading, block in _skeleton(shorten(visible(template), 20_000)):
        blocks.append(powerless(block))
        if is_heading and not re.search(_NOT_FOR_TEXT, block):
            asked = (name for name, words in _HEADINGS.items() if left.get(name) and re.search(words, block, re.I))
            blocks.append(left.pop(next(asked, ""), ""))
    return "\n\n".join(filter(None, [left.pop("summary", ""), *blocks, *left.values()])) + "\n"


def _skeleton(template: str) -> Iterator[tuple[bool, str]]:
    """Headings and checklists. The rest is instructions, examples and statements that are not ours to make."""
    lines = template.split("\n")
    for token in MarkdownIt().parse(template):
        if token.level == 0 and token.map:
            block = "\n".join(lines[slice(*token.map)]).strip()
            if token.type == "heading_open" or re.fullmatch(r"(\*\*?|__)[^*\n]{1,80}\1:?", block):
                yield True, block
            elif token.type.endswith("list_open") and re.search(_BOX, block):
                yield False, re.sub(_BOX, r"\1[ ]", block)
