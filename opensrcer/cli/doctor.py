"""`opensrcer doctor`: what this machine has, and the command that mends each lack."""

import argparse
import os
import re
import tempfile
from collections.abc import Iterator
from contextlib import closing
from pathlib import Path
from typing import Literal

from msgspec import Struct

from opensrcer import environment, git, layers
from opensrcer.agent import routing
from opensrcer.cli import client
from opensrcer.cli.output import emit, say
from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.sandbox.choose import choose, install_command
from opensrcer.sandbox.protocol import Command, Mount, Sandbox
from opensrcer.settings import Settings

_OLDEST_GIT = (2, 32)
# The command that shows a toolchain to work, and the package that brings it.
_TOOLCHAINS = {
    "python": ("python3 --version", "python3"),
    "node": ("npm --version >/dev/null && node --version", "npm"),
    "rust": ("cargo --version", "cargo"),
    "go": ("go version", "golang"),
    "java": ("javac -version", "default-jdk"),
    "maven": ("mvn --batch-mode --version", "maven"),
    "c++": ("c++ --version", "g++"),
    "cmake": ("cmake --version", "cmake"),
}
_STYLES = {"ok": "green", "optional": "yellow", "failed": "red"}


class Check(Struct):
    name: str
    status: Literal["ok", "optional", "failed"]
    """`optional` is a lack that only some jobs would meet."""
    detail: str
    mend: str = ""


def run(args: argparse.Namespace) -> int:
    checks = list(_checks(Home()))
    if args.json:
        emit(checks)
    else:
        for check in checks:
            say(f"{check.status:9}", _STYLES[check.status], end="")
            say(f"{check.name:13}{check.detail}" + (f" Run `{check.mend}`." if check.mend else ""))
    return int(any(check.status == "failed" for check in checks))


def _checks(home: Home) -> Iterator[Check]:
    yield _git()
    try:
        settings = layers.load(home, os.environ)
    except Refusal as error:
        yield Check("settings", "failed", str(error))
        settings = Settings()
    yield from _sandbox(settings, home)
    yield from _keys(settings)
    if daemon := client.running(home):
        yield Check("daemon", "ok", f"{daemon['url']}, process {daemon['pid']}")
    else:
        yield Check("daemon", "optional", "Not running. It starts when it is needed.", "opensrcer daemon start")


def _git() -> Check:
    try:
        version = git.run("--version").decode().strip()
    except git.GitError:
        return Check("git", "failed", "Not installed.", install_command("git"))
    if tuple(map(int, re.findall(r"\d+", version)[:2])) < _OLDEST_GIT:
        return Check("git", "failed", "{} is older than {}.{}.".format(version, *_OLDEST_GIT), install_command("git"))
    return Check("git", "ok", version)


def _sandbox(settings: Settings, home: Home) -> Iterator[Check]:
    try:
        sandbox = choose(settings, home, f"doctor-{os.getpid()}")
    except Refusal as error:
        yield Check("sandbox", "failed", str(error))
        return
    with closing(sandbox), tempfile.TemporaryDirectory() as folder:
        yield Check("sandbox", "ok", sandbox.name)
        for name in _TOOLCHAINS:
            yield _toolchain(name, sandbox, Mount(Path(folder), "tree", writable=True))


def _toolchain(name: str, sandbox: Sandbox, tree: Mount) -> Check:
    """Tried inside the sandbox, which is where it must work."""
    script, package = _TOOLCHAINS[name]
    result = sandbox.run(Command(script, tree, timeout_s=30))
    line = re.sub(r"\x1b\[\d*m", "", result.output).strip().partition("\n")[0]
    if result.code == 0:
        return Check(name, "ok", line)
    if sandbox.name in ("podman", "docker"):
        return Check(name, "optional", f"Not working in sandbox_image. Add {package} to that image.")
    return Check(name, "optional", "Not installed." if result.code == 127 else f"{line}.", install_command(package))


def _keys(settings: Settings) -> Iterator[Check]:
    keys = environment.keys(os.environ, settings.github_url)
    try:
        routing.check(settings, keys)
        names = ", ".join(sorted(routing.key_names(settings) & keys.keys()))
        yield Check("model key", "ok", f"{names or 'none is needed'} for {settings.model}")
    except Refusal as error:
        yield Check("model key", "failed", str(error))
    if environment.GITHUB_KEY in keys:
        yield Check("github token", "ok", f"found for {settings.github_url}")
    else:
        yield Check("github token", "optional", "GITHUB_TOKEN is not set, and publishing needs it.", "gh auth login")
