"""Someone at a terminal, with a home of their own and the real command."""

import json
import os
import signal
import subprocess
from contextlib import suppress
from pathlib import Path

import psutil

from dispatches import catalog, keeper, log
from opensrcer.cli import client
from opensrcer.home import Home
from tests.support import OPENSRCER, clean_env, until

CLOSED_PORT = "http://127.0.0.1:9"


class User:
    """Set `env` to add keys and settings. Until then, every service is a closed loopback port."""

    def __init__(self, folder, **env):
        self.folder = Path(folder)
        self.home = Home(self.folder / ".opensrcer")
        defaults = {"OPENSRCER_PORT": 0, "OPENSRCER_BASE_URL": CLOSED_PORT, "OPENSRCER_GITHUB_URL": CLOSED_PORT}
        self.env = clean_env(folder, **defaults | env)

    def run(self, *args, code=None, stdin=None, cwd=None, **env):
        command = [OPENSRCER, *map(str, args)]
        done = subprocess.run(
            command, env=self.env | env, cwd=cwd or self.folder, input=stdin or "", capture_output=True, text=True
        )
        assert code in (None, done.returncode), f"exit {done.returncode}\n{done.stdout}\n{done.stderr}"
        return done

    def json(self, *args, **more):
        return json.loads(self.run(*args, "--json", **more).stdout)

    def settings(self, text):
        self.home.prepare()
        self.home.settings.write_text(text)

    def daemon(self):
        """The `pid`, `url` and `secret` of the daemon, started if need be."""
        if not client.running(self.home):
            self.run("daemon", "start", code=0)
        return client.running(self.home)

    def kill_daemon(self):
        if daemon := client.running(self.home):
            spares = psutil.Process(daemon["pid"]).children()
            os.kill(daemon["pid"], signal.SIGKILL)
            until(lambda: not client.running(self.home))
            for spare in spares:
                with suppress(psutil.NoSuchProcess):
                    spare.kill()

    def log(self, id):
        return self.home.logs / f"{id}.log"

    def state(self, id):
        return catalog.Reader(self.log(id)).advance()

    def events(self, id, kind=object):
        return [event for event in log.read(self.log(id)) if isinstance(event, kind)]

    def ended(self, id, timeout=120):
        until(lambda: self.state(id).status in ("ended", "waiting"), timeout)
        return self.json("show", id)

    def leave(self):
        self.kill_daemon()
        for state in catalog.survey(self.home.logs)[0]:
            if state.keeper and state.keeper != os.getpid():
                keeper.end_descendants(state.keeper)
