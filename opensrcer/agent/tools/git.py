"""The git tool. It reaches the base, the base's past and the model's own commits: no stash, other branch or remote."""

import re
import threading
from typing import Any, Literal

from dispatches.journal import Journal
from opensrcer.agent.approvals import Guarded
from opensrcer.agent.compaction import clipped
from opensrcer.agent.tools.branches import OwnBranches
from opensrcer.checkout import Checkout
from opensrcer.code import files
from opensrcer.patch.objects import Fetch
from opensrcer.tool import Effect, Tool, ToolError

Action = Literal["status", "diff", "log", "show", "blame", "commit", "branch", "merge", "rebase"]
LONGEST = 20_000
_CHANGES = ("commit", "branch", "merge", "rebase")
_PLAIN = ("--no-ext-diff", "--no-textconv", "--find-renames")


def git_tool(journal: Journal, checkout: Checkout, fetch: Fetch | None) -> Tool:
    own, lock = OwnBranches(journal, checkout), threading.Lock()

    def git(action: Action, ref: str = "", path: str = "", lines: str = "", message: str = "") -> str:
        """Git, on your own branches. diff is from `ref` (default: base) to the tree; blame takes `lines` such as
        10,20; branch creates or switches to `ref`. Commits are only checkpoints: the tree is what you hand in."""
        with lock:
            if action in _CHANGES:
                _change(own, action, ref, message)
                return f"On {own.state.current}, at {checkout.text('log', '-1', '--format=%h %s', own.head)}"
            if fetch and action in ("log", "show", "blame"):
                fetch([])
            text = _Past(checkout, own).read(action, ref, files.relative(checkout, path or "."), lines)
        return clipped(text, LONGEST, " Give a `path`, or `lines` for blame.")

    def guard(arguments: dict[str, Any]) -> Effect:
        return "write" if arguments["action"] in _CHANGES else "read"

    return Guarded(git, "write", guard)


def _change(own: OwnBranches, action: Action, ref: str, message: str) -> None:
    if action == "commit":
        own.commit(message)
    elif action == "merge":
        own.merge(ref)
    elif action == "rebase":
        own.rebase(ref)
    elif re.fullmatch(r"\w[\w./-]*", ref) and ref not in ("base", "HEAD"):
        own.switch(ref)
    else:
        raise ToolError(f"Give the branch's name in `ref`. Yours are: {', '.join(own.state.tips)}.")


class _Past:
    def __init__(self, checkout: Checkout, own: OwnBranches) -> None:
        self._checkout = checkout
        self._own = own

    def read(self, action: Action, ref: str, path: str, lines: str) -> str:
        own, git, paths = self._own, self._checkout.text, ("--", files.literal(path))
        start = self._commit(ref or ("base" if action == "diff" else "HEAD"))
        match action:
            case "status":
                changes = git("diff-tree", "-r", "--name-status", *_PLAIN, start, own.working_tree(), *paths)
                return f"On {own.state.current} (branches: {', '.join(own.state.tips)})\n{changes or 'No changes.'}"
            case "diff":
                return git("diff-tree", "-r", "-p", *_PLAIN, start, own.working_tree(), *paths)
            case "log":
                return git("log", "-30", "--format=%h %as %s", start, *paths)
            case "show":
                return git("show", "--format=%h %as%n%B", *_PLAIN, start, *paths)
        if not re.fullmatch(r"(\d+,\d+)?", lines) or path == ".":
            raise ToolError("blame needs a `path`, and takes `lines` such as 10,20.")
        start = start if ref else own.new_commit(own.working_tree(), "Not committed", own.head)
        return git("blame", "--no-textconv", "-s", *([f"-L{lines}"] if lines else []), start, "--", path)

    def _commit(self, ref: str) -> str:
        """The objects of a local repository are all within reach, so a commit must prove that it is in our past."""
        tips = self._own.state.tips
        known = {"base": self._checkout.base, "HEAD": self._own.head, **tips}
        if ref in known:
            return known[ref]
        if found := re.fullmatch(r"([\w./-]+)([~^\d]*)", ref):
            name = f"{known.get(found[1], found[1])}{found[2]}^{{commit}}"
            commit = self._checkout.text("rev-parse", "--verify", "--quiet", "--end-of-options", name, ok=(0, 1))
            if commit and any(self._own.contains(tip, commit) for tip in tips.values()):
                return commit
        raise ToolError(f"{ref} is not one of your branches, `base`, or a commit in their history.")
