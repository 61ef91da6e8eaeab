"""The lines of a diff that name a file and say what becomes of it."""

import codecs
import os
import re

from opensrcer.patch.change import LINK, Change, PatchError

_QUOTED = r'"(?:[^"\\]|\\[0-3][0-7]{2}|\\[abfnrtv"\\])*"'
_EXTENDED = re.compile(
    r"(old mode|new mode|new file mode|deleted file mode|(?:rename|copy) (?:from|to)|(?:dis)?similarity index"
    r"|index|\*\*\* Move to:) (.+)"
)


def git_names(line: str) -> Change:
    """From `diff --git a/NAME b/NAME`, where a name may hold spaces."""
    rest = line.removeprefix("diff --git ").strip()
    middle = len(rest) // 2
    if quoted := re.fullmatch(rf"({_QUOTED}) (.+)", rest) or re.fullmatch(rf"(.+) ({_QUOTED})", rest):
        return _named(quoted[1], quoted[2])
    if rest[2:middle] == rest[middle + 3 :]:
        return _named(rest[:middle], rest[middle + 1 :])
    old, _, new = rest.partition(" ")
    return _named(old, new or old)


def unified_names(minus: str, plus: str) -> Change:
    """From the `---` and `+++` lines. `diff -N` gives an absent file the date of the epoch."""
    sides = [line[4:].partition("\t") for line in (minus, plus)]
    old, new = ("/dev/null" if re.match(r"1970-01-01|1969-12-31", date) else name for name, _, date in sides)
    change = _named(sides[0][0], sides[1][0]) if "/dev/null" in (old, new) else _named(old, new)
    return Change(None if old == "/dev/null" else change.old, None if new == "/dev/null" else change.new)


def envelope_names(line: str) -> Change | None:
    """From the `*** Begin Patch` format, which GPT models write unasked."""
    found = re.fullmatch(r"\*\*\* (Update|Add|Delete) File: (.+)", line.strip())
    return found and Change(None if found[1] == "Add" else found[2], None if found[1] == "Delete" else found[2])


def extend(change: Change, line: str) -> bool:
    """Take in a line about modes, moves or ids; False if it is not one."""
    if not (found := _EXTENDED.fullmatch(line.strip())):
        return False
    key, value = found.groups()
    if key in ("new mode", "new file mode"):
        if value not in ("100644", "100664", "100755", "120000"):
            raise PatchError(f"{change.path}: mode {value} is not that of a file or a link. Take it out of the diff.")
        change.mode = int(value, 8)
    if key == "new file mode":
        change.old = None
    elif key == "deleted file mode":
        change.new = None
    elif key.endswith(" from"):
        change.old, change.move = _unquoted(value), key.split()[0]
    elif key.endswith((" to", " to:")):
        change.new, change.move = _unquoted(value), change.move or "rename"
    elif ids := re.match(r"([0-9a-f]{7,64})\.\.([0-9a-f]{7,64})", value):
        change.blobs = (ids[1], ids[2])
        change.mode = LINK if value.endswith(" 120000") else change.mode
    return True


def _named(before: str, after: str) -> Change:
    old, new = (None if name.strip() in ("/dev/null", "a/dev/null") else _unquoted(name) for name in (before, after))
    if old and new:
        (first, _, old_rest), (second, _, new_rest) = old.partition("/"), new.partition("/")
        if first and second and first != second and old_rest and old_rest == new_rest:
            return Change(old_rest, new_rest)  # any two prefixes, as from `diff -r` or mnemonic ones
        if old == new:
            return Change(old, new)
        if (first, second) == ("a", "b") and not old.endswith(".orig"):
            return Change(old_rest, new_rest)
        return Change(new.removeprefix("b/"), new.removeprefix("b/"))  # `diff file.orig file`
    return Change(old and old.removeprefix("a/"), new and new.removeprefix("b/"))


def _unquoted(name: str) -> str:
    name = name.strip()
    if re.fullmatch(_QUOTED, name):
        return os.fsdecode(codecs.decode(os.fsencode(name[1:-1]), "unicode_escape").encode("latin-1"))
    return name
