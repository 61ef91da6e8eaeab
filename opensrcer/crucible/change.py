"""A patch, taken apart into code, tests and configuration, and put together as the trees that are compared."""

import os
import re
import tempfile
from collections.abc import Mapping
from functools import cached_property

from opensrcer import git
from opensrcer.checkout import Checkout
from opensrcer.crucible.detect import Package
from opensrcer.crucible.ecosystems.protocol import Admitted
from opensrcer.crucible.files import Files, matches

CI = ".github/workflows/ .github/actions/ .gitlab-ci.yml .travis.yml .circleci/ azure-pipelines.yml Jenkinsfile"
SAMPLES = "fixtures/ __fixtures__/ testdata/ test_data/ data/ samples/ resources/"
_DRIVERS = ".opensrcer.toml Makefile makefile GNUmakefile [jJ]ustfile Taskfile.y*ml"
_DOCS = "*.md *.rst *.adoc README README.txt LICEN[CS]E LICEN[CS]E.txt CHANGES CHANGELOG CHANGE*.txt NEWS AUTHORS*"
_DOC_FOLDERS = ("docs/", "doc/", "changelog/", "changelog.d/", "news/")
_LINK = "120000"

Entries = dict[str, str | None]
"""By path: the mode and blob to put there, or None to delete it."""


class Patch:
    """The base, and the base with the whole patch."""

    def __init__(self, checkout: Checkout, old: Files, patch: bytes) -> None:
        self.checkout = checkout
        self.tree = checkout.tree_of(patch)
        self.old = old
        self.new = Files.at(checkout, self.tree)
        paths = sorted(old.entries.keys() | self.new.entries.keys())
        self.paths = [path for path in paths if old.entries.get(path) != self.new.entries.get(path)]

    @property
    def docs_only(self) -> bool:
        return all(map(is_doc, self.paths))

    def is_link(self, path: str) -> bool:
        return self.new.entries.get(path, "").startswith(_LINK)

    def added_lines(self, path: str) -> list[str]:
        before = set(self.old.text(path).split("\n"))
        return [line for line in self.new.text(path).split("\n") if line not in before]

    def write(self, start: str, entries: Mapping[str, str | None]) -> str:
        """The id of the tree that is `start` with these entries."""
        if not entries:
            return start
        gone = f"0 {'0' * len(start)}"
        rows = sorted(f"{entry or gone}\t{path}\0" for path, entry in entries.items())
        with tempfile.TemporaryDirectory(dir=self.checkout.git_dir) as folder:
            env = {"GIT_INDEX_FILE": f"{folder}/index"}
            self.checkout.git("read-tree", start, env=env)
            self.checkout.git("update-index", "-z", "--index-info", stdin=os.fsencode("".join(rows)), env=env)
            return self.checkout.git("write-tree", env=env).decode().strip()

    def entry(self, path: str, text: str) -> str | None:
        """The entry for a file with this text: the very one of the base or the patch, if it is theirs."""
        for files in (self.new, self.old):
            if text == files.text(path):
                return files.entries.get(path)
        blob = self.checkout.text("hash-object", "-w", "--stdin", stdin=text.encode(errors="surrogateescape"))
        return f"100644 {blob}"


def is_doc(path: str) -> bool:
    return matches(path, _DOCS) or (path.startswith(_DOC_FOLDERS) and matches(path, "*.txt *.png *.svg *.jpg"))


