"""Finding what a project has written about contributions made with AI. Judging it is a model's job.

A project about AI names models everywhere. A policy speaks at once of AI as an author, of contributions and of a rule.
"""

import re
from collections.abc import Iterator, Mapping

import msgspec

from opensrcer.code.excerpts import printable
from opensrcer.code.prose import Block, blocks
from opensrcer.forge.text import visible

_TERSE = 120

_PROSE = re.compile(r"(?i)(^|/)[\w-]+$|\.(mdx?|markdown|rst|txt|adoc|org|qmd)$|_template/.*\.ya?ml$")
_ELSEWHERE = re.compile(
    r"(?i)(^|/)(tests?|testdata|fixtures?|examples?|_?vendor(ed)?|third[_-]?party|node_modules|blog|_?posts|news)/"
)
_HOME = re.compile(
    r"(?i)[^/]+$|\.(github|gitlab|forgejo|gitea)/|([^/]+/)?(docs?|documentation|website|devguide|book|contributing)/"
)
_FOR_AGENTS = re.compile(r"(?i)(^|/)(agents|claude|gemini|copilot-instructions)\.md$")
_FOR_CONTRIBUTORS = re.compile(r"(?i)contribut(?!ors\b)|hacking|conduct|(request|issue)_template|submitting|patches")
_FOR_OTHERS = re.compile(
    r"(?i)^(\.github/|docs?/|profile/)?readme|polic(y|ies)|develop|(^|/)dev/|devguide|guidelines|governance|community"
    r"|security\.|pull[_-]request|provenance|faq|coding.assist|(^|[/_-])(gen)?(ai|llms?)([._-]|$)"
)

_AI = (
    r"(?:(?<![./])\b(?:(?:gen)?ai|llms?)\b(?![./]\w*/)|\ba\.i\.|artificial intelligence|language models?|chat-?gpt"
    r"|copilot|\b(?:claude|codex|gemini)\b|coding (?:agents?|assistants?)|\bagentic|(?:autonomous|automated) agents?)"
)
_NAMED = re.compile(rf"{_AI}|vibe.?cod|\bslop\b|machine.generated|automated contributions")
# Finding these is far cheaper than the patterns, and most paragraphs have none.
_CLUES = (
    *("ai", "llm", "a.i.", "intelligence", "language model", "gpt", "copilot", "claude", "codex", "agent", "vibe"),
    *("slop", "machine", "automated", "creat", "open", "submit", "disclos", "gemini", "human", "refuse"),
)
_AS_AUTHOR = re.compile(
    rf"{_AI}\W{{1,3}}(?:generat|assist|written|authored|created|produced|aided|slop|disclos|contribution|polic"
    r"|tool|us(?:e|age)\b|coding|output|spam|(?:was|is|were) used|(?:agent )?(?:helped|wrote))"
    rf"|\b(?:generat\w+|written|wrote|creat\w+|produced|authored|assist\w+|made|help|aid|us(?:e|ed|es|ing|age)|output)"
    rf" (?:\w+ ){{0,3}}\W?{_AI}|generative ai|vibe.?cod|\bslop\b|machine.generated|you are an? {_AI}|\bno {_AI}"
)
_WORK = re.compile(r"contribut|pull.requests?|merge.requests?|\bprs?\b|\bpatch(?:es)?\b|submi(?:t|ssion)|maintainer")
_THIS_WORK = re.compile(r"\[[ x]\]|\b(?:this|your) (?:pr|pull request|patch|change|contribution|submission)s?\b")
_AI_WORK = re.compile(rf"{_AI}(?:\W\w+ed)? (?:prs|pull requests|patches|contributions|submissions)\b")
_RULE = re.compile(
    r"\b(?:(?:not|\w+n't|cannot|never|no) (?:\w+ ){0,2}"
    r"(?:accept|allow|permit|welcome|tolerate|review|merge)\w*|disclos\w+"
    r"|prohibit\w*|forbid\w*|disallow\w*|zero.tolerance"
    r"|ban(?:ned|s)?|reject\w*|declin\w+|be closed|will close|unacceptable|refrain|policy"
    r"|accountab\w+|responsib\w+|(?:assisted|generated)-by|(?:not|don't|never) (?:send|submit|contribute))\b"
)
_BAN = re.compile(
    rf"{_AI}(?:\W(?:generated|assisted|written))?(?: (?:agents|tools|code|content|output|use))? (?:is|are|will)"
    r"(?: strictly)?(?:(?:n't| not)(?: be)? (?:accepted|allowed|permitted|welcome|wanted)"
    r"(?! to (?!contribut|open|submit))"
    r"|(?: be)? (?:banned|forbidden|prohibited|rejected))"
    rf"|(?:not|n't|never) (?:accept|submit) (?:\w+ )?(?:code|contributions?|prs|pull requests) (?:\w+ ){{1,3}}"
    rf"(?:{_AI}|agents)"
    rf"|^\W*(?:strict )?no {_AI}(?: for (?:issues|prs|pull|patches|code|contrib)|\W*$)"
)
"""So plain that it counts in any file."""
_GUIDE_BAN = re.compile(
    r"(?:code|contributions|prs|pull requests|patches) must be (?:\w+ )?"
    r"(?:(?:written|authored) by (?:a )?human|human.(?:wr|au))"
    r"|automated (?:prs|pull requests|patches) (?:are not|will)|keep .{0,40}generated .{0,20}out of"
)
_ADVICE = re.compile(
    r"\b(?:must|do not|don't|never|avoid|(?:did|have|was|is) not|no ai|welcome\w*|allowed|accept\w*|fine|okay"
    r"|understand|understood|reviewed|verif(?:y|ied)|mention|indicate|state|declare|human|yourself|own words)\b"
)
_REFUSAL = re.compile(r"\b(?:no|not|don't|never|none|banned|forbidden)\b")
_TITLE = re.compile(
    r"(?:\W|\d|\b(?:(?:gen)?ai|llms?|artificial|intelligence|large|language|models?|generative|generated|assisted"
    r"|assistance|assistants?|automated|agents?|tool(?:s|ing)?|us(?:e|age|ing)|polic(?:y|ies)|guidelines?|disclosure"
    r"|contribut\w+|cod(?:e|ing)|content|pull|requests?|prs?|notice|note|rules|statement|stance|strict|responsible"
    r"|vibe|slop|ban|no|of|on|and|or|for|in|with|the|a|our|about|regarding)\b)+"
)
_AGENT_RULE = re.compile(
    r"(?:never|not|n't|forbidden to|refuse to) (?:\w+,? ){0,3}(?:open|creat|submit)\w* (?:\w+,? ){0,3}"
    r"(?:prs?|pull requests?)\b(?! (?:against|to|with|that|from|for|on|title|description))"
    r"|refuse to (?:write|generate|contribute) any"
    r"|(?:disclos(?:e|ure)|disclaimer|(?:assisted|generated)-by:).{0,80}\b(?:ai|agents?|llms?|models?)\b"
)


