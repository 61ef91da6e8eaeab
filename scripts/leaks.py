"""Scan the tracked files for secrets, offline. Exit 1 if there is one."""

import sys
from pathlib import Path

from kingfisher_sdk import Rules, Scanner

from opensrcer import git

if __name__ == "__main__":
    scanner = Scanner(Rules(cache_dir=Path("build/secret-rules")))
    found = [
        f"{name}: {finding.to_dict()['rule_id']}"
        for name in git.names(git.run("ls-files", "-z"))
        for finding in scanner.scan(Path(name).read_bytes())
        # Tests hold made-up passwords, which fit only the loose rules.
        if finding.visible and (finding.to_dict()["confidence"] == "high" or not name.startswith("tests/"))
    ]
    sys.exit("\n".join(found) or None)
