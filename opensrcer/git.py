"""The one place that runs git: with no terminal, and none of the user's or a checkout's hooks and programs."""

import os
import subprocess
from collections.abc import Mapping
from pathlib import Path

from opensrcer.errors import Refusal

_INHERITED = ("PATH", "TMPDIR", "GIT_SSL_CAINFO", "GIT_SSL_CAPATH")
_TRUST = {"SSL_CERT_FILE": "http.sslCAInfo", "SSL_CERT_DIR": "http.sslCAPath"}  # Git reads neither variable.
_CONFIG = {
    "core.hooksPath": os.devnull,
    "core.fsmonitor": "false",
    "core.quotePath": "false",
    "credential.helper": "",
    "commit.gpgSign": "false",
    "log.showSignature": "false",
    "safe.directory": "*",  # Whoever owns a checkout, we run nothing of it.
    "gc.auto": "0",
    "maintenance.auto": "false",
}
NOBODY = {
    f"GIT_{role}_{name}": value
    for role in ("AUTHOR", "COMMITTER")
    for name, value in (("NAME", "opensrcer"), ("EMAIL", "opensrcer@localhost"), ("DATE", "1800000000 +0000"))
}
"""An author and a date for commits that must come out the same every time."""


class GitError(Refusal):
    def __init__(self, message: str, code: int = 1) -> None:
        super().__init__(message)
        self.code = code


def run(
    *args: str | Path,
    cwd: Path | None = None,
    stdin: bytes = b"",
    config: Mapping[str, str] | None = None,
    env: Mapping[str, str] | None = None,
    timeout: float | None = None,
    ok: tuple[int, ...] = (0,),
) -> bytes:
    """Git's standard output. `config` travels in the environment, so a token in it is in no argument and no file."""
    try:
        done = subprocess.run(
            ["git", *args],
            cwd=cwd,
            input=stdin,
            capture_output=True,
            env=environment(config) | dict(env or {}),
            timeout=timeout,
            start_new_session=True,
        )
    except FileNotFoundError as error:
        missing = (
            "git is not installed. Install it, and try again." if error.filename == "git" else f"{cwd} is missing."
        )
        raise GitError(missing) from error
    except subprocess.TimeoutExpired as error:
        raise GitError(f"git {args[0]} took more than {timeout:g} s.", -1) from error
    if done.returncode not in ok:
        raise GitError(done.stderr.decode(errors="replace").strip() or f"git {args[0]} failed.", done.returncode)
    return done.stdout


def environment(config: Mapping[str, str] | None = None) -> dict[str, str]:
    trust = {setting: os.environ[name] for name, setting in _TRUST.items() if os.environ.get(name)}
    settings = _CONFIG | trust | dict(config or {})
    env = {name: value for name, value in os.environ.items() if name in _INHERITED or name.lower().endswith("_proxy")}
    env["no_proxy"] = ",".join(filter(None, ["localhost,127.0.0.1,::1", env.get("no_proxy") or env.get("NO_PROXY")]))
    env |= {"GIT_CONFIG_GLOBAL": os.devnull, "GIT_CONFIG_NOSYSTEM": "1", "GIT_TERMINAL_PROMPT": "0", "LC_ALL": "C"}
    env |= {"GIT_ALLOW_PROTOCOL": "file:http:https", "GIT_OPTIONAL_LOCKS": "0", "GIT_CONFIG_COUNT": str(len(settings))}
    for number, (name, value) in enumerate(settings.items()):
        env |= {f"GIT_CONFIG_KEY_{number}": name, f"GIT_CONFIG_VALUE_{number}": value}
    return env


def names(listing: bytes) -> list[str]:
    """The paths in the output of a command run with `-z`."""
    return [os.fsdecode(name) for name in listing.split(b"\0") if name]


class Repo:
    """A folder of files and its git directory. With no `git_dir`, git finds the one of the user's own checkout."""

    def __init__(self, tree: Path, git_dir: Path | None = None) -> None:
        self.tree = tree
        self.git_dir = git_dir
        self.env = {"GIT_DIR": str(git_dir), "GIT_WORK_TREE": str(tree)} if git_dir else {}

    def git(
        self,
        *args: str | Path,
        stdin: bytes = b"",
        config: Mapping[str, str] | None = None,
        env: Mapping[str, str] | None = None,
        timeout: float | None = None,
        ok: tuple[int, ...] = (0,),
    ) -> bytes:
        env = self.env | dict(env or {})
        return run(*args, cwd=self.tree, stdin=stdin, config=config, env=env, timeout=timeout, ok=ok)

    def text(self, *args: str | Path, stdin: bytes = b"", ok: tuple[int, ...] = (0,)) -> str:
        return self.git(*args, stdin=stdin, ok=ok).decode(errors="replace").strip()
