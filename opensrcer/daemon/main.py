"""The daemon's process: one for each home."""

import asyncio
import fcntl
import json
import os
import secrets
import socket
import sys
from contextlib import suppress

import uvicorn

from dispatches.spare import Spare
from dispatches.supervisor import Supervisor
from opensrcer import environment, layers
from opensrcer.daemon.app import create_app
from opensrcer.daemon.chores import Chores
from opensrcer.daemon.desk import Desk
from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.settings import Settings

_WORKER = (sys.executable, "-P", "-m", "opensrcer.workflow")


def serve(home: Home, *, detached: bool = False) -> None:
    """Serve until SIGTERM. A `detached` daemon closes its output once it listens, which tells its starter so."""
    home.prepare()
    settings = layers.load(home, os.environ)
    # The lock on the home folder says that a daemon lives; the one on its file, that the address in it is true.
    try:
        fcntl.flock(os.open(home.root, os.O_RDONLY), fcntl.LOCK_EX | fcntl.LOCK_NB)
    except BlockingIOError as error:
        raise Refusal("A daemon is running already. See `opensrcer daemon status`.") from error
    before = {}
    with suppress(OSError, ValueError):
        before = json.loads(home.daemon.read_bytes())
    listener = _listen(settings, before.get("port", 0))
    host, port = listener.getsockname()[:2]
    host = {"0.0.0.0": "127.0.0.1", "::": "[::1]"}.get(host, f"[{host}]" if ":" in host else host)
    secret = before.get("secret") or secrets.token_urlsafe(32)  # Open pages outlive a restart.
    _announce(home, {"pid": os.getpid(), "url": f"http://{host}:{port}", "port": port, "secret": secret})
    if detached:
        with open(os.devnull, "w") as nothing:
            for stream in (1, 2):
                os.dup2(nothing.fileno(), stream)
    asyncio.run(_run(home, settings, listener, secret))


def _listen(settings: Settings, last_port: int) -> socket.socket:
    family = socket.AF_INET6 if ":" in settings.listen else socket.AF_INET
    for port in (settings.port or last_port, last_port, 0):
        try:
            listener = socket.create_server((settings.listen, port), family=family)
        except OSError as error:
            cause = error.strerror
        else:
            listener.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
            return listener
    raise Refusal(f"The daemon can't listen on {settings.listen}: {cause}. Check the setting `listen`.")


def _announce(home: Home, facts: dict[str, object]) -> None:
    draft = home.daemon.with_suffix(".new")
    descriptor = os.open(draft, os.O_WRONLY | os.O_CREAT | os.O_TRUNC, 0o600)
    fcntl.flock(descriptor, fcntl.LOCK_EX)
    os.write(descriptor, json.dumps(facts).encode())
    draft.rename(home.daemon)


async def _run(home: Home, settings: Settings, listener: socket.socket, secret: str) -> None:
    spare, chores = Spare(_WORKER, environment.passed(os.environ)), Chores(home)
    supervisor = Supervisor(home.logs, spare, chores.rested)
    desk = Desk(home, settings, supervisor)
    config = uvicorn.Config(
        create_app(desk, secret), log_level="warning", ws="none", server_header=False, timeout_graceful_shutdown=2
    )
    server = uvicorn.Server(config)

    watched = os.open(home.logs, os.O_RDONLY)

    def attend(changed: set[str]) -> None:
        if not (os.fstat(watched).st_nlink and home.daemon.exists()):  # Deleted: the next command starts afresh.
            stop.set()
        supervisor.poll(changed)
        chores.attend(supervisor)

    # A daemon that no longer reads the logs must not go on taking work.
    stop = asyncio.Event()
    watching = asyncio.create_task(desk.changes.run(attend, stop))
    watching.add_done_callback(lambda _: setattr(server, "should_exit", True))
    try:
        await server.serve([listener])
    finally:
        stop.set()
        spare.close()
        await watching


if __name__ == "__main__":
    try:
        serve(Home(), detached="--foreground" not in sys.argv)
    except (Refusal, OSError) as refusal:
        sys.exit(str(refusal))
