"""A system call filter for what namespaces leave shared: the kernel's key store, and a virtual machine's host."""

import errno
import os
import struct

# By machine: its audit number, socket, then add_key, request_key, keyctl and io_uring_setup (which makes sockets).
_CALLS = {"x86_64": (0xC000003E, 41, (248, 249, 250, 425)), "aarch64": (0xC00000B7, 198, (217, 218, 219, 425))}
_LOAD, _IF_EQUAL, _IF_AT_LEAST, _RETURN = 0x20, 0x15, 0x35, 0x06
_NUMBER, _MACHINE, _FIRST_ARGUMENT = 0, 4, 16
_X32, _AF_VSOCK = 0x40000000, 40
_ALLOW = (_RETURN, 0, 0, 0x7FFF0000)
_DENY = (_RETURN, 0, 0, 0x00050000 | errno.ENOSYS)


def program() -> bytes:
    """Classic BPF: each step is an operation, the steps to skip if it holds and if not, and a value."""
    steps = []
    if known := _CALLS.get(os.uname().machine):
        machine, socket, denied = known
        steps += [(_LOAD, 0, 0, _MACHINE), (_IF_EQUAL, 1, 0, machine), _DENY]
        steps += [(_LOAD, 0, 0, _NUMBER), (_IF_AT_LEAST, 0, 1, _X32), _DENY]
        steps += [step for number in denied for step in ((_IF_EQUAL, 0, 1, number), _DENY)]
        steps += [(_IF_EQUAL, 0, 3, socket), (_LOAD, 0, 0, _FIRST_ARGUMENT), (_IF_EQUAL, 0, 1, _AF_VSOCK), _DENY]
    return b"".join(struct.pack("HBBI", *step) for step in [*steps, _ALLOW])
