"""Other coding agents, installed afresh from their registries, and run where there is nothing to reach but loopback."""

import socket
import subprocess
import sys
from pathlib import Path

CLAUDE_CODE = "2.1.358"
MINI_SWE_AGENT = "2.4.6"
INSTALLS = Path(__file__).parents[1] / "node_modules/.cache/peers"
OFFLINE = ("bwrap", "--dev-bind", "/", "/", "--unshare-net", "--die-with-parent")
"""Put before a command, it gives that command a network of its own, with loopback alone."""


def claude_code(folder=INSTALLS):
    """The folder that holds its `claude`, and nothing else."""
    prefix = Path(folder, f"claude-code-{CLAUDE_CODE}")
    if not (prefix / "installed").exists():
        package = f"@anthropic-ai/claude-code@{CLAUDE_CODE}"
        install = ["npm", "install", "--prefix", prefix, "--no-audit", "--no-fund", "--loglevel=error", package]
        subprocess.run(install, check=True, stdout=subprocess.DEVNULL)
        (prefix / "installed").touch()
    return prefix / "node_modules/.bin"


def mini_swe_agent(folder=INSTALLS):
    """The folder that holds its `mini`."""
    venv = Path(folder, f"mini-swe-agent-{MINI_SWE_AGENT}")
    if not (venv / "installed").exists():
        subprocess.run([sys.executable, "-m", "venv", venv], check=True)
        packages = [f"mini-swe-agent=={MINI_SWE_AGENT}", "litellm<1.95"]
        subprocess.run(
            [venv / "bin/python", "-Im", "pip", "install", "--quiet", "--disable-pip-version-check", *packages],
            check=True,
        )
        (venv / "installed").touch()
    return venv / "bin"


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]
