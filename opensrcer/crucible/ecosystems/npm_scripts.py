"""Follows the scripts of a package.json, and of its workspaces, down to the commands that they run."""

import fnmatch
import json
import re
from collections.abc import Iterator
from typing import Any, NamedTuple

from opensrcer.crucible.ecosystems import runs
from opensrcer.crucible.files import Files

_WORD = re.compile(r"""(?:"(?:\\.|[^"\\])*"|'[^']*'|\$\([^)]*\)|\\.|(?<=>)&|[^\s"';&|])+|&&|\|\||[;|&\n]""")
_ONE_SCRIPT = ("npm", "pnpm", "yarn", "--run")
_MANY_SCRIPTS = ("run-s", "run-p", "npm-run-all", "npm-run-all2")
_MONOREPO_TOOLS = ("turbo", "lerna", "nx")
_EVERY_PACKAGE = re.compile(r"-r|-w|-ws|-F|(--)?(recursive|workspaces?|filter)(=.*)?")


class Step(NamedTuple):
    folder: str
    script: str
    """The name of the script that holds the command."""
    words: list[str]
    """As they were written, with their quotes."""


def manifest(text: str) -> dict[str, Any]:
    """The package manager will say what is wrong with a broken one."""
    try:
        found = json.loads(text)
    except ValueError:
        return {}
    return found if isinstance(found, dict) else {}


def package(files: Files, folder: str) -> dict[str, Any]:
    return manifest(files.text(f"{folder}package.json"))


def scripts(files: Files, folder: str) -> dict[str, str]:
    return package(files, folder).get("scripts") or {}


def members(files: Files, top: str) -> list[str]:
    """The folders of a workspace's packages."""
    globs = package(files, top).get("workspaces") or []
    globs = globs.get("packages", []) if isinstance(globs, dict) else globs
    listed = re.search(r"(?ms)^packages:(.*?)(^\w|\Z)", re.sub("#.*", "", files.text(f"{top}pnpm-workspace.yaml")))
    globs = [*globs, *re.findall(r"[!\w.*@][^\s'\",\]]*", listed[1] if listed else "")]
    found: dict[str, bool] = {}
    for glob in globs:
        pattern = re.escape(runs.folder_at(top, glob.lstrip("!"))).replace(r"\*\*/", "(.*/)?").replace(r"\*", "[^/]*")
        folders = (path.removesuffix("package.json") for path in files.find("package.json", top))
        found |= {folder: not glob.startswith("!") for folder in folders if re.fullmatch(pattern, folder)}
    return sorted(folder for folder, wanted in found.items() if wanted and folder != top)


def steps(files: Files, folder: str, text: str, within: tuple[tuple[str, str], ...] = ()) -> Iterator[Step]:
    """The simple commands that `text` comes to. `within` is the scripts that led here, each with its folder."""
    for words in _commands(text):
        start = next((n for n, word in enumerate(words) if word in _ONE_SCRIPT + _MANY_SCRIPTS + _MONOREPO_TOOLS), 0)
        calls = [call for call in _calls(files, folder, words[start:]) if call[:2] not in within]
        if words[0] == "cd" and words[1:]:
            folder = runs.folder_at(folder, words[1].strip("'\""))
        elif not calls:
            yield Step(folder, within[-1][1] if within else "", words)
        prefix = [word for word in words[:start] if word not in ("npx", "node")]
        for place, name, arguments in calls:
            known = scripts(files, place)
            for part, extra in ((f"pre{name}", []), (name, arguments)):
                inner = steps(files, place, " ".join([known.get(part, ""), *extra]), (*within, (place, part)))
                yield from (step._replace(words=prefix + step.words) for step in inner)


def _commands(text: str) -> Iterator[list[str]]:
    """What follows `|` only formats the output, and what follows `||` only handles a failure."""
    words: list[str] = []
    wanted = True
    for word in (*_WORD.findall(text), ";"):
        if word not in ("&&", "||", ";", "|", "&", "\n"):
            words.append(word)
            continue
        if words and wanted:
            yield words
        words, wanted = [], word not in ("|", "||")


def _calls(files: Files, folder: str, words: list[str]) -> list[tuple[str, str, list[str]]]:
    """The scripts that a command runs: the folder, name and arguments of each."""
    tool, *rest = words
    own = [word.strip("'\"") for word in rest[: rest.index("--") if "--" in rest else None]]
    known = scripts(files, folder)
    if tool in _MANY_SCRIPTS:
        return [(folder, name, []) for glob in own for name in fnmatch.filter(known, glob)]
    names = [word for word in own if not word.startswith("-") and word not in ("run", "run-script")]
    if tool in _MONOREPO_TOOLS or (tool in _ONE_SCRIPT and any(map(_EVERY_PACKAGE.fullmatch, own))):
        names = [word.rpartition("=")[2] for word in own]
        packages = _in_order(files, members(files, folder))
        return [(place, name, []) for name in names for place in packages if name in scripts(files, place)]
    if tool in _ONE_SCRIPT and names and names[0] in known:
        return [(folder, names[0], [word for word in rest[own.index(names[0]) + 1 :] if word != "--"])]
    return []


def _in_order(files: Files, folders: list[str]) -> list[str]:
    """A package comes after those that it depends on."""
    by_name = {package(files, folder).get("name"): folder for folder in folders}
    seen, ordered = set(), []

    def visit(folder: str) -> None:
        if folder not in seen:
            seen.add(folder)
            for name in sorted(needs(package(files, folder)).intersection(by_name)):
                visit(by_name[name])
            ordered.append(folder)

    for folder in folders:
        visit(folder)
    return ordered


def needs(document: dict[str, Any]) -> set[str]:
    return {name for key, table in document.items() if key.lower().endswith("dependencies") and table for name in table}
