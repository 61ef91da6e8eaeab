"""Picking a back end, by running a command in it."""

import shutil

from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.sandbox.backend import Backend
from opensrcer.sandbox.bare import Bare
from opensrcer.sandbox.bubblewrap import Bubblewrap
from opensrcer.sandbox.protocol import Command, Mount, Sandbox
from opensrcer.settings import Settings


def choose(settings: Settings, home: Home, label: str, *, allow_bare: bool = False) -> Sandbox:
    if shutil.which("bwrap"):
        sandbox: Backend = Bubblewrap(settings, home, label)
        if sandbox.run(Command("", Mount(sandbox.scratch, "tree"))).code == 0:
            return sandbox
        sandbox.close()
    if allow_bare:
        return Bare(settings, home, label)
    raise Refusal("No sandbox works here. Run `sudo apt install bubblewrap`.")
