import os
import subprocess
import sys
from pathlib import Path

from tests.support import clean_env

NOBODY = "65534"


def test_the_conformance_suite_passes_for_an_ordinary_user():
    """Root runs it as nobody, in a view of the machine in which nobody can reach this Python and this project."""
    project = Path(__file__).parents[2]
    argv = [
        sys.executable,
        "-m",
        "pytest",
        "-qx",
        "--tb=short",
        "-p",
        "no:cacheprovider",
        "tests/sandbox/test_conformance.py",
    ]
    env = clean_env("/tmp") | {"PATH": "/usr/sbin:/usr/bin:/bin", "PYTHONDONTWRITEBYTECODE": "1", "TMPDIR": "/tmp"}
    if os.getuid() == 0:
        view = ["bwrap", "--dev-bind", "/", "/", "--tmpfs", "/root"]
        view += [word for folder in ("/tmp", "/var/tmp") for word in ("--perms", "1777", "--tmpfs", folder)]
        for folder in map(Path, (project, sys.base_prefix, sys.prefix)):
            view += ["--dir", str(folder), "--ro-bind", str(folder), str(folder)]
        argv = [*view, "setpriv", "--reuid", NOBODY, "--regid", NOBODY, "--clear-groups", *argv]
    else:  # the suite itself has just run as one
        argv += ["-k", "owns"]
    done = subprocess.run(argv, cwd=project, env=env, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
