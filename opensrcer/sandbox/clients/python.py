"""pip and uv. uv reads none of pip's settings, so it is given them where it has none of its own."""

import configparser
import re
import tomllib
from pathlib import Path
from typing import Any

from opensrcer.errors import Refusal
from opensrcer.sandbox.clients.found import Found, basic, without_login

_PIP_SOURCES = ("index-url", "extra-index-url", "find-links")
_PIP_PLAIN = ("trusted-host", "no-index", "timeout", "default-timeout", "retries", "only-binary", "no-binary")
_UV_PLAIN = ("index-strategy", "exclude-newer", "http-timeout", "http-retries")
_CONSTRAINTS = "$HOME/constraints.txt"


def read(found: Found) -> None:
    pip = _pip_settings(found)
    sources = {name: _sources(found, pip.get(name, "").split()) for name in _PIP_SOURCES}
    if pip.get("index-url") and not sources["index-url"]:  # the public index must not take its place
        raise Refusal("pip's index-url is neither a web address nor a folder. Mend it in your pip settings.")
    if pip.get("no-index", "").lower() in ("1", "true", "yes", "on"):
        found.files["$HOME/.config/uv/uv.toml"] = "no-index = true"
    shown = {name: pip.get(name, "").split() for name in _PIP_PLAIN} | sources
    _export(found, "PIP_", {name: " ".join(words) for name, words in shown.items()})
    found.env |= {"PIP_DISABLE_PIP_VERSION_CHECK": "1", "PIP_NO_INPUT": "1", "PIP_ROOT_USER_ACTION": "ignore"}
    found.authorities += [found.path(pip["cert"])] if pip.get("cert") else []
    found.upstream = found.upstream or pip.get("proxy", "")
    _constrain(found, pip.get("constraint", "").split() + found.environ.get("UV_CONSTRAINT", "").split())
    _uv(found, sources, shown["trusted-host"])


def _pip_settings(found: Found) -> dict[str, str]:
    folders = [*(folder / "pip" for folder in found.system_configs), Path("/etc"), found.home / ".pip"]
    folders += [found.home / "Library/Application Support/pip", found.config / "pip"]
    files = [folder / "pip.conf" for folder in folders]
    if chosen := found.environ.get("PIP_CONFIG_FILE"):
        files = [] if chosen == "/dev/null" else [*files[:-3], Path(chosen)]
    parsed = [parser for file in files if (parser := found.load(file, _ini))]
    sections = [parser[name] for name in ("global", "install") for parser in parsed if name in parser]
    settings = {name.replace("_", "-"): value.strip("\"'") for section in sections for name, value in section.items()}
    return settings | found.variables("pip_")


def _ini(text: str) -> configparser.RawConfigParser:
    parser = configparser.RawConfigParser()
    try:
        parser.read_string(text)
    except configparser.Error as error:
        raise ValueError from error
    return parser


def _sources(found: Found, texts: list[str]) -> list[str]:
    return [source for text in texts if (source := found.source(text))]


def _export(found: Found, prefix: str, settings: dict[str, str]) -> None:
    found.env |= {prefix + name.upper().replace("-", "_"): value for name, value in settings.items() if value}


def _constrain(found: Found, places: list[str]) -> None:
    """Local constraints are copied, since they too may hold addresses with credentials."""
    remote = [found.registry(place, index=False) for place in places if re.match("https?://", place)]
    local = [found.load(found.path(place.removeprefix("file://")), without_login) for place in places]
    if lines := [*filter(None, local), *(f"-c {url}" for url in remote)]:
        found.files[_CONSTRAINTS] = "\n".join(lines)
        found.env |= {"PIP_CONSTRAINT": _CONSTRAINTS, "UV_CONSTRAINT": _CONSTRAINTS}


def _uv(found: Found, pip: dict[str, list[str]], trusted: list[str]) -> None:
    settings = _uv_settings(found)
    default, extra = _uv_indexes(found, settings)
    if not default and not extra:
        default, extra = pip["index-url"], pip["extra-index-url"]
        # pip takes the best version from any index, where uv would stop at the first that has the name.
        settings = ({"index-strategy": "unsafe-best-match"} if extra else {}) | settings
    links = _sources(found, _words(settings.get("find-links"))) or pip["find-links"]
    trusted = trusted + _words(settings.get("allow-insecure-host")) + _words(settings.get("insecure-host"))
    found.unverified |= {host.split("://")[-1] for host in trusted}
    shown = {"default-index": "".join(default[:1]), "index": " ".join(extra), "find-links": ",".join(links)}
    shown |= {name: str(settings.get(name, "")) for name in _UV_PLAIN}
    _export(found, "UV_", shown | {"insecure-host": " ".join(trusted)})


def _uv_settings(found: Found) -> dict[str, Any]:
    files = [folder / "uv/uv.toml" for folder in (Path("/etc"), *found.system_configs, found.config)]
    if chosen := found.environ.get("UV_CONFIG_FILE"):
        files = [Path(chosen)]
    settings: dict[str, Any] = {}
    tables: list[dict[str, Any]] = []
    for file in files:
        layer = found.load(file, tomllib.loads) or {}
        tables = layer.pop("index", []) + tables
        settings |= layer | layer.get("pip", {})
    settings |= found.variables("uv_")
    named = [(word, False) for word in _words(settings.get("index"))]
    named += [(word, True) for word in _words(settings.get("default-index"))]
    pairs = [(re.fullmatch(r"(?:([\w.-]+)=)?(.*)", word), default) for word, default in named]
    given = [{"name": match[1], "url": match[2], "default": default} for match, default in pairs if match]
    return settings | {"index": given + tables}


def _uv_indexes(found: Found, settings: dict[str, Any]) -> tuple[list[str], list[str]]:
    """The default indexes and the others. An explicit one is opened, but only a project that names it uses it."""
    default: list[str] = []
    extra: list[str] = []
    for index in settings["index"]:
        prefix = "UV_INDEX_" + re.sub(r"\W", "_", index.get("name") or "").upper()
        user, password = (found.environ.get(f"{prefix}_{part}", "") for part in ("USERNAME", "PASSWORD"))
        url = found.source(index.get("url", ""), basic(user, password) if user or password else "")
        if url and not index.get("explicit"):
            (default if index.get("default") else extra).append(f"{index['name']}={url}" if index.get("name") else url)
    default += _sources(found, _words(settings.get("index-url")))
    return default, extra + _sources(found, _words(settings.get("extra-index-url")))


def _words(value: str | list[str] | None) -> list[str]:
    return value.replace(",", " ").split() if isinstance(value, str) else value or []
