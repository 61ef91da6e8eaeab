"""Which hosts a command may reach, and with whose credentials."""

import html
import re
from collections.abc import Iterator, Sequence
from contextlib import suppress
from fnmatch import fnmatchcase
from urllib.parse import unquote, urljoin, urlsplit

import msgspec

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.clients.found import Registry

PUBLIC = [
    "pypi.org",
    "pypi.python.org",
    "files.pythonhosted.org",
    "registry.npmjs.org",
    "registry.yarnpkg.com",
    "repo.yarnpkg.com",
    "index.crates.io",
    "static.crates.io",
    "sum.golang.org",
    "repo.maven.apache.org",
    "repo1.maven.org",
    "plugins.gradle.org",
    "plugins-artifacts.gradle.org",
]
_ARCHIVE = re.compile(r"\.(whl|zip|tgz|tar|gz|bz2|xz|egg|crate|metadata)$|/download$")
_DETOUR = re.compile(r"/\.\.|[;\\#?]|%2e", re.IGNORECASE)


class _File(msgspec.Struct):
    url: str = ""
    tarball: str = ""


class _Version(msgspec.Struct):
    dist: _File | None = None


class _Index(msgspec.Struct):
    """Where Python's, npm's and Cargo's indexes name files. What a package says of itself names nothing."""

    files: list[_File | str] = []
    versions: dict[str, _Version] | list[str] = {}
    dist: _File | None = None
    dl: str = ""


def matches(origin: Origin, patterns: Sequence[str]) -> bool:
    """A pattern is `host`, `*.domain` or an address. With no port, it stands for 80 and 443."""
    names = [origin.authority, *([origin.host] if origin.port in (80, 443) else [])]
    hosts = [pattern.lower().split("://")[-1].split("/")[0] for pattern in patterns]
    return any(name == host or fnmatchcase(name, host) for name in names for host in hosts)


class Gate:
    def __init__(self, hosts: Sequence[str], registries: list[Registry], named: set[str]) -> None:
        self.hosts = hosts
        self.registries = registries
        """Those whose traffic the proxy reads. It only carries the rest."""
        self.named = named
        """The hosts and ports that replies have named, and the addresses that they have led to."""

    def allows(self, origin: Origin) -> bool:
        return bool(self.registry_at(origin)) or origin.authority in self.named or matches(origin, self.hosts)

    def registry_at(self, origin: Origin) -> Origin | None:
        """The registry on this host and port, whatever its scheme."""
        return next((each.origin for each in self.registries if each.origin.authority == origin.authority), None)

    def authorization(self, origin: Origin, path: str) -> str:
        """The nearest registry's credentials. Only packages get them: the rest of a host may hand out tokens."""
        known = [each for each in self.registries if each.origin == origin and each.authorization]
        inside = any(_under(path, re.sub(r"/\+?simple$", "", each.path)) for each in known)
        if _DETOUR.search(unquote(path)) or not (inside or _ARCHIVE.search(path) or f"{origin}{path}" in self.named):
            return ""
        known.sort(key=lambda each: len(each.path) if _under(path, each.path) else -1, reverse=True)
        return known[0].authorization if known else ""

    def is_index(self, origin: Origin, path: str) -> bool:
        listed = any(each.origin == origin and each.index and _under(path, each.path) for each in self.registries)
        return listed and not _ARCHIVE.search(path)

    def follow_redirect(self, origin: Origin, path: str, location: str) -> None:
        """An index has moved."""
        url = urljoin(f"{origin}{path}", location)
        if target := self._name(origin, url):
            place = urlsplit(url).path
            self.named.add(f"{target}{place}")
            if not _ARCHIVE.search(place) and not self.is_index(target, place):
                self.registries.append(Registry(target, place.rstrip("/"), "", index=True))

    def follow_index(self, origin: Origin, body: bytes) -> None:
        for url in set(_links(body)):
            self._name(origin, f"{origin.scheme}:{url}" if url.startswith("//") else url)

    def _name(self, source: Origin, url: str) -> Origin | None:
        if target := onward(source, url):
            self.named.add(target.authority)
        return target


def onward(source: Origin, url: str) -> Origin | None:
    """Where a reply leads. A registry elsewhere can't lead to this machine, nor to a cloud's link-local services."""
    with suppress(ValueError):
        target = Origin.of(url)
        internal = target.ip and (target.ip.is_link_local or target.ip.is_unspecified)
        if not internal and (source.loopback or not target.loopback):
            return target
    return None


def _under(path: str, folder: str) -> bool:
    return f"{path}/".startswith(f"{folder}/")


def _links(body: bytes) -> Iterator[str]:
    if body.lstrip().startswith(b"<"):
        anchors = re.findall(r"""(?i)<a\s[^>]*?href=["']?([^"'\s>#?]+)""", body.decode(errors="replace"))
        yield from filter(_ARCHIVE.search, map(html.unescape, anchors))
    with suppress(msgspec.DecodeError):
        index = msgspec.json.decode(body, type=_Index)
        versions = index.versions.values() if isinstance(index.versions, dict) else []
        files = [*index.files, index.dist, *(version.dist for version in versions)]
        yield from (file.url or file.tarball for file in files if isinstance(file, _File))
        yield index.dl
