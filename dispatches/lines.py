"""An event as one line: a half for people, a tab, and a half for programs."""

import json
import re
from functools import cache
from typing import Any, Union

import msgspec

from dispatches.events import Damaged, Event

TORN = b" (torn)\n"
_BARE = re.compile(r"[\w./:#@+-]+")
_encoder = msgspec.json.Encoder()
# JSON allows these raw, but terminals act on them, and some readers split lines at them.
_UNSAFE = re.compile(rb"\x7f|\xc2[\x80-\x9f]|\xe2\x80[\xa8-\xae]|\xe2\x81[\xa6-\xa9]")


class _Typed(msgspec.Struct):
    type: str


def encode(event: Event) -> bytes:
    try:
        data = _encoder.encode(event)
    except UnicodeEncodeError:  # A file's name need not be UTF-8.
        data = json.dumps(msgspec.to_builtins(event), ensure_ascii=False, separators=(",", ":")).encode(
            errors="replace"
        )
    if not data.isascii() or b"\x7f" in data:
        data = _UNSAFE.sub(lambda match: b"\\u%04x" % ord(match[0].decode()), data)
    return f"{event.at:%Y-%m-%dT%H:%M:%S.%f}"[:-3].encode() + f"Z {describe(event)}\t".encode() + data + b"\n"


def describe(event: Event) -> str:
    values = ((name, getattr(event, name)) for name in event.shown)
    pairs = (f"{name}={_word(value)}" for name, value in values if value not in (None, "") and value is not False)
    return " ".join([f"[{tag(event)}]", *pairs])


def tag(event: Event) -> str:
    return str(event.__struct_config__.tag)


def decode(line: bytes) -> Event | None:
    """The line's event; `Damaged` if it can't be read; None if its type is one that we don't know."""
    data = line.partition(b"\t")[2]
    decoder, known = _decoder(len(Event.kinds))
    try:
        event: Event = decoder.decode(data)
    except (msgspec.DecodeError, UnicodeDecodeError):
        if _is_foreign(data, known):
            return None
        return Damaged(torn=line.rstrip(b"\n").endswith(TORN[:-1]))
    return event


def _is_foreign(data: bytes, known: frozenset[object]) -> bool:
    try:
        return msgspec.json.decode(data, type=_Typed).type not in known
    except (msgspec.DecodeError, UnicodeDecodeError):
        return False


@cache
def _decoder(_defined: int) -> tuple[msgspec.json.Decoder[Any], frozenset[object]]:
    """Built anew whenever another kind of event has been defined."""
    kinds = tuple(kind for kind in Event.kinds if kind is not Damaged)
    return msgspec.json.Decoder(Union[kinds]), frozenset(kind.__struct_config__.tag for kind in kinds)  # noqa: UP007


def _word(value: object) -> str:
    if isinstance(value, float):
        return f"{value:.6f}".rstrip("0").rstrip(".")
    if isinstance(value, list):
        return str(len(value))
    text = " ".join(str(value)[:400].split())
    text = "".join(filter(str.isprintable, text[:120])) + "…" * (len(text) > 120)
    return text if _BARE.fullmatch(text) else '"' + text.replace('"', "'") + '"'
