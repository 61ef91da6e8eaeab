"""What someone new to a repository needs first, found with no model."""

import posixpath
import re
from collections import Counter
from collections.abc import Sequence
from contextlib import suppress

import msgspec

from opensrcer import git
from opensrcer.code import files, policy, stack
from opensrcer.code.excerpts import printable
from opensrcer.forge.text import visible
from opensrcer.tool import ToolError

_MAX_ENTRIES = 40
_GUIDANCE_CHARACTERS = 6_000
_FOR_AGENTS = ("agents.md", "claude.md", ".github/copilot-instructions.md")
_FOR_PEOPLE = re.compile(r"(?i)(\.github/|docs?/)?(contributing|hacking|development)(\.(md|rst|txt|adoc|markdown))?")
_MAY_BIND = re.compile(rf"{_FOR_PEOPLE.pattern}|agents\.md|.*policy\.\w+")


class Guide(msgspec.Struct):
    path: str
    text: str
    cut: bool


class Brief(msgspec.Struct, kw_only=True):
    languages: list[str]
    stack: list[str]
    test_command: str = ""
    layout: list[str]
    guidance: list[Guide]
    ai_policy: list[policy.Passage]
    has_tests: bool


def brief(repo: git.Repo) -> Brief:
    """`test_command` is left for the caller, who knows how tests are run."""
    names = files.visible(repo)
    return Brief(
        languages=stack.languages(names),
        stack=stack.stack(names, files.texts(repo, (name for name in names if name in stack.LIBRARIES))),
        layout=_layout(names),
        guidance=_guidance(repo, names),
        ai_policy=_ai_policy(repo, list(filter(policy.may_hold_policy, names))),
        has_tests=any(map(files.is_test, names)),
    )


def _ai_policy(repo: git.Repo, names: list[str]) -> list[policy.Passage]:
    """A guide that can't be read might hold a ban, so it is named."""
    texts = _documents(repo, names)
    guides = (name for name in names if _MAY_BIND.fullmatch(name) and not (repo.tree / name).is_symlink())
    unread = "This guide is not UTF-8 text, so whether it restricts AI is unclear."
    return policy.passages(texts) + [policy.Passage(name, 1, unread) for name in guides if name not in texts]


def _documents(repo: git.Repo, names: Sequence[str]) -> dict[str, str]:
    """A guide is often a link to another file, which is read if it may be shown."""
    texts = {}
    for name in names:
        with suppress(ToolError):
            texts[name] = (files.read if (repo.tree / name).is_symlink() else files.load)(repo, name).text
    return texts


def _layout(names: Sequence[str]) -> list[str]:
    """The root's folders, largest first, and then its files. A folder that only holds another shows that one."""
    folders = Counter(name.partition("/")[0] for name in names if "/" in name)
    entries = []
    for folder, count in folders.most_common(_MAX_ENTRIES):
        within = [name for name in names if name.startswith(folder + "/")]
        shared = posixpath.commonpath([posixpath.dirname(name) for name in within])
        entries.append(f"{shared}/ ({count})")
    entries += [name for name in names if "/" not in name and not name.startswith(".")]
    more = ["…"] if len(entries) > _MAX_ENTRIES else []
    return [printable(entry) for entry in entries[:_MAX_ENTRIES]] + more


def _guidance(repo: git.Repo, names: Sequence[str]) -> list[Guide]:
    """Guides written for agents come first, and have first call on the room in a prompt."""
    paths = [name for name in names if name.lower() in _FOR_AGENTS]
    paths.sort(key=lambda name: _FOR_AGENTS.index(name.lower()))
    paths += filter(_FOR_PEOPLE.fullmatch, names)
    guides, room, seen = [], _GUIDANCE_CHARACTERS, set()
    for path, raw in _documents(repo, paths).items():
        text = visible(raw.replace("\r\n", "\n")[: 2 * _GUIDANCE_CHARACTERS])
        if text and text not in seen:
            seen.add(text)
            share = room if path.lower() in _FOR_AGENTS else min(room, _GUIDANCE_CHARACTERS // 4)
            kept = text if len(text) <= share else text[:share].rpartition("\n")[0].rstrip()
            guides.append(Guide(path, kept, cut=kept != text or len(raw) > 2 * _GUIDANCE_CHARACTERS))
            room -= len(kept)
    return guides


def facts(brief: Brief) -> list[str]:
    rows = {
        "Languages": ", ".join(brief.languages),
        "Stack": ", ".join(brief.stack),
        "Test command": brief.test_command,
        "Layout (files)": ", ".join(brief.layout),
    }
    return [f"{label}: {value}" for label, value in rows.items() if value]


def render(brief: Brief) -> str:
    """For a prompt. The guides in it are the repository's words, so the caller marks the whole as data."""
    parts = ["\n".join(facts(brief))]
    for guide in brief.guidance:
        rest = "\n[Cut. read_file gives the rest.]" if guide.cut else ""
        parts.append(f"From {guide.path}:\n{guide.text}{rest}")
    return "\n\n".join(parts)


def questions(brief: Brief) -> list[str]:
    """First questions that this repository can answer."""
    folders = [entry.partition(" (")[0] for entry in brief.layout if "/ (" in entry]
    source = [name for name in folders if not files.is_test(name) and not re.match(r"\.|docs?/|examples?/", name)]
    asked = ["What does this project do, and where does its code start?"]
    if source:
        asked.append(f"How is {source[0]} organised?")
    if brief.has_tests:
        asked.append("How do I run the tests, and where would a new one go?")
    if brief.guidance:
        asked.append(f"What does {brief.guidance[0].path} ask of a pull request?")
    return asked
