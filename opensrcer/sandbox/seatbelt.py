"""The macOS back end. Commands share the machine's loopback and process table, so it is never chosen unasked."""

import json
from collections.abc import Iterable
from pathlib import Path

from opensrcer.sandbox.bare import Bare
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.toolchains import SYSTEM

_MACOS = (
    "/System/Library /System/Cryptexes /System/Volumes/Preboot/Cryptexes /Library/Apple /Library/Developer"
    " /Library/Frameworks /Library/Java /Applications/Xcode.app /private/var/db/timezone /private/var/select"
    " /private/etc/ssl /private/etc/hosts /private/etc/protocols /private/etc/services /dev/random /dev/urandom"
)
_SETTINGS = [Path("/usr/local/etc"), Path("/usr/local/var"), Path("/opt/homebrew/etc"), Path("/opt/homebrew/var")]
_RULES = """\
(version 1)
(deny default)
(allow process-exec process-fork file-read-metadata ipc-posix-sem)
(allow signal process-info* (target same-sandbox))
(allow sysctl-read (sysctl-name-regex #"^(hw|machdep|vm)[.]" #"^kern[.](os|max|argmax|hostname|version|usrstack)"))
(allow mach-lookup (global-name "com.apple.system.opendirectoryd.libinfo"))
(allow file-read* (literal "/"))
(allow file-read* file-write-data (literal "/dev/null") (literal "/dev/zero") (subpath "/dev/fd"))
(allow network-bind network-inbound (local ip "localhost:*"))
(allow network-outbound (remote ip "localhost:*"))
"""


class Seatbelt(Bare):
    name = "seatbelt"

    def wrapper(self, job: Job) -> list[str]:
        """Of two rules that match, the later one holds."""
        rules = [
            _rule("allow file-read*", [*SYSTEM, *map(Path, _MACOS.split())]),
            _rule("deny file-read-data", [*_SETTINGS, *self.tools.private]),
            _rule("allow file-read*", [*self.tools.roots, *job.readable]),
            _rule("deny file-read-data", [self.home.root, *self.tools.secrets()]),
            _rule("allow file-read*", [mount.source for mount in job.mounts]),
            _rule("allow file-write*", [self.temporary(job), *(each.source for each in job.mounts if each.writable)]),
        ]
        return ["/usr/bin/sandbox-exec", "-p", _RULES + "\n".join(rules)]


def _rule(action: str, paths: Iterable[Path]) -> str:
    """A rule with no path would hold for all of them."""
    filters = " ".join(f"(subpath {json.dumps(str(path.resolve()), ensure_ascii=False)})" for path in paths)
    return f"({action} {filters})" if filters else ""
