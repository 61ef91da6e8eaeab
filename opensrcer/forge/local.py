"""Which repository on GitHub a local checkout belongs to."""

import os
from contextlib import suppress
from pathlib import Path

from opensrcer import git
from opensrcer.errors import UsageError
from opensrcer.forge import address


def remote(git_dir: Path, github_url: str) -> address.RepoAddress | None:
    """Its remote on the configured host: `upstream`, else `origin`, else the first. The config is read as data."""
    query = ("config", "--file", git_dir / "config", "--no-includes", "-z", "--get-regexp", r"^remote\..*\.url$")
    entries = [entry.partition("\n") for entry in git.names(git.run(*query, cwd=Path(os.sep), ok=(0, 1)))]
    entries.sort(key=lambda entry: (entry[0] != "remote.upstream.url", entry[0] != "remote.origin.url"))
    # With no colon it is a path, even if it looks like owner/repo.
    for url in (url for _, _, url in entries if ":" in url):
        with suppress(UsageError):
            if (found := address.repo(url, github_url)).slug:
                return found
    return None