class Passage(msgspec.Struct, frozen=True):
    path: str
    line: int
    text: str


def may_hold_policy(path: str) -> bool:
    """Whether a file is worth reading for one, by its name."""
    if not _HOME.match(path) or not _PROSE.search(path) or _ELSEWHERE.search(path):
        return False
    return any(kind.search(path) for kind in (_FOR_CONTRIBUTORS, _FOR_AGENTS, _FOR_OTHERS))


def passages(files: Mapping[str, str]) -> list[Passage]:
    """Whole sections where a heading announces a policy, and otherwise paragraphs. Guides for contributors lead."""
    found: dict[str, Passage] = {}
    for path in sorted(files, key=_weight):
        lines = files[path].removeprefix("\ufeff").replace("\r\n", "\n").split("\n")
        for first, last in _spans(path, blocks(lines)):
            # Templates keep their rules in comments, which every contributor sees.
            text = visible(re.sub("<!--|-->", "", "\n".join(lines[first - 1 : last])))
            if text:
                found.setdefault(text, Passage(printable(path), first, text))
    return list(found.values())


def _weight(path: str) -> tuple[bool, bool, bool, str]:
    return not _is_policy_file(path), "issue_template" in path.lower(), not _is_guide(path), path


def _is_guide(path: str) -> bool:
    """Whether the file addresses contributors, so that its rules need not say whom they are for."""
    return bool(_FOR_CONTRIBUTORS.search(path) or re.fullmatch(r"(?i)(\.github/)?[\w-]*policy(\.\w+)?", path))


def _is_policy_file(path: str) -> bool:
    stem = path.rpartition("/")[2].partition(".")[0].lower().replace("_", " ")
    return _announces(stem)


def _announces(title: str) -> bool:
    return len(title) < 100 and bool(_NAMED.search(title) and (_TITLE.fullmatch(title) or _AS_AUTHOR.search(title)))


def _spans(path: str, found: list[Block]) -> Iterator[tuple[int, int]]:
    if found and _is_policy_file(path) and _states_rules(found, guide=_is_guide(path)):
        yield found[0].first, found[-1].last
        return
    done, heading = 0, ""
    for number, block in enumerate(found):
        heading = block.words if block.level else heading
        guide = _is_guide(path) or "contribut" in heading
        if block.first <= done or not any(clue in block.words for clue in _CLUES):
            continue
        if block.level and _announces(block.words):
            part = _section(found, number)
            if _states_rules(part, guide=guide):
                yield block.first, (done := part[-1].last)
                continue
        if _is_rule(block.words, guide=guide) or (_FOR_AGENTS.search(path) and _AGENT_RULE.search(block.words)):
            yield block.first, (done := _with_sequel(found, number))


def _section(found: list[Block], start: int) -> list[Block]:
    ends = (number for number in range(start + 1, len(found)) if 0 < found[number].level <= found[start].level)
    return found[start : next(ends, len(found))]


def _with_sequel(found: list[Block], start: int) -> int:
    """The last line of a paragraph, with the list that it leads into, or of a heading with its section."""
    if found[start].level:
        return _section(found, start)[-1].last
    end = start
    while not found[start].item and end + 1 < len(found) and found[end + 1].item:
        end += 1
    return found[end].last


def _states_rules(part: list[Block], *, guide: bool) -> bool:
    """Whether what stands under a title such as "AI tools" is a policy, and no manual."""
    words = " ".join(block.words for block in part)
    if any(_BAN.search(block.words) for block in part) or (guide and len(words) < _TERSE and _REFUSAL.search(words)):
        return True
    if not _AS_AUTHOR.search(words):
        return False
    if guide:
        return bool(_RULE.search(words) or _ADVICE.search(words))
    return bool(_WORK.search(words) and _RULE.search(words))


def _is_rule(words: str, *, guide: bool) -> bool:
    if _BAN.search(words) or (guide and _GUIDE_BAN.search(words)):
        return True
    if words.startswith(".. ") or not _NAMED.search(words):
        return False
    if guide and ((_AS_AUTHOR.search(words) and _THIS_WORK.search(words)) or _AI_WORK.search(words)):
        return True
    for sentence in re.split(r"(?<=[.!?|]) ", words):
        author, work, rule = _AS_AUTHOR.search(sentence), _WORK.search(sentence), _RULE.search(sentence)
        if guide and ((author and (rule or _ADVICE.search(sentence))) or (work and rule and _NAMED.search(sentence))):
            return True
        if author and work and rule:
            return True
    return False
