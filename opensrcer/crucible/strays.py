"""New files that nobody meant to commit: build output, leftovers and scratch scripts."""

import posixpath
import re

from opensrcer.crucible.change import SAMPLES, Patch
from opensrcer.crucible.detect import ecosystems
from opensrcer.crucible.files import matches

_LEFTOVERS = "*.orig *.rej *.bak *.backup *.sw[op] *~ nohup.out .DS_Store .env"
_OUTPUT = (
    "*.log *.tmp *.out *.o *.so *.dylib *.prof *.patch *.diff core core.[0-9]* coverage.xml junit*.xml"
    " *.pid *.db *.sqlite *.sqlite3"
)
_SCRATCH = re.compile(
    r"(test_)?(repro(duce|duction)?|debug|scratch|tmp|temp|out(put)?)([_-]\w+|\d*)\.\w+"
    r"|(verify|validate|check|demo|try|apply)[_-](fix|bug|issue)([_-]\w+|\d*)\.\w+"
    r"|(?i:(fix|bugfix|changes|solution|implementation|pr)[_-](summary|description|notes))\.(md|txt)"
)


def strays(patch: Patch) -> list[str]:
    new = (path for path in patch.paths if path not in patch.old)
    return [path for path in new if _is_litter(patch, path) or _is_scratch(patch, path)]


def _is_litter(patch: Patch, path: str) -> bool:
    """What the base itself keeps in the same place is not litter, and a test's data may have any name."""
    in_tests = any(ecosystem.is_test(path) for ecosystem in ecosystems())
    if in_tests and matches(path, SAMPLES) and not matches(path, "*.pyc"):
        return False
    built = " ".join(ecosystem.litter for ecosystem in ecosystems())
    globs = f"{_LEFTOVERS} {built} {'' if in_tests else _OUTPUT}".split()
    return any(matches(path, glob) and not _belongs(patch, path, glob) for glob in globs)


def _belongs(patch: Patch, path: str, glob: str) -> bool:
    if not glob.endswith("/"):
        return posixpath.dirname(path) in map(posixpath.dirname, patch.old.find(glob))
    folder = next(path[: slash.end()] for slash in re.finditer("/", path) if matches(path[: slash.end()], glob))
    if any(old.startswith(folder) for old in patch.old.entries):
        return True
    # A folder named `build` or `target` is output beside a manifest, and may well be source anywhere else.
    parent = posixpath.dirname(folder[:-1])
    manifests = patch.old.find(" ".join(ecosystem.config for ecosystem in ecosystems()))
    return glob[:-1].isalpha() and bool(parent) and parent not in map(posixpath.dirname, manifests)


def _is_scratch(patch: Patch, path: str) -> bool:
    if not _SCRATCH.fullmatch(path):
        return False
    if path.startswith("test_") and any(old.startswith("test") and "/" not in old for old in patch.old.entries):
        return False
    use = re.compile(rf"\b(import|from|require|include|mod)\b.*\b{re.escape(path.split('.')[0])}\b|{re.escape(path)}")
    return not any(use.search(patch.new.text(other)) for other in patch.paths if other != path)
