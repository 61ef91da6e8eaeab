"""Other coding agents, installed afresh from their registries, and run where there is nothing to reach but loopback."""

import socket
import subprocess
from pathlib import Path

CLAUDE_CODE = "2.1.358"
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


def is_offline():
    return [name for _, name in socket.if_nameindex()] == ["lo"]
