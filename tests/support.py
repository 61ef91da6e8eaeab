"""Small helpers that every test may use."""

import os
import re
import subprocess
import sys
import time
from pathlib import Path

import psutil

from dispatches import log
from dispatches.events import Created, Granted
from dispatches.journal import Journal

OPENSRCER = str(Path(sys.executable).with_name("opensrcer"))
_ALLOWED = re.compile(r"PATH|LANG|TMPDIR|SSL_CERT_\w+|\w+_CA_BUNDLE|NODE_EXTRA_CA_CERTS|(PIP|UV)_\w+|(?i:\w+_proxy)")


def clean_env(home, **extra):
    """An allow-listed environment with a temporary home: toolchains and registries, and no key."""
    Path(home).mkdir(parents=True, exist_ok=True)
    env = {name: value for name, value in os.environ.items() if _ALLOWED.fullmatch(name)}
    for name, folder in (("RUSTUP_HOME", ".rustup"), ("PYENV_ROOT", ".pyenv")):
        if (place := Path(os.environ.get(name, Path.home() / folder))).is_dir():
            env[name] = str(place)
    return env | {"HOME": str(home), "OPENSRCER_HOME": f"{home}/.opensrcer"} | {k: str(v) for k, v in extra.items()}


def until(condition, timeout=60):
    """Poll until `condition` gives something true, and return that."""
    deadline = time.monotonic() + timeout
    while not (value := condition()):
        assert time.monotonic() < deadline, "the condition never held"
        time.sleep(0.02)
    return value


def is_gone(pid):
    try:
        return psutil.Process(pid).status() == psutil.STATUS_ZOMBIE
    except psutil.NoSuchProcess:
        return True


def git(cwd, *args, stdin=None):
    env = {"PATH": os.environ["PATH"], "GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1"}
    command = ["git", "-c", "user.name=tests", "-c", "user.email=tests@example.com", *map(str, args)]
    return subprocess.run(command, cwd=cwd, env=env, input=stdin, stdout=subprocess.PIPE, check=True).stdout.decode()


def write(folder, files):
    """Write text or bytes by path; None deletes."""
    for name, content in files.items():
        path = Path(folder, name)
        path.parent.mkdir(parents=True, exist_ok=True)
        if content is None:
            path.unlink()
        else:
            path.write_bytes(content.encode() if isinstance(content, str) else content)


def make_repo(folder, files, branch="main"):
    Path(folder).mkdir(parents=True, exist_ok=True)
    git(folder, "init", "-q", "-b", branch)
    write(folder, files)
    git(folder, "add", "-A")
    git(folder, "commit", "-q", "--allow-empty", "-m", "Start")
    return Path(folder)


def running_journal(folder, budget=2.0):
    """The journal of a dispatch whose run has just been granted."""
    path = log.create(Path(folder), Created(kind="fix", title="a test", budget_usd=budget, timeout_s=600))
    log.append(path, Granted(budget))
    return Journal(path)
