"""A repository's files, to read and not to run."""

import fnmatch
import os
import re
from collections.abc import Callable, Iterable, Mapping
from functools import cache, cached_property
from typing import Self

from opensrcer import git


def matches(path: str, globs: str) -> bool:
    """Whether any of the space-separated globs fits, at any depth: `*.py` a name, `src/test/` all under a folder."""
    names, paths = _patterns(globs)
    return bool(names.match(path.rpartition("/")[2]) or paths.match(path))


@cache
def _patterns(globs: str) -> tuple[re.Pattern[str], re.Pattern[str]]:
    names = [fnmatch.translate(glob) for glob in globs.split() if "/" not in glob]
    paths = [fnmatch.translate(glob + "*" * glob.endswith("/")) for glob in globs.split() if "/" in glob]
    return re.compile("|".join(names) or "(?!)"), re.compile(f"(?s:.*/)?(?:{'|'.join(paths) or '(?!)'})")


class Files:
    """Paths are relative to the top of the repository."""

    def __init__(self, entries: Mapping[str, str], read: Callable[[str], bytes]) -> None:
        self.entries = entries
        """For each path, its mode and the id of its blob."""
        self.read = cache(read)
        self._found: dict[tuple[str, str], list[str]] = {}

    @classmethod
    def at(cls, repo: git.Repo, tree: str) -> Self:
        rows = (row.split("\t", 1) for row in git.names(repo.git("ls-tree", "-r", "-z", tree)))
        entries = {path: head.replace(" blob ", " ") for head, path in rows if " blob " in head}
        return cls(entries, lambda path: repo.git("cat-file", "blob", entries[path].split()[1]))

    @classmethod
    def on_disk(cls, repo: git.Repo) -> Self:
        listed = git.names(repo.git("ls-files", "-z", "--cached", "--others", "--exclude-standard"))
        plain = (path for path in listed if os.path.isfile(repo.tree / path) and not os.path.islink(repo.tree / path))
        return cls(dict.fromkeys(plain, ""), lambda path: (repo.tree / path).read_bytes())

    def __contains__(self, path: str) -> bool:
        return path in self.entries

    def text(self, path: str) -> str:
        """A file's text with plain line ends, or nothing if there is no such file."""
        if path not in self:
            return ""
        return self.read(path).decode("utf-8-sig", "surrogateescape").replace("\r\n", "\n")

    def find(self, globs: str, under: str = "") -> list[str]:
        if (globs, under) not in self._found:
            inside = (path for path in self.entries if path.startswith(under))
            self._found[globs, under] = [path for path in inside if matches(path[len(under) :], globs)]
        return list(self._found[globs, under])

    @property
    def workflows(self) -> list[str]:
        return self.find(".github/workflows/*.y*ml .gitlab-ci.yml .travis.yml .circleci/config.yml")

    @cached_property
    def ci(self) -> list[str]:
        """Every shell line of the CI workflows, those of workflows named for testing first."""
        workflows = sorted(self.workflows, key=lambda path: not re.search(r"test|\bci\b|main", path))
        return [line for path in workflows for line in _shell_lines(self.text(path))]


def _shell_lines(workflow: str) -> list[str]:
    import yaml

    try:
        scripts = "\n".join(_scripts(yaml.compose(workflow), set()))
    except (yaml.YAMLError, RecursionError):
        return []
    return [line.strip() for line in scripts.replace("\\\n", " ").splitlines() if line.strip()]


def _scripts(node: object, seen: set[int], is_script: bool = False) -> Iterable[str]:
    import yaml

    if id(node) in seen:
        return
    seen.add(id(node))
    if isinstance(node, yaml.MappingNode):
        for key, value in node.value:
            yield from _scripts(value, seen, key.value in ("run", "script", "command", "install", "before_script"))
    elif isinstance(node, yaml.SequenceNode):
        for item in node.value:
            yield from _scripts(item, seen, is_script)
    elif is_script and isinstance(node, yaml.ScalarNode):
        yield node.value
