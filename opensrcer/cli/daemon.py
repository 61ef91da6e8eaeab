"""`daemon` and `open`."""

import os
import signal
import sys
import time
from argparse import Namespace

from opensrcer import environment
from opensrcer.cli import client
from opensrcer.cli.output import emit, say
from opensrcer.errors import Refusal
from opensrcer.home import Home


def run(args: Namespace) -> int:
    home = Home()
    if args.action == "run":
        env = client.shell_env() | {"OPENSRCER_HOME": str(home.root)}
        os.execve(sys.executable, [sys.executable, "-P", "-m", "opensrcer.daemon.main", "--foreground"], env)
    stopped = args.action == "stop" and _stop(home)
    daemon = client.start(home) if args.action == "start" else client.running(home)
    if args.json:
        emit({name: daemon and daemon[name] for name in ("pid", "url")} | {"secret_file": str(home.daemon)})
    elif daemon:
        say(f"The daemon is running at {daemon['url']} (pid {daemon['pid']}).")
    else:
        say("The daemon has stopped. Live runs carry on, within their limits." if stopped else "No daemon is running.")
    return int(args.action == "status" and not daemon)


def _stop(home: Home) -> bool:
    """Says whether one was running."""
    if daemon := client.running(home):
        os.kill(daemon["pid"], signal.SIGTERM)
        deadline = time.monotonic() + 30
        while client.running(home) == daemon:
            if time.monotonic() > deadline:
                raise Refusal(f"The daemon has not stopped. End it with `kill -9 {daemon['pid']}`.")
            time.sleep(0.02)
    return bool(daemon)


def open_page(args: Namespace) -> int:
    home, id = Home(), ""
    if args.id:
        from opensrcer import views

        id = views.find(home, args.id).stem
    client.start(home)
    url = link(home, id, browse=not (args.no_browser or args.json))
    emit({"url": url}) if args.json else say(url)
    return 0


def link(home: Home, id: str, *, browse: bool) -> str:
    url: str = client.post(home, "/api/links", {"path": f"/d/{id}" if id else "/"})["url"]
    # With no screen, `webbrowser` would take over the terminal with a text browser.
    if browse and (sys.platform == "darwin" or {"DISPLAY", "WAYLAND_DISPLAY", "BROWSER"} & os.environ.keys()):
        import subprocess

        env = {name: value for name, value in os.environ.items() if name not in environment.keys(os.environ)}
        quiet = subprocess.DEVNULL
        command = [sys.executable, "-P", "-m", "webbrowser", "-t", url]
        subprocess.Popen(command, env=env, stdin=quiet, stdout=quiet, stderr=quiet, start_new_session=True)
    return url
