"""Git over HTTP. The token is in no address, argument or file, and only the remote's own host can ask for it."""

import re
from pathlib import Path
from urllib.parse import urlsplit

from opensrcer import git
from opensrcer.errors import NotFound, Refusal

# Git asks a helper afresh after a redirect, whereas an extra header would follow to the other host.
_HELPER = """!f() { printf 'username=x-access-token\\npassword=%s\\n' "$OPENSRCER_GIT_TOKEN"; }; f"""
_CONFIG = {"http.lowSpeedLimit": "1", "http.lowSpeedTime": "120", "fetch.unpackLimit": "1"}
_DENIED = r"could not read Username|Authentication failed|repository '.*' not found|returned error: 40[134]"
_FETCH = ("fetch", "--quiet", "--no-tags", "--no-write-fetch-head", "--no-recurse-submodules")


class Remote:
    """A repository on a server, as seen from one of our own git directories."""

    def __init__(self, git_dir: Path, url: str, token: str = "") -> None:
        self.git_dir, self.url, self._token = git_dir, url, token

    def refs(self, *patterns: str) -> dict[str, str]:
        """Commits by ref. The key "->HEAD" gives the ref that HEAD names."""
        lines = self._read("ls-remote", "--symref", "--", self.url, *patterns).decode(errors="replace").splitlines()
        pairs = [line.split("\t") for line in lines]
        return {"->" * value.startswith("ref: ") + name: value.removeprefix("ref: ") for value, name in pairs}

    def tip(self, branch: str) -> str | None:
        return self.refs(f"refs/heads/{branch}").get(f"refs/heads/{branch}")

    def fetch(self, commit: str, *, depth: int = 1, max_mb: int | None = None) -> None:
        """Bring a commit, and keep it under refs/kept."""
        # Git has no limit of its own on a download, so its pack file is given one, in blocks of 512 bytes.
        limit = {"alias.limited": f"!ulimit -f {max_mb * 2048}; exec git"} if max_mb else {}
        args = (*_FETCH, f"--depth={depth}", "--", self.url, f"{commit}:refs/kept/{commit}")
        try:
            self._read(*(("limited", *args) if limit else args), config=limit)
        except Refusal as error:
            partial = list((self.git_dir / "objects/pack").glob("tmp_*"))
            size = sum(path.stat().st_size for path in partial)
            for path in partial:
                path.unlink()
            if max_mb and size >= max_mb << 20:
                raise too_large(self.url, max_mb) from error
            raise

    def push(self, commit: str, branch: str) -> None:
        """Never forced. A failure is git's own GitError."""
        self._run("push", "--quiet", "--", self.url, f"{commit}:refs/heads/{branch}")

    def _read(self, *args: str, config: dict[str, str] | None = None) -> bytes:
        try:
            return self._run(*args, config=config)
        except git.GitError as error:
            if re.search(_DENIED, str(error)):
                step = "that GITHUB_TOKEN may read its contents" if self._token else "set GITHUB_TOKEN if it is private"
                raise NotFound(f"{self.url} is missing or private. Check the address, and {step}.") from error
            if "not our ref" in str(error):
                raise NotFound(f"{self.url} does not have that commit. Start again from a branch.") from error
            cause = str(error).splitlines()[-1].removeprefix("fatal: ")
            raise Refusal(f"Could not read {self.url}: {cause}\nCheck the network, and try again.") from error

    def _run(self, *args: str, config: dict[str, str] | None = None) -> bytes:
        site = urlsplit(self.url)
        helper = {f"credential.{site.scheme}://{site.netloc}.helper": _HELPER} if self._token else {}
        env = {"GIT_DIR": str(self.git_dir), "OPENSRCER_GIT_TOKEN": self._token}
        return git.run(*args, cwd=self.git_dir, config=_CONFIG | helper | (config or {}), env=env)


def too_large(url: str, max_mb: int) -> Refusal:
    return Refusal(f"{url} is larger than {max_mb} MB. Raise the setting max_repo_mb to work on it.")
