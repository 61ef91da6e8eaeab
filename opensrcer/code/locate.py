"""From an issue's text to the files and lines most likely at fault."""

import re

import msgspec

from opensrcer import git
from opensrcer.code import files


class Hit(msgspec.Struct):
    path: str
    line: int
    score: float
    why: str


def locate(repo: git.Repo, text: str, limit: int = 10) -> list[Hit]:
    words = set(re.findall(r"\w{4,}", text))
    hits = []
    for path, source in files.texts(repo, files.visible(repo)).items():
        if shared := words & set(re.findall(r"\w{4,}", path + " " + source)):
            hits.append(Hit(path, 1, len(shared) / len(words), "has " + ", ".join(sorted(shared)[:5])))
    return sorted(hits, key=lambda hit: -hit.score)[:limit]
