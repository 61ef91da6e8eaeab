"""Loading settings: the system's file, the user's, `OPENSRCER_*`, then flags. A project's file names commands only."""

import re
import tomllib
from collections.abc import Iterator, Mapping
from pathlib import Path
from typing import Any

import msgspec

from opensrcer.errors import Refusal, UsageError
from opensrcer.home import Home
from opensrcer.settings import Settings

SYSTEM = Path("/etc/opensrcer/config.toml")
PROJECT = ".opensrcer.toml"
NAMES = Settings.__struct_fields__
_COMMANDS = ("setup_command", "test_command")
_UNITS = {"s": 1, "m": 60, "h": 3600, "d": 86400}
_LONGEST_S = 3650 * 86400
_DEFAULTS = Settings()


def load(home: Home, environ: Mapping[str, str], flags: Mapping[str, Any] | None = None) -> Settings:
    merged: dict[str, Any] = {}
    for _, name, value in each(home, environ, flags):
        merged[name] = merged.get(name, {}) | value if isinstance(value, dict) else value
    return msgspec.convert(merged, Settings, strict=False)


def each(
    home: Home, environ: Mapping[str, str], flags: Mapping[str, Any] | None = None
) -> Iterator[tuple[str, str, Any]]:
    """Where a value came from, its name, and the checked value; the weakest layer first."""
    for path in (SYSTEM, home.settings):
        if path.exists():
            for name, value in toml(path.read_bytes(), str(path)).items():
                yield str(path), name, checked(name, value, str(path))
    for name in NAMES:
        if text := environ.get(variable := f"OPENSRCER_{name.upper()}"):
            yield variable, name, checked(name, typed(name, text, variable), variable)
    for name, value in (flags or {}).items():
        flag = "--" + name.replace("_", "-")
        yield flag, name, checked(name, value, flag)


def project(text: bytes) -> dict[str, str]:
    values = toml(text, PROJECT)
    for name, value in values.items():
        if name not in _COMMANDS or not isinstance(value, str):
            raise Refusal(f"{PROJECT} sets {name}. A project may only give setup_command and test_command, as text.")
    return values


def toml(data: bytes, source: str) -> dict[str, Any]:
    try:
        return tomllib.loads(data.decode("utf-8-sig"))
    except UnicodeDecodeError as error:
        raise UsageError(f"{source} is not UTF-8. Save it as UTF-8.") from error
    except tomllib.TOMLDecodeError as error:
        raise UsageError(f"{source} is not valid TOML: {error}.") from error


def typed(name: str, text: str, source: str) -> Any:
    """A value as it is typed in a shell: a list is separated by commas, and a table is inline TOML or JSON."""
    default = getattr(_DEFAULTS, name, None)
    if not isinstance(default, list | dict | msgspec.Struct):
        return text
    if isinstance(default, list) and not text.startswith("["):
        return words(text)
    try:
        return msgspec.json.decode(text)
    except msgspec.DecodeError:
        return toml(f"value = {text}".encode(), source)["value"]


def words(text: str) -> list[str]:
    return [word.strip() for word in text.split(",") if word.strip()]


def known(name: str, source: str) -> None:
    if re.search(r"(?i)(key|token)$", name):
        raise UsageError(f"{source}: keys are never settings. Export {name.upper()} in your shell.")
    if name not in NAMES:
        from difflib import get_close_matches

        nearest = get_close_matches(name.lower(), NAMES, n=1, cutoff=0)[0]
        raise UsageError(f"{source}: there is no setting named {name}. Did you mean {nearest}?")


def checked(name: str, value: Any, source: str) -> Any:
    known(name, source)
    if name in ("budget", "daily_cap"):
        return dollars(value, source if source.startswith("--") else f"{source}: {name}")
    try:
        settings = msgspec.convert({name: value}, Settings, strict=False)
        if name == "timeout":
            seconds(value)
    except (msgspec.ValidationError, UsageError) as error:
        raise UsageError(
            f"{source}: {name} is not valid. {str(error).partition(' - at `$.' + name + '`')[0]}"
        ) from error
    if name.endswith("_url") and value and not re.fullmatch(r"https?://[^\s/@?#]+(/[^\s?#]*)?", value):
        raise UsageError(f"{source}: {name} must be an http or https address, with no password or query in it.")
    return value if isinstance(value, dict) else getattr(settings, name)


def dollars(value: object, source: str) -> float:
    text = f"{value:.9f}" if isinstance(value, float) else str(value).strip().removeprefix("$")
    if not re.fullmatch(r"[0-9]{1,6}(\.[0-9]*)?|\.[0-9]+", text):
        raise UsageError(f"{source} must be a number of dollars, zero or more, such as 2 or 0.50; not {value!r}.")
    return float(text)


def seconds(duration: str) -> float:
    text = duration.strip().lower()
    part = r"([0-9]{1,6}(?:\.[0-9]+)?) *([smhd]) *"
    total = sum(float(number) * _UNITS[unit] for number, unit in re.findall(part, text))
    if not total or not re.fullmatch(f"(?:{part})+", text):
        raise UsageError(f"Give a duration with its unit, such as 90s, 30m or 1h30m; not {duration!r}.")
    if total > _LONGEST_S:
        raise UsageError(f"{duration} is longer than ten years. Give a shorter time.")
    return total
