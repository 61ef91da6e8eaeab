"""Which files of a repository may be shown, and reading them."""

import os
import re
import stat
from collections.abc import Iterable, Iterator
from contextlib import suppress
from dataclasses import dataclass
from functools import cache, cached_property
from pathlib import Path

from opensrcer import git
from opensrcer.code.paths import inside
from opensrcer.errors import UsageError
from opensrcer.tool import ToolError

MAX_BYTES = 10_000_000

_CREDENTIAL = re.compile(
    r"""(?ix) (^|/) (
        \.(ssh|aws|azure|gnupg|kube|docker|gcloud|secrets?)/.*
      | ( \.env(rc)?([._-][^/]*)? | [^/]*\.env | \.dev\.vars | \.flaskenv
        | [._]netrc | \.(npmrc|yarnrc\.yml|pypirc|pgpass|htpasswd|git-credentials|s3cfg|boto|my\.cnf|dockercfg)
        | \.(mcp\.json|databrickscfg|sentryclirc|terraformrc|\w+_history) | pip\.(conf|ini) | wp-config\.php
        | local[_-]settings\.py | [^/]*\.local\.(json|ya?ml|toml) | [^/]*firebase-adminsdk[^/]*\.json | [^/]*\.ovpn
        | id_(rsa|dsa|ecdsa|ed25519)[^/]* | kubeconfig | local\.settings\.json | auth\.json
        | [^/]*\.(pem|key|p8|p12|pfx|ppk|jks|keystore|kdbx|keytab|tfvars|tfvars\.json|tfstate)
        | ([^/]*[._-])? (credentials?|secrets?|token|passwords?|api[_-]?keys?) (\.(json|ya?ml|toml|ini|txt|csv|xml))?
        | (client[_-]secret|service[_-]?account)[^/]*\.json
        ) (~|\.(bak|backup|old|orig))?
    ) (?<!\.example) (?<!\.sample) (?<!\.template) $"""
)
_TEST = re.compile(
    r"(^|/)(tests?|specs?|__tests__|testing)/|(^|/)(test[_-][^/]*|tests?)\.\w+$|([._-](test|spec)|Test)s?\.\w+$"
)
_BORROWED = re.compile(r"(^|/)(_?vendor(ed)?|third_party|node_modules|dist)/|\.min\.js$")


@dataclass
class File:
    path: str
    data: bytes

    @cached_property
    def raw_lines(self) -> list[bytes]:
        return self.data.split(b"\n")

    @property
    def text(self) -> str:
        return self.data.decode("utf-8-sig", errors="replace")

    @cached_property
    def lines(self) -> list[str]:
        """Split as git does, so that every tool counts alike."""
        return self.text.replace("\r\n", "\n").removesuffix("\n").split("\n") if self.data else []


def own_checkout(path: Path) -> git.Repo:
    """The user's checkout, or a folder of it."""
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give the path of a git checkout.")
    repo = git.Repo(path.resolve())
    if ask_git(repo, "rev-parse", "--is-inside-work-tree", ok=(0, 128)).strip() != b"true":
        raise UsageError(f"{path} is not in a git checkout of yours. Run `git init` there, or give another path.")
    return repo


def whole_checkout(path: Path) -> git.Repo:
    """All of the user's checkout, whichever folder of it is named."""
    top = ask_git(own_checkout(path), "rev-parse", "--show-toplevel")
    return git.Repo(Path(os.fsdecode(top).removesuffix("\n")))


def ask_git(
    repo: git.Repo, *args: str, ok: tuple[int, ...] = (0,), timeout: float | None = None, locale: str = "C"
) -> bytes:
    """Run a command that only reads. With no protocol allowed, a partial clone starts no program to fetch with."""
    env = {"GIT_ALLOW_PROTOCOL": "", "LC_ALL": locale}
    return repo.git(*args, env=env if repo.git_dir else env | _user_settings(), ok=ok, timeout=timeout)


