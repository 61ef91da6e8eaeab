"""Repository and issue addresses, in the forms that people paste. What comes out is safe as an argument or a URL."""

import re
from typing import NamedTuple
from urllib.parse import unquote, urlsplit

from opensrcer.errors import UsageError

_NAME = r"(?!\.\.?(?:/|$))[\w.-]{1,100}"
_SLUG = rf"\w[\w-]{{0,99}}/{_NAME}"
_WEB = r"(?P<scheme>https?)://(?:[^/@]*@)?(?P<host>\w[\w.-]*(?::\d{1,5})?|\[::1\](?::\d{1,5})?)/(?P<path>[^?#]*).*"
_SSH = r"(?:git\+)?(?:ssh|git)://(?:\w[^/@]*@)?(?:ssh\.)?(?P<host>\w[\w.-]*)(?::\d+)?/(?P<path>.*)"
_SCP = r"\w[\w.-]*@(?P<host>\w[\w.-]*):/?(?P<path>.*)"
_BARE = r"(?P<host>\w[\w-]*(?:\.[\w-]+)+(?::\d{1,5})?)/(?P<path>[^?#]*).*"
_BAD_REF = r"[\x00-\x20\x7f~^:?*\[\\]|\.\.|@\{|//|^[-/]|[/.]$"


class RepoAddress(NamedTuple):
    url: str
    """The web address, with no credentials."""
    slug: str
    """`owner/name`; empty on any host but the configured GitHub, which is then sent no token."""
    branch: str = ""
    """What followed `/tree/`. It may go on into a folder, which only the remote can tell apart."""


class IssueAddress(NamedTuple):
    repo: RepoAddress
    number: int


def repo(text: str, github_url: str) -> RepoAddress:
    site, path = _split(text, github_url)
    if site != github_url.rstrip("/") and site != "https://github.com":
        if not re.fullmatch(rf"{_NAME}(/{_NAME})*", path, re.ASCII):
            raise _unreadable()
        return RepoAddress(f"{site}/{path}", "")
    parts = path.split("/")
    slug = "/".join(parts[:2]).removesuffix(".git")
    if not re.fullmatch(_SLUG, slug, re.ASCII):
        raise _unreadable()
    branch = unquote("/".join(parts[3:])) if parts[2:3] in (["tree"], ["blob"], ["commit"]) else ""
    # No branch has a space in its name, so from there on it is a path.
    branch = check_branch(re.sub(r"/[^/]* .*", "", branch))
    return RepoAddress(f"{site}/{slug}", slug if site == github_url.rstrip("/") else "", branch)


def issue(text: str, github_url: str) -> IssueAddress:
    wrong = UsageError("That is not an issue's address. Give its URL, or owner/repo#12.")
    try:
        site, path = _split(re.sub(r"^\s*([\w-]+/[\w.-]+)#(?=\d+\s*$)", r"\1/issues/", text), github_url)
    except UsageError:
        raise wrong from None
    found = re.fullmatch(rf"({_SLUG})/(issues|pull)/([1-9]\d{{0,8}})(/.*)?", path, re.ASCII)
    if not found:
        raise wrong
    if found[2] == "pull":
        raise UsageError(f"{found[1]}#{found[3]} is a pull request, not an issue. Give the address of an issue.")
    address = repo(f"{site}/{found[1]}", github_url)
    if not address.slug:
        raise UsageError(f"{site} is not your GitHub host, {github_url}. If it should be, set github_url to it.")
    return IssueAddress(address, int(found[3]))


def check_branch(name: str) -> str:
    if re.search(_BAD_REF, name):
        raise UsageError(f"{name!r} can't be the name of a branch. Check its spelling.")
    return name


def _split(text: str, github_url: str) -> tuple[str, str]:
    """The site and the path. Every spelling of the configured host gives `github_url` itself."""
    text, home = text.strip().removeprefix("<").removesuffix(">"), urlsplit(github_url)
    if len(text) > 2000 or not text.isprintable() or " " in text:
        raise _unreadable()
    found = next(filter(None, (re.fullmatch(form, text, re.A | re.I) for form in (_WEB, _SSH, _SCP, _BARE))), None)
    if not found:
        if not re.match(_SLUG, text, re.ASCII):
            raise _unreadable()
        return github_url.rstrip("/"), re.split("[?#]", text)[0].rstrip("/")
    host, path = found["host"].lower().removeprefix("www."), found["path"].rstrip("/")
    scheme = found.groupdict().get("scheme", "").lower()
    if host == home.netloc.lower() or (not scheme and host == home.hostname):
        return github_url.rstrip("/"), path
    return f"{scheme or 'https'}://{host}", path


def _unreadable() -> UsageError:
    # The text is not repeated, since it may hold a token.
    return UsageError("That is not a repository's address. Give its URL, or owner/repo.")
