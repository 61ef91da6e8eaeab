"""`config`: each setting and where it came from; or one set, with the file's comments and order kept."""

import codecs
import json
import os
from argparse import Namespace
from typing import Any

import msgspec
import tomlkit

from opensrcer import layers
from opensrcer.cli.output import emit, say
from opensrcer.cli.render import table
from opensrcer.errors import UsageError
from opensrcer.home import Home
from opensrcer.settings import Settings

_SECRET = ("client_secret", "env", "headers")


def run(args: Namespace) -> int:
    home, name = Home(), (args.name or "").partition(".")[0].replace("-", "_")
    if args.unset and (args.value is not None or not name):
        raise UsageError("--unset takes one name, and no value.")
    if args.unset or args.value is not None:
        _set(home, name, args.name.partition(".")[2], args.value)
    if name and not args.unset:
        layers.known(name, "config")
    values = msgspec.to_builtins(layers.load(home, os.environ))
    sources = {key: source for source, key, _ in layers.each(home, os.environ)}
    shown = {
        k: {"value": _hidden(v), "source": sources.get(k, "default")} for k, v in values.items() if name in ("", k)
    }
    if args.json:
        emit(shown)
    else:
        say(table([(key, json.dumps(row["value"], ensure_ascii=False), row["source"]) for key, row in shown.items()]))
    return 0


def _set(home: Home, name: str, key: str, text: str | None) -> None:
    """`key` names an entry of a table, such as one model's price. With no `text`, it is removed."""
    path = home.settings.resolve()
    before = path.read_bytes() if path.exists() else b""
    plain = layers.toml(before, str(path))
    document = tomlkit.parse(before.decode("utf-8-sig"))
    if key and not isinstance(msgspec.to_builtins(getattr(Settings(), name, None)), dict):
        raise UsageError(f"{name} is not a setting that holds a table. Leave out .{key}.")
    if text is None:
        (document.get(name, {}) if key else document).pop(key or name, None)
    elif key:
        value = layers.typed(name, text, name) if text.startswith(("{", "[")) else text
        value = layers.words(text) if value == text and (name, key) == ("oidc", "people") else value
        layers.checked(name, {**plain.get(name, {}), key: value}, "config")
        document.setdefault(name, tomlkit.table())[key] = value
    else:
        document[name] = layers.checked(name, layers.typed(name, text, name), "config")
    after = tomlkit.dumps(document)
    if b"\r\n" in before:
        after = after.replace("\r\n", "\n").replace("\n", "\r\n")
    home.prepare()
    draft = path.with_suffix(".new")
    draft.touch(mode=path.stat().st_mode if path.exists() else 0o600)
    draft.write_bytes(codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + after.encode())
    draft.rename(path)


def _hidden(value: Any) -> Any:
    if not isinstance(value, dict):
        return value
    return {key: "(hidden)" if key in _SECRET and inner else _hidden(inner) for key, inner in value.items()}
