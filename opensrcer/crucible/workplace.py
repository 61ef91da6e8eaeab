"""The model's own tree, made ready for its commands."""

import os
import re
from contextlib import suppress
from dataclasses import replace
from pathlib import Path

from opensrcer import git
from opensrcer.checkout import Checkout
from opensrcer.crucible import folders
from opensrcer.crucible.bench import Bench
from opensrcer.crucible.site import Site, Workshop
from opensrcer.sandbox.protocol import Command, Mount


def working_command(shop: Workshop, bench: Bench | None) -> Command:
    """A command that lacks only its script. This waits for the install, and does without it if it failed."""
    checkout = shop.checkout
    history = Mount(checkout.shared_git_dir(), "git")
    # A pointer serves git in the tree alone, where GIT_DIR would mislead tests that make repositories.
    with suppress(FileExistsError), (checkout.tree / ".git").open("x") as pointer:
        pointer.write(f"gitdir: {shop.sandbox.place(history)}\n")
    command = Command("", Mount(checkout.tree, "tree", writable=True))
    if bench:
        own = environment = shop.new_folder()
        if not bench.installed.exception():
            environment = bench.installed.result()
            _furnish(checkout, environment / "made")
        command = Site(shop.sandbox, bench.package, bench.base, checkout.tree, environment / "env", own).command("")
    return replace(command, mounts=(*command.mounts, history), env={**command.env, "GIT_OPTIONAL_LOCKS": "0"})


def _furnish(checkout: Checkout, made: Path) -> None:
    """Give the model's tree what set-up wrote, in such a way that none of it enters the patch."""
    paths = [path for path in folders.missing(made, checkout.tree) if "\n" not in path]
    if not paths:
        return
    patterns = "".join("\n/" + re.sub(r"[][*?\\ ]", r"\\\g<0>", path) for path in paths)
    for git_dir in (checkout.git_dir, checkout.shared_git_dir()):
        with (git_dir / "info/exclude").open("ab") as exclude:
            exclude.write(os.fsencode(patterns))
    folders.copy(made, checkout.tree, paths)
    # An edit from before the install must not look older than what was built.
    for path in git.names(checkout.git("diff-index", "-z", "--name-only", "--diff-filter=M", checkout.base)):
        os.utime(checkout.tree / path, follow_symlinks=False)
