"""Watching one command: its output, and the limits on its time, memory and processes."""

import codecs
import os
import select
import signal
import subprocess
import time
from collections import deque
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress

import psutil

from opensrcer.sandbox.protocol import Command, Result
from opensrcer.settings import Settings

KEPT = 500_000
"""Characters kept from each end of the output."""
FLOOD_MB = 256
STOPPED = 128 + signal.SIGKILL
_TICK_S = 0.05
_CENSUS_S = 0.25


class Transcript:
    """The start and the end of a stream, as text. The listener hears the start as it comes."""

    def __init__(self, listener: Callable[[str], None] | None) -> None:
        self.size = 0
        self._listener = listener
        self._decoder = codecs.getincrementaldecoder("utf-8")("replace")
        self._length = 0
        self._start: list[str] = []
        self._end: deque[str] = deque()
        self._end_length = 0

    def add(self, data: bytes) -> None:
        """Empty data closes the stream."""
        self.size += len(data)
        text = self._decoder.decode(data, final=not data)
        room = max(0, KEPT - self._length)
        self._length += len(text)
        if start := text[:room]:
            self._start.append(start)
            if self._listener:
                self._listener(start)
        if end := text[room:]:
            self._end.append(end)
            self._end_length += len(end)
            while self._end_length - len(self._end[0]) >= KEPT:
                self._end_length -= len(self._end.popleft())

    def text(self) -> str:
        missing = self._length - 2 * KEPT
        gap = f"\n[{missing} characters left out]\n" if missing > 0 else ""
        return "".join(self._start) + gap + "".join(self._end)[-KEPT:]


class Process:
    """A program that runs a command. It starts and ends on one thread, to which `--die-with-parent` ties it."""

    def __init__(
        self,
        argv: Sequence[str],
        settings: Settings,
        env: Mapping[str, str],
        *,
        fds: Sequence[int] = (),
        stdin: int = subprocess.DEVNULL,
    ) -> None:
        self.settings = settings
        self.started = time.monotonic()
        self.child = subprocess.Popen(
            argv,
            env=env,
            cwd="/",
            stdin=stdin,
            stdout=subprocess.PIPE,
            stderr=subprocess.STDOUT,
            pass_fds=fds,
            start_new_session=True,
        )
        self.members: set[psutil.Process] = set()
        self._counted = self.started

    def follow(self, command: Command) -> Result:
        transcript = Transcript(command.on_output)
        deadline = self.started + command.timeout_s
        with self.child:
            try:
                reason = self._watch(command, transcript, deadline)
            finally:
                self.end()
            while self._read(transcript, 0) and transcript.size < (FLOOD_MB + 1) << 20:
                pass
        transcript.add(b"")
        seconds = time.monotonic() - self.started
        if reason:
            return Result(STOPPED, f"{transcript.text()}\n[stopped: {reason}]\n", seconds, time.monotonic() > deadline)
        code = self.child.returncode
        return Result(code if code >= 0 else 128 - code, transcript.text(), seconds)

    def end(self) -> None:
        """Kill all that is left, and wait for it."""
        for member in self.census():
            with suppress(psutil.Error):
                member.kill()
        with suppress(ProcessLookupError, PermissionError):
            os.killpg(self.child.pid, signal.SIGKILL)
        self.child.wait()

    def census(self) -> set[psutil.Process]:
        """The descendants, with those that were seen before they lost their parent."""
        self.members = {member for member in self.members if member.is_running()}
        if self.child.returncode is None:
            with suppress(psutil.Error):
                if root := self.root():
                    self.members.update(root.children(recursive=True))
        return self.members

    def root(self) -> psutil.Process | None:
        return psutil.Process(self.child.pid)

    def stored(self) -> int:
        """Bytes in files that live in memory."""
        return 0

    def _watch(self, command: Command, transcript: Transcript, deadline: float) -> str:
        """Wait for the program's end, or for a reason to stop it."""
        while self.child.poll() is None:
            if command.cancel and command.cancel.is_set():
                return "cancelled"
            if time.monotonic() > deadline:
                return f"still running after {command.timeout_s:.3g} s"
            if transcript.size > FLOOD_MB << 20:
                return f"more than {FLOOD_MB} MB of output"
            if time.monotonic() > self._counted + _CENSUS_S and (excess := self._excess()):
                return excess
            if self._read(transcript, _TICK_S) == b"":
                with suppress(subprocess.TimeoutExpired):
                    self.child.wait(_TICK_S)
        return ""

    def _read(self, transcript: Transcript, timeout: float) -> bytes | None:
        """Take in what has been written. None is silence, and empty is the end."""
        assert self.child.stdout
        poll = select.poll()
        poll.register(self.child.stdout, select.POLLIN)
        if not poll.poll(timeout * 1000):
            return None
        if data := os.read(self.child.stdout.fileno(), 1 << 16):
            transcript.add(data)
        return data

    def _excess(self) -> str:
        self.census()
        self._counted = time.monotonic()
        if self._total(psutil.Process.num_threads) > self.settings.sandbox_processes:
            return f"more than {self.settings.sandbox_processes} processes and threads (setting sandbox_processes)"
        room = (self.settings.sandbox_memory_mb << 20) - self.stored()
        # Resident sizes are quick to read, but count a shared page once for each process.
        if self._total(lambda member: member.memory_info().rss) > room and self._total(_share) > room:
            return f"more than {self.settings.sandbox_memory_mb} MB of memory (setting sandbox_memory_mb)"
        return ""

    def _total(self, measure: Callable[[psutil.Process], int]) -> int:
        total = 0
        for member in self.members:
            with suppress(psutil.Error):
                total += measure(member)
        return total


class Confined(Process):
    """One with a root of its own, in which these folders live in memory."""

    def stored(self) -> int:
        for member in self.members:
            with suppress(OSError):
                folders = [f"/proc/{member.pid}/root/{name}" for name in ("tmp", "dev/shm", "dev")]
                disks = {os.stat(folder).st_dev: os.statvfs(folder) for folder in folders}
                return sum((disk.f_blocks - disk.f_bfree) * disk.f_frsize for disk in disks.values())
        return 0


def _share(member: psutil.Process) -> int:
    with suppress(psutil.AccessDenied, AttributeError):
        return member.memory_full_info().pss
    return member.memory_info().rss