def _user_settings() -> dict[str, str]:
    """Both of the user's git settings files, since either may name what they ignore everywhere."""
    home = Path.home()
    folder = os.environ.get("XDG_CONFIG_HOME") or f"{home}/.config"
    return {
        "HOME": str(home),
        "XDG_CONFIG_HOME": folder,
        "GIT_CONFIG_NOSYSTEM": "0",
        "GIT_CONFIG_SYSTEM": f"{folder}/git/config",
        "GIT_CONFIG_GLOBAL": os.environ.get("GIT_CONFIG_GLOBAL", f"{home}/.gitconfig"),
    }


def relative(repo: git.Repo, path: str) -> str:
    """The guarded path as git spells it; the root is "."."""
    return inside(repo.tree, path).relative_to(repo.tree).as_posix()


def literal(path: str) -> str:
    return f":(literal){path}"


def is_credential(path: str) -> bool:
    """Whether a file of this name usually holds keys or passwords."""
    return bool(_CREDENTIAL.search(path))


def listed(repo: git.Repo, *pathspecs: str, tracked: bool = True) -> list[str]:
    """The names that git tracks or would offer to, less untracked credential files."""
    which = ("--cached", "--others") if tracked else ("--others",)
    entries = git.names(ask_git(repo, "ls-files", "-z", "-t", *which, "--exclude-standard", "--", *pathspecs))
    return sorted({entry[2:] for entry in entries if entry[0] != "?" or not is_credential(entry[2:])})


def present(repo: git.Repo, names: Iterable[str]) -> Iterator[tuple[str, os.stat_result]]:
    """Those that are files or links now. The index may name what is gone, or lies beyond a link."""

    @cache
    def direct(folder: str) -> bool:
        return not folder or (direct(folder.rpartition("/")[0]) and not os.path.islink(f"{repo.tree}/{folder}"))

    for name in names:
        try:
            status = os.lstat(f"{repo.tree}/{name}")
        except OSError:
            continue
        if stat.S_IFMT(status.st_mode) in (stat.S_IFREG, stat.S_IFLNK) and direct(name.rpartition("/")[0]):
            yield name, status


def visible(repo: git.Repo) -> list[str]:
    """Tracked and untracked files and links, sorted: never an ignored one, nor an untracked credential file."""
    return [name for name, _ in present(repo, listed(repo))]


def read(repo: git.Repo, path: str) -> File:
    """A text file that the model asks for. A private checkout has nothing to hide, so git is not asked there."""
    name = relative(repo, path)
    if repo.git_dir is None and os.path.isfile(repo.tree / name) and name not in listed(repo, literal(name)):
        raise ToolError(f"{path} is not shown: it is ignored, in a nested repository, or an untracked credential file.")
    return load(repo, name)


def load(repo: git.Repo, name: str) -> File:
    """A text file that is already known to be visible. A link is not followed."""
    place = repo.tree / name
    try:
        status = place.lstat()
        if stat.S_ISDIR(status.st_mode):
            raise ToolError(f"{name} is a folder. Use list_directory.")
        if not stat.S_ISREG(status.st_mode):
            raise ToolError(f"{name} is not a regular file.")
        if status.st_size > MAX_BYTES:
            raise ToolError(f"{name} is over 10 MB, too large to read.")
        data = place.read_bytes()
    except OSError as error:
        raise ToolError(f"{name}: {error.strerror}. Use glob to find a file by name.") from error
    if b"\0" in data[:8000]:
        raise ToolError(f"{name} is binary, or UTF-16 text, and can't be shown.")
    return File(name, data)


def loaded(repo: git.Repo, names: Iterable[str]) -> Iterator[File]:
    """Those of some visible files that hold text."""
    for name in names:
        with suppress(ToolError):
            yield load(repo, name)


def texts(repo: git.Repo, names: Iterable[str]) -> dict[str, str]:
    return {file.path: file.text for file in loaded(repo, names)}


def is_test(path: str) -> bool:
    return bool(_TEST.search(path))


def rank(path: str) -> tuple[bool, bool]:
    """A sort key: the project's source, then its tests, then what it has copied in or generated."""
    return bool(_BORROWED.search(path)), is_test(path)
