"""Go."""

import re
from pathlib import Path

from opensrcer.sandbox.clients.found import Found

_PLAIN = ("GOPRIVATE", "GONOPROXY", "GONOSUMDB", "GOINSECURE")


def read(found: Found) -> None:
    text = found.load(Path(found.environ.get("GOENV") or found.config / "go/env"), str) or ""
    settings = dict(re.findall(r"(?m)^(GO\w+)=(.*)", text)) | dict(found.environ)
    found.env |= {name: settings[name] for name in _PLAIN if settings.get(name)}
    # The public proxy sends large modules to a storage host, so its redirects must be seen.
    found.registry("https://proxy.golang.org", index=False)
    for name in ("GOPROXY", "GOSUMDB"):
        if value := settings.get(name):
            found.env[name] = re.sub(r"(https?|file)://[^,|\s]+", lambda match: _open(found, match[0]), value)


def _open(found: Found, url: str) -> str:
    return (found.source(url) or url) if url.startswith("file:") else found.registry(url, index=False)
