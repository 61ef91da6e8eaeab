import os
import shutil
import signal
import subprocess
import tempfile
import uuid
from contextlib import ExitStack, closing
from pathlib import Path
from unittest.mock import patch

import pytest

from opensrcer.home import Home
from opensrcer.sandbox.choose import choose
from opensrcer.sandbox.protocol import Command, Mount
from opensrcer.settings import Settings
from tests.sandbox import image
from tests.sandbox.server import Server
from tests.support import clean_env


class Machine:
    """A user's home and environment. The sandbox is chosen from them when the first command runs."""

    def __init__(self, folder, stack):
        self.home = folder / "home"
        self.tree = folder / "the, tree"
        self.tree.mkdir()
        allowed = clean_env(self.home)
        self.env = {
            name: allowed[name]
            for name in ("PATH", "HOME", "OPENSRCER_HOME", "RUSTUP_HOME", "PYENV_ROOT")
            if name in allowed
        }
        self.state = Home(self.home / ".opensrcer")
        self.settings = {"sandbox": "bubblewrap"}
        self.label = uuid.uuid4().hex
        self.sandbox = None
        self._stack = stack

    def choose(self, **options):
        with patch.dict(os.environ, self.env, clear=True):
            self.sandbox = choose(Settings(**self.settings), self.state, self.label, **options)
        return self._stack.enter_context(closing(self.sandbox))

    def run(self, script, **fields):
        sandbox = self.sandbox or self.choose()
        with patch.dict(os.environ, self.env):
            return sandbox.run(Command(script, Mount(self.tree, "tree", writable=True), **fields))

    def output(self, script, **fields):
        result = self.run(script, **fields)
        assert result.code == 0, result.output
        return result.output

    def server(self, *args, **options):
        server = self._stack.enter_context(Server(*args, **options))
        self._stack.callback(server.shutdown)
        return server


@pytest.fixture
def machine(tmp_path):
    with patch.dict(os.environ), ExitStack() as stack:
        yield Machine(tmp_path, stack)


@pytest.fixture(scope="session")
def podman():
    """The name of an image, and the variables with which Podman finds it."""
    folder = Path(tempfile.mkdtemp(dir="/tmp"))
    (folder / "containers.conf").write_text(
        '[engine]\nruntime = "runc"\ncgroup_manager = "cgroupfs"\nevents_logger = "file"\n'
    )
    places = {
        "XDG_DATA_HOME": str(folder),
        "XDG_RUNTIME_DIR": str(folder),
        "CONTAINERS_CONF": f"{folder}/containers.conf",
    }
    env = places | {"PATH": os.environ["PATH"], "HOME": str(folder)}
    name = f"localhost/opensrcer-test:{uuid.uuid4().hex}"
    image.build(name, folder, env)
    yield name, places
    subprocess.run(["podman", "rmi", "--force", name], env=env, check=True)
    for pause in folder.glob("libpod/tmp/pause.pid"):
        os.kill(int(pause.read_text()), signal.SIGKILL)
    shutil.rmtree(folder, ignore_errors=True)


@pytest.fixture(params=["bubblewrap", "podman"])
def box(request, machine):
    """The machine, with each back end that may be chosen automatically."""
    if request.param == "podman":
        name, places = request.getfixturevalue("podman")
        machine.settings = {"sandbox": "podman", "sandbox_image": name}
        machine.env |= places
    return machine
