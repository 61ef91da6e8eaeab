"""The spare worker: one process with everything imported, from which each run is forked.

Runs start at once and share its memory. It never reads a run's supplies, which go down a pipe of their own.
"""

import gc
import os
import signal
import socket
import subprocess
import threading
from collections.abc import Callable, Mapping, Sequence
from contextlib import suppress
from functools import partial
from pathlib import Path

from dispatches import keeper


class Spare:
    """The daemon's end. `command` must call `serve`."""

    def __init__(self, command: Sequence[str], env: Mapping[str, str]) -> None:
        self._command = command
        self._env = env
        self._start()

    def _start(self) -> None:
        self._socket, theirs = socket.socketpair()
        with theirs:
            self._process = subprocess.Popen(
                self._command, stdin=theirs.fileno(), env=self._env, cwd="/", process_group=0
            )

    def launch(self, path: Path, seconds: float, lock: int, supplies: bytes) -> None:
        if self._process.poll() is not None:
            self._socket.close()
            self._start()
        readable, writable = os.pipe()
        order = os.fsencode(f"{seconds}\0{path}\0").ljust(_ORDER_BYTES, b"\0")
        threading.Thread(target=_pour, args=(writable, supplies), daemon=True).start()
        try:
            socket.send_fds(self._socket, [order], [lock, readable])
        finally:
            os.close(readable)

    def close(self) -> None:
        """Live runs carry on."""
        self._socket.close()
        self._process.kill()
        self._process.wait()


_ORDER_BYTES = 1024


def _pour(descriptor: int, data: bytes) -> None:
    with suppress(BrokenPipeError), open(descriptor, "wb") as pipe:
        pipe.write(data)


def serve(work: Callable[[Path, bytes], None], clean_up: Callable[[Path], None]) -> None:
    """Fork a keeper for each order on standard input, until the daemon is gone."""
    orders = socket.socket(fileno=os.dup(0))
    with open(os.devnull) as nothing:
        os.dup2(nothing.fileno(), 0)

    def run(path: Path, seconds: float, pipe: int) -> None:
        orders.close()
        signal.signal(signal.SIGCHLD, signal.SIG_DFL)
        keeper.keep(path, seconds, lambda: work(path, _drain(pipe)), partial(clean_up, path))

    signal.signal(signal.SIGCHLD, signal.SIG_IGN)
    gc.freeze()  # Or the first collection in each run would copy every page.
    gc.enable()
    while (received := socket.recv_fds(orders, _ORDER_BYTES, 2))[0]:
        seconds, path = os.fsdecode(received[0]).split("\0")[:2]
        lock, pipe = received[1]
        for descriptor in (lock, pipe):
            os.set_inheritable(descriptor, False)
        keeper.fork(partial(run, Path(path), float(seconds), pipe))
        os.close(lock)
        os.close(pipe)


def _drain(descriptor: int) -> bytes:
    with open(descriptor, "rb") as pipe:
        return pipe.read()
