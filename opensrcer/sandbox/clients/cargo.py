"""Cargo."""

import tomllib
from pathlib import Path
from typing import Any

import tomlkit

from opensrcer.sandbox.clients.found import Found


def read(found: Found) -> None:
    folder = Path(found.environ.get("CARGO_HOME") or found.home / ".cargo")
    settings, logins = (
        found.load(folder / name, tomllib.loads) or found.load(folder / f"{name}.toml", tomllib.loads) or {}
        for name in ("config", "credentials")
    )
    registries = settings.get("registries", {})
    for variable, value in found.variables("cargo_registries_").items():
        name, _, key = variable.rpartition("-")
        registries.setdefault(name, {})[key] = value
    shown: dict[str, dict[str, Any]] = {
        "source": {name: _source(found, source) for name, source in settings.get("source", {}).items()},
        "registries": {
            name: _registry(found, logins.get("registries", {}).get(name, {}) | registry)
            for name, registry in registries.items()
            if "index" in registry
        },
    }
    if any(shown.values()):
        shown["registry"] = {"global-credential-providers": ["cargo:token"]}
        found.files["${CARGO_HOME:-$HOME/.cargo}/config.toml"] = tomlkit.dumps(shown)
    http = settings.get("http", {}) | found.variables("cargo_http_")
    found.authorities += [found.path(http["cainfo"])] if http.get("cainfo") else []
    found.upstream = found.upstream or http.get("proxy", "")


def _registry(found: Found, registry: dict[str, str]) -> dict[str, str]:
    """Cargo won't ask a private registry for anything without a token, so it gets one that the proxy replaces."""
    return {"index": found.registry(registry["index"], registry.get("token", "")), "token": "added-by-the-proxy"}


def _source(found: Found, source: dict[str, str]) -> dict[str, str]:
    shown = {name: source[name] for name in ("replace-with", "directory", "local-registry") if name in source}
    for name in shown.keys() - {"replace-with"}:
        found.source(shown[name])
    return shown | ({"registry": found.registry(source["registry"])} if "registry" in source else {})
