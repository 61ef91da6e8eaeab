"""The model's own branches. They live in the log, so they survive a resume, and no ref of any repository moves.

All is done on trees and commits, never with porcelain, which would run git inside a nested repository.
"""

import shutil
from functools import cached_property

from dispatches.journal import Journal
from opensrcer.checkout import Checkout
from opensrcer.events.conversation import Branches
from opensrcer.tool import ToolError

FIRST = "work"
_IDENTITY = {"user.name": "opensrcer", "user.email": "opensrcer@localhost"}


class OwnBranches:
    def __init__(self, journal: Journal, checkout: Checkout) -> None:
        self._journal = journal
        self._checkout = checkout

    @cached_property
    def state(self) -> Branches:
        """Those of an earlier base, as before a follow-up, are left behind."""
        state = Branches(self._checkout.base, FIRST, {FIRST: self._checkout.base}, b"")
        for event in self._journal.all(Branches):
            if event.base == state.base:
                self._checkout.git("unpack-objects", "-q", stdin=event.pack)
                state = event
        return state

    @property
    def head(self) -> str:
        return self.state.tips[self.state.current]

    def working_tree(self) -> str:
        """The index is current, since the tree is staged after every step that may change it."""
        return self._checkout.text("write-tree")

    def new_commit(self, tree: str, message: str, *parents: str) -> str:
        options = [word for parent in parents for word in ("-p", parent)]
        made = self._checkout.git("commit-tree", tree, *options, stdin=message.encode(), config=_IDENTITY)
        return made.decode().strip()

    def commit(self, message: str) -> None:
        if not message.strip() or self._is_clean():
            raise ToolError("A commit needs a `message`, and a change since the last one.")
        self._save(self.state.current, self.new_commit(self.working_tree(), message, self.head))

    def switch(self, name: str) -> None:
        self._move(name, self.state.tips.get(name, self.head))

    def merge(self, name: str) -> None:
        other = self._tip(name)
        if self.contains(self.head, other):
            return
        if not self.contains(other, self.head):
            other = self.new_commit(self._merged(self.head, other), f"Merge {name}", self.head, other)
        self._move(self.state.current, other)

    def rebase(self, name: str) -> None:
        onto = self._tip(name)
        for commit in self._checkout.text("rev-list", "--reverse", "--no-merges", f"{onto}..{self.head}").split():
            # With this parent, the merge's base is the commit's own parent, which makes it a cherry-pick.
            sibling = self.new_commit(f"{onto}^{{tree}}", "", f"{commit}^")
            message = self._checkout.text("log", "-1", "--format=%B", commit)
            onto = self.new_commit(self._merged(sibling, commit), message, onto)
        self._move(self.state.current, onto)

    def contains(self, tip: str, commit: str) -> bool:
        return self._checkout.text("merge-base", tip, commit, ok=(0, 1)) == commit

    def _tip(self, name: str) -> str:
        if name not in self.state.tips:
            raise ToolError(f"`ref` must be one of your own branches: {', '.join(self.state.tips)}.")
        return self.state.tips[name]

    def _is_clean(self) -> bool:
        return self.working_tree() == self._checkout.text("rev-parse", f"{self.head}^{{tree}}")

    def _merged(self, ours: str, theirs: str) -> str:
        command = ("merge-tree", "--write-tree", "--name-only", "--no-messages", ours, theirs)
        tree, *conflicts = self._checkout.text(*command, ok=(0, 1)).splitlines()
        if conflicts:
            raise ToolError(f"Nothing was changed, because these conflict: {', '.join(conflicts)}. Edit them by hand.")
        return tree

    def _move(self, name: str, commit: str) -> None:
        if commit != self.head:
            if not self._is_clean():
                raise ToolError("Commit your changes first.")
            # The real index is left behind, so that the next staging sees the change like any other.
            spare = shutil.copy2(self._checkout.git_dir / "index", self._checkout.git_dir / "index.branches")
            self._checkout.git("read-tree", "--reset", "-u", commit, env={"GIT_INDEX_FILE": str(spare)})
        self._save(name, commit)

    def _save(self, name: str, commit: str) -> None:
        known = "".join(f"^{tip}\n" for tip in self.state.tips.values())
        pack = self._checkout.git("pack-objects", "-q", "--revs", "--stdout", stdin=f"{commit}\n{known}".encode())
        self.state = Branches(self.state.base, name, self.state.tips | {name: commit}, pack)
        self._journal.append(self.state)