class Change:
    """A patch as one package sees it. Docs go with the tests, so that no proof can rest on them."""

    def __init__(self, patch: Patch, package: Package) -> None:
        self.patch = patch
        self.ecosystem, self.plan = package
        self.config = {path: self._admit(path) for path in patch.paths if self._is_config(path)}
        rest = [path for path in patch.paths if path not in self.config]
        self.tests = [path for path in rest if self.ecosystem.is_test(path)]
        self.docs = [path for path in rest if path not in self.tests and is_doc(path)]
        self.code = [path for path in rest if path not in self.tests and path not in self.docs]
        self._admitted = {path: patch.entry(path, admitted.text) for path, admitted in self.config.items()}
        self._new_inline = self._grafts(patch.old, patch.new)

    @cached_property
    def patched(self) -> str:
        """The whole patch, but for the configuration that it may not change."""
        held = {path: entry for path, entry in self._admitted.items() if entry != self.patch.new.entries.get(path)}
        return self.patch.write(self.patch.tree, held)

    @cached_property
    def tests_only(self) -> str:
        """The base's code with the patch's tests."""
        tests = {path: self.patch.new.entries.get(path) for path in (*self.tests, *self.docs)}
        return self.patch.write(self.patch.checkout.base, tests | self._admitted | self._new_inline)

    @cached_property
    def code_only(self) -> str:
        """The patch's code with the base's tests."""
        paths = (*self.tests, *(path for path in self.config if self.ecosystem.is_test(path)))
        tests = {path: self.patch.old.entries.get(path) for path in paths}
        return self.patch.write(self.patched, tests | self._grafts(self.patch.new, self.patch.old))

    @property
    def inline(self) -> list[str]:
        """The source files whose own tests the patch changes."""
        return list(self._new_inline)

    def test_files(self, files: Files) -> list[str]:
        """This package's changed files that hold tests, of those that `files` has."""
        paths = (*(path for path in self.tests if matches(path, self.ecosystem.tests)), *self.inline)
        return [path for path in paths if path in files and path.startswith(self.plan.root)]

    def helpers(self, files: Files) -> list[str]:
        """The changed fixtures and helpers, of those that `files` has. Any test may rest on one."""
        paths = (path for path in (*self.tests, *self.config) if path in files and self.ecosystem.is_test(path))
        return [path for path in paths if not matches(path, self.ecosystem.tests)]

    def rings(self) -> list[list[str]]:
        """The unchanged test files near the change: those named for its code, then those that mention it."""
        new, suite = self.patch.new, set(self.patch.new.find(self.ecosystem.tests, self.plan.root))
        nearby = (test for path in self.code for test in self.ecosystem.nearby(new, path))
        named = {test for test in nearby if test in new and test.startswith(self.plan.root)}
        mentioning = self._mentioning() & suite - named
        rings = (named, mentioning if len(mentioning | named) <= len(suite) / 2 else set())
        return [ring for paths in rings if (ring := sorted(paths - {*self.tests, *self.inline}))]

    def _mentioning(self) -> set[str]:
        stems = {os.path.basename(path).split(".")[0] for path in self.code} - {""}
        if not stems:
            return set()
        words = os.fsencode("\n".join(stems))
        found = self.patch.checkout.git("grep", "-zlwFI", "-f", "-", self.patch.tree, stdin=words, ok=(0, 1))
        return {name.partition(":")[2] for name in git.names(found)}

    def _grafts(self, code: Files, tests: Files) -> Entries:
        paths = (path for path in self.code if path in code and path in tests and matches(path, self.ecosystem.sources))
        texts = {path: self.ecosystem.graft(path, code.text(path), tests.text(path)) for path in paths}
        return {path: self.patch.entry(path, text) for path, text in texts.items() if text and text != code.text(path)}

    def _is_config(self, path: str) -> bool:
        sample = matches(path, SAMPLES) and self.ecosystem.is_test(path) and not matches(path, self.ecosystem.sources)
        return self._is_driver(path) or (not sample and matches(path, f"{self.ecosystem.config} {CI} {_DRIVERS}"))

    def _is_driver(self, path: str) -> bool:
        """Whether this is a script that the test command runs."""
        words = re.findall(r"[\w./-]+", self.plan.command)
        named = path in {os.path.normpath(self.plan.root + word) for word in words}
        return named and not matches(path, f"{self.ecosystem.tests} {self.ecosystem.config}")

    def _admit(self, path: str) -> Admitted:
        old, new = self.patch.old.text(path), self.patch.new.text(path)
        if matches(path, CI):
            return Admitted(old, "changes a CI workflow")
        if not matches(path, self.ecosystem.config) or self.patch.is_link(path):
            return Admitted(old, "changes how tests are run")
        return self.ecosystem.admit(path, old, new)
