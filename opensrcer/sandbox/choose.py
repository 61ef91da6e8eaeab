"""Picking a back end, by running a command in it."""

import shlex
import shutil
import sys

from opensrcer.errors import Refusal
from opensrcer.home import Home
from opensrcer.sandbox.backend import Backend
from opensrcer.sandbox.bare import Bare
from opensrcer.sandbox.bubblewrap import Bubblewrap
from opensrcer.sandbox.container import Docker, Podman
from opensrcer.sandbox.protocol import Command, Mount, Sandbox
from opensrcer.sandbox.seatbelt import Seatbelt
from opensrcer.settings import Settings

_BACKENDS: dict[str, tuple[type[Backend], str]] = {
    "bubblewrap": (Bubblewrap, "bwrap"),
    "podman": (Podman, "podman"),
    "docker": (Docker, "docker"),
    "seatbelt": (Seatbelt, "sandbox-exec"),
}
_INSTALLERS = {
    "brew": "brew install",
    "dnf": "sudo dnf install",
    "pacman": "sudo pacman -S",
    "zypper": "sudo zypper install",
    "apk": "sudo apk add",
}


def choose(settings: Settings, home: Home, label: str, *, allow_bare: bool = False) -> Sandbox:
    """The first back end whose probe passes. `label` marks all that it makes, for `container.reap`."""
    problems = []
    for name in _candidates(settings):
        backend, program = _BACKENDS[name]
        if not shutil.which(program):
            problems.append(_missing(name))
        elif issubclass(backend, Docker) and not settings.sandbox_image:
            problems.append(f"{name} needs an image. Set sandbox_image to one with bash, python3 and your toolchains.")
        else:
            sandbox = backend(settings, home, label)
            # Some pairs of client and engine lose the exit code, and would pass every command.
            probe = sandbox.run(Command("exit 42", Mount(sandbox.scratch, "probe"), timeout_s=60))
            if probe.code == 42:
                return sandbox
            sandbox.close()
            problems.append(_blocked(name, probe.output, settings))
    if allow_bare:
        return Bare(settings, home, label)
    raise Refusal("There is no sandbox: " + "\n".join(problems or [_missing("seatbelt")]))


def install_command(package: str) -> str:
    known = [command for program, command in _INSTALLERS.items() if shutil.which(program)]
    return f"{known[-1] if known and not shutil.which('apt') else 'sudo apt install'} {package}"


def _candidates(settings: Settings) -> list[str]:
    if settings.sandbox != "auto":
        return [settings.sandbox]
    if sys.platform != "linux":
        return []
    # Whoever names an image wants its toolchains.
    engines = [name for name in ("podman", "docker") if settings.sandbox_image and shutil.which(name)]
    return [*engines, "bubblewrap"]


def _missing(name: str) -> str:
    if name != "seatbelt":
        return f"{name} is not installed. Run `{install_command(name)}`."
    if sys.platform == "darwin":
        return 'macOS has only a weaker one, which shares your loopback. Set sandbox = "seatbelt" to accept it.'
    return "seatbelt is part of macOS. Leave the setting sandbox at auto."


def _blocked(name: str, output: str, settings: Settings) -> str:
    lines = [line for line in output.splitlines() if line.strip() and "--help" not in line]
    why = lines[-1].rstrip(".") if lines else "it lost a command's exit code"
    mend = {
        "bubblewrap": "Allow user namespaces for bwrap (on Ubuntu: `sudo apt install apparmor-profiles && sudo"
        " apparmor_parser -a /usr/share/apparmor/extra-profiles/bwrap-userns-restrict`), or set sandbox_image.",
        "seatbelt": "Run opensrcer in a Linux virtual machine.",
    }
    if "mount proc" in why or "set hostname" in why:
        mend["bubblewrap"] = "In a container, start that with `--hostname sandbox --security-opt 'unmask=/proc/*'`."
    pull = f"See that it is running, and run `{name} pull {shlex.quote(settings.sandbox_image)}`."
    return f"{name} is installed, but failed ({why}). {mend.get(name, pull)}"
