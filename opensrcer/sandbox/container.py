"""The Podman and Docker back ends: one container for each command, from the user's own image."""

import csv
import io
import os
import resource
import subprocess
import sys
from contextlib import suppress
from functools import cached_property
from pathlib import Path

import psutil

from opensrcer.checkout import remove
from opensrcer.environment import passed
from opensrcer.sandbox.backend import SCRATCH, Backend, scratch_prefix
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.process import Confined
from opensrcer.sandbox.protocol import Result
from opensrcer.sandbox.toolchains import within

_ISOLATION = (
    "--rm --interactive --pull=never --network=none --read-only --cap-drop=ALL --security-opt=no-new-privileges"
    " --security-opt=label=disable --tmpfs=/tmp:rw,exec,mode=1777 --hostname=sandbox --stop-timeout=0"
    " --log-driver=none --entrypoint=bash"
)
# We hold the other end of standard input, so it ends when we do, however that happens.
_LIFELINE = '{ read -r; kill -KILL -1; } <&0 & "$BASH" "$0" </dev/null; exit'
# Docker would fill these in from the user's settings, credentials and all.
_PROXIES = [f"{kind}_proxy" for kind in ("http", "https", "ftp", "all", "no")]


def reap(label: str) -> None:
    """Clear away what a dead run has left: its containers, and its scratch folders."""
    for scratch in SCRATCH.glob(scratch_prefix(label) + "*"):
        with suppress(FileNotFoundError):
            if scratch.lstat().st_uid != os.getuid():
                continue
        for engine in (name for name in (Podman.name, Docker.name) if (scratch / name).exists()):
            if found := _ask(engine, "ps", "--all", "--quiet", f"--filter=label=opensrcer={label}").split():
                _ask(engine, "rm", "--force", *found)
        remove(scratch)


def _ask(*argv: str) -> str:
    """An engine's answer. One that is gone or stuck has none."""
    with suppress(OSError, subprocess.TimeoutExpired):
        env = passed(os.environ)
        return subprocess.run(
            argv, env=env, stdin=subprocess.DEVNULL, capture_output=True, text=True, timeout=30
        ).stdout
    return ""


def _bind(source: Path, place: str | Path, writable: bool = False) -> str:
    fields = ["type=bind", f"source={source.resolve()}", f"target={place}", *([] if writable else ["readonly"])]
    text = io.StringIO()
    csv.writer(text, lineterminator="").writerow(fields)
    return f"--mount={text.getvalue()}"


class Docker(Backend):
    name = "docker"
    python = "python3"

    def prepare(self, job: Job) -> None:
        (self.scratch / self.name).mkdir(exist_ok=True)  # tells `reap` which engine to ask
        job.env["CARGO_HOME"] = "/tmp/home/.cargo"  # an image's own is read-only
        job.steps += ["mkdir -p /tmp/home"]

    def launch(self, job: Job, start: str) -> Result:
        name = f"{self.scratch.name}-{job.control.source.name}"
        argv = [self.name, "run", *_ISOLATION.split(), f"--name={name}", f"--label=opensrcer={self.label}"]
        argv += [f"--env={variable}=" for lower in _PROXIES for variable in (lower, lower.upper())]
        argv += [_bind(mount.source, self.place(mount), mount.writable) for mount in job.mounts]
        argv += [*self._view(job), *self.options(job), "--", self.settings.sandbox_image, "-c", _LIFELINE, start]
        container = _Container(argv, self.settings, passed(self.environ), stdin=subprocess.PIPE)
        container.removal = [self.name, "rm", "--force", name]
        container.pid_file = job.control.source / "pid"
        return container.follow(job.command)

    def options(self, job: Job) -> list[str]:
        return [f"--user={self._user}", *self.limits()]

    def limits(self) -> list[str]:
        memory = f"{self.settings.sandbox_memory_mb}m"
        return [f"--pids-limit={self.settings.sandbox_processes}", f"--memory={memory}", f"--memory-swap={memory}"]

    @cached_property
    def _user(self) -> str:
        """Whoever stands for the user inside, so that the user owns what a command writes."""
        rootless = "rootless" in _ask(self.name, "info", "--format={{.SecurityOptions}}")
        return "0:0" if rootless else f"{os.getuid()}:{os.getgid()}"

    def _view(self, job: Job) -> list[str]:
        opened = sorted({path.absolute() for path in job.readable if path.exists()})
        hidden = [self.home.root] if within(self.home.root.parent, opened) and self.home.root.exists() else []
        return [_bind(path, path) for path in opened] + [_bind(self.scratch / self.name, path) for path in hidden]


class Podman(Docker):
    name = "podman"

    def options(self, job: Job) -> list[str]:
        # Root inside is the user outside, whether or not that is root.
        options = ["--user=0:0", "--http-proxy=false"]
        if sys.platform != "linux" or "CONTAINER_HOST" in self.environ:
            return options + self.limits()
        # An ordinary user often has no control groups, so the container is watched like any other process tree.
        options.append(f"--pidfile={job.control.source}/pid")
        # Podman's defaults may lie above the limits that it has itself, and then nothing starts.
        files = resource.getrlimit(resource.RLIMIT_NOFILE)[1]
        processes = 2 * self.settings.sandbox_processes
        options += [f"--ulimit=nofile={files}:{files}", f"--ulimit=nproc={processes}:{processes}"]
        return [*options, f"--pids-limit={processes}"] if os.getuid() == 0 else options


class _Container(Confined):
    removal: list[str]
    pid_file: Path
    _first: psutil.Process | None = None

    def root(self) -> psutil.Process | None:
        with suppress(FileNotFoundError, ValueError):
            self._first = self._first or psutil.Process(int(self.pid_file.read_text()))
        return self._first

    def end(self) -> None:
        if self.child.poll() is None:
            _ask(*self.removal)
            try:
                self.child.wait(1)
            except subprocess.TimeoutExpired:  # it had not been made yet
                super().end()
                _ask(*self.removal)
