"""What no approval policy allows, and no person is asked about."""

import os
import re
import shlex
from collections.abc import Iterator
from itertools import dropwhile, groupby, islice, pairwise
from pathlib import Path

from opensrcer.code.files import is_credential
from opensrcer.tool import ToolError

_HEREDOC = re.compile(r"(<<-?\s*(['\"]?)(\w+)\2[^\n]*)\n.*?^\s*\3$", re.S | re.M)
_QUOTED_OR_COMMENT = re.compile(r"""('[^']*'|"(?:\\.|[^"\\])*"|\\.)|(?<!\S)#.*""")
_WRAPPER = re.compile(r"sudo|doas|env|exec|command|nice|nohup|time(out)?|then|do|else|\{|-.*|\d+[smh]?|\w+=.*")
_EVERYTHING = re.compile(
    r"(/|~/?|\$\{?(HOME|PWD)\}?/?|(\.\.?/)*\.{0,2}|/(work(/\w+)?|bin|etc|home|root|usr|var)/?)?\*?"
)
_DISK = re.compile(r"(of=)?/dev/(sd|hd|vd|xvd|nvme|mmcblk|r?disk)\w*")
_FORK_BOMB = re.compile(r"([\w:]{1,20})\s*\(\)\s*\{\s*\1\s*\|\s*\1\s*&\s*\}")
_SYSTEM = ("/proc", "/sys", "/dev", "/run", "/var/run", "/etc", "/private/etc")
_MOST_FILES = 50_000


def refuse_destructive(script: str) -> None:
    """A guard against accidents, which would cost the work so far. The sandbox is what protects the machine."""
    script = _QUOTED_OR_COMMENT.sub(r"\1", _HEREDOC.sub(r"\1", script))
    if _FORK_BOMB.search(script) or any(map(_is_destructive, _commands(script))):
        raise ToolError("This command is plainly destructive, and is never run. Name the files that you mean.")


def _commands(script: str) -> Iterator[list[str]]:
    lexer = shlex.shlex(script, posix=True, punctuation_chars=";&|()\n")
    lexer.whitespace, lexer.whitespace_split, lexer.commenters = " \t\r", True, ""
    try:
        words = list(lexer)
    except ValueError:
        return
    for is_break, command in groupby(words, lambda word: bool(word) and not word.strip(";&|()\n")):
        if not is_break and (bare := list(dropwhile(_WRAPPER.fullmatch, command))):
            yield bare


def _is_destructive(words: list[str]) -> bool:
    program, rest = os.path.basename(words[0]), words[1:]
    if program in ("sh", "bash"):
        scripts = (script for flag, script in pairwise(rest) if re.fullmatch("-[a-z]*c", flag))
        return any(_is_destructive(command) for script in scripts for command in _commands(script))
    if program == "find":
        return len(rest) == 2 and bool(_EVERYTHING.fullmatch(rest[0])) and rest[1] == "-delete"
    if program in ("rm", "chmod", "chown"):
        recursive = any(re.fullmatch(r"-[a-zA-Z]*[rR][a-zA-Z]*|--recursive", word) for word in rest)
        targets = [word for word in rest if word and _EVERYTHING.fullmatch(word)]
        return recursive and any(program == "rm" or target[0] in "/~" for target in targets)
    if program == "dd":
        return any(word.startswith("of=") and _DISK.fullmatch(word) for word in rest)
    return program.startswith("mkfs") or program in ("shutdown", "reboot", "halt", "poweroff", "wipefs")


def check_host(host: str) -> None:
    if not re.fullmatch(r"[a-zA-Z0-9]([a-zA-Z0-9.-]*[a-zA-Z0-9])?(:\d+)?", host):
        raise ToolError("`host` must be one host name, such as example.com, with no scheme and no wildcard.")


def check_readable(path: Path, our_home: Path) -> None:
    """A command may be shown a path only if no credential, log or secret of the daemon can be in it."""
    if not path.is_absolute() or not path.exists():
        raise ToolError("`path` must be the absolute path of a file or a folder that exists.")
    real, home = path.resolve(), Path.home().resolve()
    closed = [our_home.resolve(), home / "Library", *map(Path, _SYSTEM)]
    hidden = real.is_relative_to(home) and (real == home or real.relative_to(home).parts[0].startswith("."))
    if hidden or any(real.is_relative_to(place) or place.is_relative_to(real) for place in closed):
        raise ToolError(f"{path} may hold credentials or logs, so no command may see it.")
    if real != path:
        raise ToolError(f"The user must see where a path leads. Ask for {real}.")
    found = list(islice(real.rglob("*"), _MOST_FILES)) if real.is_dir() else [real]
    if len(found) == _MOST_FILES or any(map(_is_private, found)):
        raise ToolError(f"{path} may hold credentials, so no command may see it. Ask for a narrower path.")


def _is_private(path: Path) -> bool:
    return is_credential(str(path)) or ".git" in path.parts or path.is_socket()
