"""Talking to the daemon, which the first command that needs it starts."""

import fcntl
import json
import os
import signal
import socket
import sys
import time
from typing import TYPE_CHECKING, Any

from opensrcer import environment
from opensrcer.errors import Refusal, UsageError
from opensrcer.home import Home

if TYPE_CHECKING:
    from opensrcer.events.work import Request

_START_S = 60


def running(home: Home) -> dict[str, Any] | None:
    """The live daemon's `pid`, `url` and `secret`. A dead one's port may be a stranger's by now, and is never used."""
    try:
        with open(home.daemon, "rb") as file:
            try:
                fcntl.flock(file, fcntl.LOCK_SH | fcntl.LOCK_NB)
            except BlockingIOError:
                return dict(json.load(file))
    except FileNotFoundError:
        pass
    return None


def is_running(home: Home) -> bool:
    return running(home) is not None


def start(home: Home, *, in_passing: bool = False) -> dict[str, Any]:
    """The daemon's variables are the settings of work that comes with none, as from the page.

    So a command that starts it `in_passing` doesn't leave it those of one dispatch.
    """
    if daemon := running(home):
        return daemon
    import subprocess

    from opensrcer.settings import Options

    own = [f"OPENSRCER_{name.upper()}" for name in Options.__struct_fields__ if in_passing and "github" not in name]
    env = {name: value for name, value in shell_env().items() if name not in own}
    process = subprocess.Popen(
        [sys.executable, "-P", "-m", "opensrcer.daemon.main"],
        stdin=subprocess.DEVNULL,
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        env=env | {"OPENSRCER_HOME": str(home.root)},
        cwd="/",
        start_new_session=True,
    )
    assert process.stdout
    complaint = process.stdout.read().decode(errors="replace").strip()
    deadline = time.monotonic() + _START_S
    while not (daemon := running(home)):
        if "running already" not in complaint or time.monotonic() > deadline:
            raise Refusal(complaint or "The daemon did not start. `opensrcer daemon run` shows why.")
        time.sleep(0.02)  # Another command is starting it.
    return daemon


def shell_env() -> dict[str, str]:
    return environment.passed(os.environ) | {k: v for k, v in os.environ.items() if k.startswith("OPENSRCER_")}


def supply(home: Home, *, github: bool, model: str = "") -> dict[str, Any]:
    """The caller's keys and environment. The GitHub token is left out unless the work may need it."""
    keys = environment.keys(os.environ, model=model)
    if (github and environment.GITHUB_KEY not in keys) or not keys.keys() - {environment.GITHUB_KEY}:
        from opensrcer import layers

        settings = layers.load(home, os.environ)
        keys = environment.keys(os.environ, settings.github_url if github else None, model or settings.model)
    if not github:
        keys.pop(environment.GITHUB_KEY, None)
    return {"keys": keys, "env": shell_env()}


def post(home: Home, path: str, body: dict[str, Any] | None = None) -> Any:
    """`http.client` takes longer to import than a dispatch takes to start, and this is all that we need of it."""
    try:
        data = json.dumps(body or {}, ensure_ascii=False).encode()
    except UnicodeEncodeError as error:
        raise UsageError("An argument, a path or a variable is not UTF-8 text. Check your locale.") from error
    daemon = start(home, in_passing=True)
    place = daemon["url"].removeprefix("http://")
    head = f"POST {path} HTTP/1.0\r\nHost: {place}\r\nAuthorization: Bearer {daemon['secret']}\r\n"
    head += f"Content-Type: application/json\r\nContent-Length: {len(data)}\r\n\r\n"
    try:
        with socket.create_connection((place.rpartition(":")[0].strip("[]").encode(), daemon["port"]), 120) as link:
            link.sendall(head.encode() + data)
            reply = link.makefile("rb").read()
        status, answer = int(reply[9:12]), json.loads(reply.partition(b"\r\n\r\n")[2])
    except (OSError, ValueError) as error:
        raise Refusal("The daemon did not answer. See `opensrcer ls` for what it did, then try again.") from error
    if status >= 400:
        raise (UsageError if status == 400 else Refusal)(answer["error"])
    return answer


def order(home: Home, path: str, body: dict[str, Any]) -> Any:
    """Post what starts work. Ctrl-C waits for `heed_ctrl_c`, since until the answer we can't say what to stop."""
    start(home, in_passing=True)
    signal.pthread_sigmask(signal.SIG_BLOCK, [signal.SIGINT])
    return post(home, path, body)


def heed_ctrl_c() -> None:
    signal.pthread_sigmask(signal.SIG_UNBLOCK, [signal.SIGINT])


def supply_for(home: Home, request: "Request") -> dict[str, Any]:
    github = request.kind != "chat" and not request.demo
    return supply(home, github=github, model=request.options.model)
