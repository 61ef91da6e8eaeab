"""Finding what a project has written about contributions made with AI."""

import re
from collections.abc import Mapping

import msgspec


class Passage(msgspec.Struct, frozen=True):
    path: str
    line: int
    text: str


def may_hold_policy(path: str) -> bool:
    return bool(re.search(r"(?i)contribut|policy|^agents\.md|^readme|_template", path))


def passages(files: Mapping[str, str]) -> list[Passage]:
    return [
        Passage(path, number, line.strip())
        for path, text in files.items()
        for number, line in enumerate(text.split("\n"), 1)
        if re.search(r"\b(AI|LLMs?)\b", line) and re.search(r"(?i)contribution|pull request", line)
    ]
