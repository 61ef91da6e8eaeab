"""npm, pnpm, Yarn and Corepack."""

import base64
import json
import re
import shutil
from pathlib import Path
from typing import Any

import yaml

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.clients.found import PROXY_PORT, Found, basic

_PUBLIC = "https://registry.npmjs.org/"
_PLAIN = re.compile(
    r"fetch-[\w-]+|maxsockets|before|min-release-age|legacy-peer-deps|ignore-scripts|nodedir|replace-registry-host"
    "|omit-lockfile-registry-resolved|strict-ssl"
)
_QUIET = {"audit": "false", "fund": "false", "update-notifier": "false"}
_COREPACK = ("COREPACK_ENABLE_AUTO_PIN", "COREPACK_INTEGRITY_KEYS")


def read(found: Found) -> None:
    settings = _npm_settings(found)
    urls = {name: url for name, url in settings.items() if re.fullmatch(r"(@[^:]+:)?registry", name)}
    shown = {name: found.registry(url, _login(settings, url)) for name, url in ({"registry": _PUBLIC} | urls).items()}
    shown = _yarn(found) | {name: shown[name] for name in urls}
    if settings.get("strict-ssl") == "false":
        found.unverified |= {Origin.of(url).authority for url in shown.values()}
    found.authorities += [found.path(settings["cafile"])] if settings.get("cafile") else []
    found.upstream = found.upstream or settings.get("https-proxy", "")
    plain = {name: value for name, value in settings.items() if _PLAIN.fullmatch(name)}
    found.files["$HOME/.npmrc"] = "".join(f"{name}={value}\n" for name, value in (_QUIET | plain | shown).items())
    _share_with_yarn(found, shown)
    found.env |= {name: found.environ[name] for name in _COREPACK if name in found.environ}
    if corepack := found.environ.get("COREPACK_NPM_REGISTRY") or shown.get("registry"):
        token = found.environ.get("COREPACK_NPM_TOKEN")
        found.env["COREPACK_NPM_REGISTRY"] = found.registry(corepack, f"Bearer {token}" if token else "").rstrip("/")


def _npm_settings(found: Found) -> dict[str, str]:
    variables = found.variables("npm_config_") | found.variables("pnpm_config_")
    node = Path(shutil.which("node", path=found.environ.get("PATH")) or "/usr/bin/node").resolve()
    files = [Path("/etc/npmrc"), Path(variables.get("globalconfig") or node.parent.parent / "etc/npmrc")]
    files += [found.home / ".yarnrc", Path(variables.get("userconfig") or found.home / ".npmrc")]
    settings: dict[str, str] = {}
    for file in files:
        # `name = value` for npm, and `"name" "value"` for the first Yarn.
        lines = re.findall(r'(?m)^[ \t]*"?([^\s#;="]+)"?[ \t]*[= \t][ \t]*(.*)', found.load(file, found.expand) or "")
        settings |= {name: re.sub(r"\s[;#].*", "", value).strip().strip("\"'") for name, value in lines}
    return settings | variables


def _login(settings: dict[str, str], url: str) -> str:
    """npm keeps credentials under a registry's address, or under any shorter part of it."""
    place = "//" + url.split("//")[-1].rstrip("/")
    while len(place) > 2:
        for prefix in (f"{place}/:", f"{place}:"):
            if token := settings.get(prefix + "_authToken"):
                return f"Bearer {token}"
            if encoded := settings.get(prefix + "_auth"):
                return f"Basic {encoded}"
            if password := settings.get(prefix + "_password"):
                return basic(settings.get(prefix + "username", ""), base64.b64decode(password + "==").decode())
        place = place.rpartition("/")[0]
    return ""


def _yarn(found: Found) -> dict[str, str]:
    """The registries of Yarn 2 and later, by npm's names for them."""
    settings = found.load(found.home / ".yarnrc.yml", lambda text: _yaml(found.expand(text))) or {}
    variables = found.variables("yarn_")
    for name, variable in (("npmRegistryServer", "registry"), ("npmRegistryServer", "npm-registry-server")):
        settings |= {name: variables[variable]} if variable in variables else {}
    settings |= {"npmAuthToken": variables["npm-auth-token"]} if "npm-auth-token" in variables else {}
    found.authorities += [found.path(settings[name]) for name in ("httpsCaFilePath", "caFilePath") if name in settings]
    logins = {url.split("//")[-1].rstrip("/"): entry for url, entry in settings.get("npmRegistries", {}).items()}
    scopes = {f"@{scope}:registry": entry for scope, entry in settings.get("npmScopes", {}).items()}
    shown = {}
    for name, entry in ({"registry": settings} | scopes).items():
        if url := entry.get("npmRegistryServer"):
            shown[name] = found.registry(url, _yarn_login(logins.get(url.split("//")[-1].rstrip("/"), {}) | entry))
    return shown


def _yaml(text: str) -> Any:
    try:
        return yaml.safe_load(text)
    except yaml.YAMLError as error:
        raise ValueError from error


def _yarn_login(entry: dict[str, str]) -> str:
    if token := entry.get("npmAuthToken"):
        return f"Bearer {token}"
    user, colon, password = (entry.get("npmAuthIdent") or "").partition(":")
    return basic(user, password) if colon else user and f"Basic {user}"


def _share_with_yarn(found: Found, registries: dict[str, str]) -> None:
    """Yarn 2 and later read neither .npmrc nor the usual proxy variables."""
    proxy = f"http://127.0.0.1:{PROXY_PORT}"
    servers = {
        name.removesuffix("registry").strip("@:"): {"npmRegistryServer": url} for name, url in registries.items()
    }
    plain_hosts = [registry.origin.host for registry in found.registries if registry.origin.scheme == "http"]
    settings = servers.pop("", {}) | {"httpProxy": proxy, "httpsProxy": proxy}
    found.files["$HOME/.yarnrc.yml"] = json.dumps(
        {**settings, "npmScopes": servers, "unsafeHttpWhitelist": plain_hosts}
    )
