"""The terminal, in and out. Outside text stays text: no control character gets through."""

import os
import re
import sys
from typing import TextIO

from opensrcer.errors import UsageError

_CONTROL = "[\x00-\x08\x0b-\x1f\x7f-\x9f\u202a-\u202e\u2066-\u2069\ud800-\udfff]"
_STYLES = {"bold": 1, "dim": 2, "red": 31, "green": 32, "yellow": 33, "cyan": 36}


def harmless(text: str) -> str:
    return re.sub(_CONTROL, "\ufffd", text.replace("\r\n", "\n"))


def say(text: str = "", style: str = "", *, file: TextIO | None = None, end: str = "\n", flush: bool = True) -> None:
    file = file or sys.stdout
    text = harmless(text)
    if style and file.isatty() and not os.environ.get("NO_COLOR"):
        text = f"\x1b[{_STYLES[style]}m{text}\x1b[0m"
    print(text, file=file, end=end, flush=flush)


def emit(value: object) -> None:
    """One JSON value on standard output."""
    import json

    import msgspec

    print(json.dumps(msgspec.to_builtins(value), check_circular=False), flush=True)


def read_text(name: str) -> str:
    """A file that the user wrote, or standard input for `-`."""
    with open(0 if name == "-" else name, encoding="utf-8-sig") as file:
        try:
            text = file.read()
        except UnicodeDecodeError as error:
            raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.") from error
    if "\0" in text:
        raise UsageError(f"{name} is not UTF-8 text. Save it as UTF-8.")
    return text
