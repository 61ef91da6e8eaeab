"""Turning the `path` that a model gives, be it a folder, a prefix or a glob, into git's pathspecs."""

import os
import re

from opensrcer import git
from opensrcer.code import files
from opensrcer.tool import ToolError

_MAX_ALTERNATIVES = 64


def scope(repo: git.Repo, path: str) -> list[str]:
    name = files.relative(repo, path)
    if os.path.lexists(repo.tree / name):
        return [files.literal(name)]
    pathspecs = globs(repo, path) if re.search("[*{]", path) else [f"./{name}*"]
    if not files.listed(repo, *pathspecs):
        raise ToolError(f"No file is at or under {path}. Use glob or file_tree to find the path.")
    return pathspecs


def globs(repo: git.Repo, pattern: str) -> list[str]:
    """A pattern without a slash matches in any folder."""
    rooted = (files.relative(repo, glob if "/" in glob else f"**/{glob}") for glob in _expand(pattern))
    return [":(glob)" + _escape_folder(repo, glob) for glob in rooted]


def _escape_folder(repo: git.Repo, glob: str) -> str:
    """Brackets in the name of a real folder, such as `app/[id]`, stand for themselves."""
    folder = glob.partition("*")[0].rpartition("/")[0]
    return glob.replace("[", r"\[", folder.count("[")) if os.path.isdir(repo.tree / folder) else glob


def _expand(pattern: str) -> list[str]:
    """Git's globs have no `{a,b}`."""
    patterns = [""]
    for number, part in enumerate(re.split(r"\{([^{}]*,[^{}]*)\}", pattern)):
        patterns = [start + end for start in patterns for end in (part.split(",") if number % 2 else [part])]
        if len(patterns) > _MAX_ALTERNATIVES:
            raise ToolError("The pattern has too many {a,b} alternatives. Use * for some.")
    return patterns
