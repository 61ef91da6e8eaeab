"""`config`: each setting and where it came from; or one set, with the file's comments and order kept."""

import codecs
import json
import os
import re
from argparse import Namespace
from typing import Any

import msgspec
import tomlkit

from opensrcer import layers
from opensrcer.cli.output import emit, say
from opensrcer.cli.render import table
from opensrcer.errors import Refusal, UsageError
from opensrcer.home import Home
from opensrcer.settings import Settings

_SECRET = ("client_secret", "env", "headers")


def run(args: Namespace) -> int:
    name, _, key = (args.name or "").partition(".")
    home, name = Home(), name.replace("-", "_")
    if args.unset and (args.value is not None or not name):
        raise UsageError("--unset takes one name, and no value.")
    if args.unset or args.value is not None:
        _set(home, name, key.strip('"'), args.value)
    elif name:
        layers.known(name, "config")
    values = msgspec.to_builtins(layers.load(home, os.environ))
    sources = {key: source for source, key, _ in layers.each(home, os.environ)}
    shown = {
        k: {"value": _hidden(k, v), "source": sources.get(k, "default")} for k, v in values.items() if name in ("", k)
    }
    if args.json:
        emit(shown)
    else:
        say(table([(key, row["source"], json.dumps(row["value"], ensure_ascii=False)) for key, row in shown.items()]))
    return 0


def _set(home: Home, name: str, key: str, text: str | None) -> None:
    """`key` names an entry of a table, such as one model's price. With no `text`, it is removed."""
    path = home.settings.resolve()
    before = path.read_bytes() if path.exists() else b""
    meant = layers.toml(before, str(path))
    if text is not None or name not in meant:  # A mistyped setting can be removed.
        layers.known(name, "config")
    if key and not isinstance(msgspec.to_builtins(getattr(Settings(), name, None)), dict):
        raise UsageError(f"{name} is not a setting that holds a table. Leave out .{key}.")
    if not isinstance(meant.get(name, {}) if key else {}, dict):
        raise UsageError(f"{path}: {name} must be a table. Remove it first, with `opensrcer config --unset {name}`.")
    value = None if text is None else _value(name, key, text)
    document = tomlkit.parse(before.decode("utf-8-sig"))
    _put(meant, name, key, value)
    _put(document, name, key, _inline(value))
    after = tomlkit.dumps(document)
    if _filled(layers.toml(after.encode(), "The new settings")) != _filled(meant):
        raise Refusal(f"Changing {name} would disturb other settings in {path}. Edit it there by hand.")
    if b"\r\n" in before:
        after = after.replace("\r\n", "\n").replace("\n", "\r\n")
    home.prepare()
    draft = path.with_suffix(".new")
    draft.touch(mode=path.stat().st_mode if path.exists() else 0o600)
    draft.write_bytes(codecs.BOM_UTF8 * before.startswith(codecs.BOM_UTF8) + after.encode())
    draft.rename(path)


def _value(name: str, key: str, text: str) -> Any:
    if not key:
        return _filled(layers.checked(name, layers.typed(name, text, name), "config"))
    if text.startswith(("{", "[")):
        value = layers.typed(name, text, name)
    else:
        value = layers.words(text) if (name, key) == ("oidc", "people") else text
    return _filled(layers.checked(name, {key: value}, "config")[key])


def _put(settings: Any, name: str, key: str, value: Any) -> None:
    if value is None:
        (settings.get(name, {}) if key else settings).pop(key or name, None)
    elif key:
        settings.setdefault(name, {})[key] = value
    else:
        settings[name] = value


def _inline(value: Any) -> Any:
    """Among dotted keys, a table with a header would take in all the settings that follow it."""
    if not isinstance(value, dict):
        return value
    made = tomlkit.inline_table()
    made.update({key: _inline(inner) for key, inner in value.items()})
    return made


def _filled(value: Any) -> Any:
    """TOML has no null, and an empty table may leave no trace in it."""
    if not isinstance(value, dict):
        return value
    return {key: filled for key, inner in value.items() if (filled := _filled(inner)) not in (None, {})}


def _hidden(name: str, value: Any) -> Any:
    if name in _SECRET and value:
        return "(hidden)"
    if isinstance(value, dict):
        return {key: _hidden(key, inner) for key, inner in value.items()}
    # An MCP server's address may hold its token.
    return re.sub(r"(?<=//)[^/]*(?=@)|(?<=\?).+", "(hidden)", value) if name == "url" else value
