"""What the readers of each client's settings fill in."""

import base64
import netrc
import re
from collections.abc import Callable, Mapping
from contextlib import suppress
from dataclasses import dataclass
from pathlib import Path
from typing import Any
from urllib.parse import unquote, urlsplit

from opensrcer.errors import Refusal
from opensrcer.sandbox.address import Origin

PROXY_PORT = "@PROXY_PORT@"
"""Stands for the proxy's port in a file or a variable, until a command has one."""


def basic(user: str, password: str) -> str:
    return "Basic " + base64.b64encode(f"{user}:{password}".encode()).decode()


def login_of(url: str) -> str:
    """The Authorization header that an address spells out, if any."""
    parts = urlsplit(url)
    return basic(unquote(parts.username or ""), unquote(parts.password or "")) if "@" in parts.netloc else ""


def without_login(url: str) -> str:
    return re.sub(r"//[^/\s]*@", "//", url)


@dataclass(frozen=True)
class Registry:
    origin: Origin
    path: str
    authorization: str
    index: bool
    """Whether its replies list files, which may lie on other hosts."""


class Found:
    def __init__(self, environ: Mapping[str, str]) -> None:
        self.environ = environ
        self.home = Path(environ.get("HOME") or Path.home())
        self.config = Path(environ.get("XDG_CONFIG_HOME") or self.home / ".config")
        self.system_configs = [Path(name) for name in (environ.get("XDG_CONFIG_DIRS") or "/etc/xdg").split(":")]
        # For the command:
        self.env: dict[str, str] = {}
        self.files: dict[str, str] = {}
        """Text by its place, in which bash expands variables."""
        self.readable: list[Path] = []
        self.authorities: list[Path] = []
        # For the proxy:
        self.registries: list[Registry] = []
        self.unverified: set[str] = set()
        """Hosts whose certificates the user has chosen not to check."""
        self.upstream = ""
        """The proxy that a client's own settings name."""

    def load(self, file: Path, parse: Callable[[str], Any]) -> Any:
        """A file of settings, or None. An error never quotes the file, which may hold a credential."""
        try:
            text = file.read_text("utf-8-sig", "replace")
            if "\0" in text:
                raise Refusal(f"{file} is not UTF-8 text. Save it as UTF-8.")
            return parse(text)
        except (FileNotFoundError, NotADirectoryError, PermissionError):
            return None
        except (OSError, ValueError, SyntaxError) as error:
            raise Refusal(f"{file} is not valid, and installs need its settings. Mend it, or move it away.") from error

    def variables(self, prefix: str) -> dict[str, str]:
        """The variables that start with `prefix`, by names such as `index-url`."""
        named = {name.lower(): value for name, value in self.environ.items() if value}
        return {
            name[len(prefix) :].replace("_", "-"): value for name, value in named.items() if name.startswith(prefix)
        }

    def expand(self, text: str) -> str:
        """Fill in `${NAME}`, `${env.NAME}` and `${NAME:-default}`."""
        pattern = r"\$\{(?:env\.)?(\w+)(?:\?|:?-([^}]*))?\}"
        return re.sub(pattern, lambda match: self.environ.get(match[1]) or match[2] or "", text)

    def path(self, text: str) -> Path:
        return self.home / text[2:] if text.startswith("~/") else Path(text)

    def registry(self, url: str, authorization: str = "", *, index: bool = True) -> str:
        """Open a registry to installs. Returns its address, with no credential."""
        with suppress(ValueError):
            origin = Origin.of(url.removeprefix("sparse+"))
            authorization = authorization or login_of(url) or self._netrc(origin.host)
            self.registries.append(Registry(origin, urlsplit(url).path.rstrip("/"), authorization, index))
            return without_login(url)
        return re.sub(r"//.*@", "//", url)  # a password with a slash in it is one way to get here

    def source(self, text: str, authorization: str = "") -> str:
        """A registry, or a local folder of packages, which is made readable. Empty if there is no such folder."""
        if re.match(r"(sparse\+)?https?://", text):
            return self.registry(text, authorization)
        path = self.path(unquote(urlsplit(text).path) if text.startswith("file:") else text)
        if not path.is_absolute() or not path.exists() or self.home.is_relative_to(path):
            return ""
        self.readable.append(path)
        if path.name == "simple":
            self.readable += [path.with_name("files"), path.with_name("packages")]
        return text if text.startswith("file:") else path.as_uri()

    def _netrc(self, host: str) -> str:
        with suppress(OSError, ValueError, netrc.NetrcParseError):
            if entry := netrc.netrc(self.environ.get("NETRC") or self.home / ".netrc").hosts.get(host):
                return basic(entry[0], entry[2])
        return ""
