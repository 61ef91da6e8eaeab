"""A file as `locate` reads it. Definitions are found by pattern, since parsing every file would be too slow."""

import re
from collections import Counter
from functools import cached_property
from typing import NamedTuple

from opensrcer.code.locate.words import words

_PROGRAMS = frozenset(
    """py pyx js jsx mjs cjs ts tsx mts cts vue svelte rs go java kt kts scala groovy c h cc cpp cxx hh hpp hxx m mm cs
    fs swift rb php ex exs erl hs ml clj lua dart zig nim jl r pl pm sh bash ps1 sql y""".split()  # noqa: SIM905
)
_TEST = re.compile(
    r"/(?:(?:tests|__tests__|testdata|specs?|(?:__)?(?:fixtures|mocks)(?:__)?|e2e|src/test)/|(?<=^/)test(?:ing)?/"
    r"|(?=[^/]*+$)(?:test_|conftest\.py$|.*(?:[._-](?:test|spec)|[a-z]Tests?|\.tests)\.\w+$))"
)
_ASIDE = re.compile(
    r"(^|/)(docs?|examples?|samples?|demos?|galleries|tutorials?|\w*bench(es|marks?)?|vendor(ed)?|third_?party"
    r"|extern(als?)?|node_modules|dist|\.\w+)/|[.-]min\.js$|\.pb\.\w+$|_pb2\.py$|\.d\.ts$"
)
_COMMENT = {
    "hash": re.compile(r'("""(?s:.*?)"""|\'\'\'(?s:.*?)\'\'\'|# .*)'),
    "slash": re.compile(r"(/\*[*\s!](?s:.*?)(?:\*/|\Z)|//[/!]?[ \t].*)"),
}
_MODIFIERS = (
    r"(?:(?:pub(?:\(\w+\))?|export|default|public|private|protected|internal|static|final|abstract|async|unsafe) +)*"
)
_DECLARED = (
    r"(?P<type>class|struct|enum|trait|interface|type|module|object|impl(?:<.{0,99}?>)?(?: .{0,99}? for)?) +"
    r"|(?:c?p?def|(?:const )?fn|fun|function\*?|sub|# ?define) +(?:self\.)?"
    r"|func +(?:\(\w* ?\*?(?P<owner>\w++).{0,99}?\) *)?"
)
_ASSIGNED = r"(?:(?:const|let|var) +|(?:\w+\.)+)(?=\w+ *(?::.{1,80}?)?= *(?:async +)?(?:function|\(.{0,200}=>|\w+ *=>))"
_SIGNED = (
    r"(?!(?:if|else|for|while|switch|return|catch|do|new|case|try|match|throw|await|go|defer)\b)"
    r"(?:[\w:<>\[\],.*&]+ +){0,5}"
    r"[*&]*(?:(?P<scope>\w+)::)?(?=\w+ ?\([^;(){}]{0,400}\)[^;(){}=]{0,120}\{)"
)
_DEFINITION = {
    "hash": re.compile(
        r"\n(?P<margin>[ \t]*+)(?:(?:async )?(?:(?P<type>class|module)|c?p?def) +(?:self\.)?|(?<=\n)(?=[A-Z_]{4,} =))"
        r"(?P<name>\w+)"
    ),
    "slash": re.compile(rf"\n(?P<margin>[ \t]*+){_MODIFIERS}(?:{_DECLARED}|{_ASSIGNED}|{_SIGNED})(?P<name>\w+)"),
}
_IMPORT = re.compile(r"\n[ \t]*+(?:from|import|(?:pub )?use|#include|\} from).*")


class Definition(NamedTuple):
    name: str
    owner: str
    """The type that it belongs to, if any."""
    is_type: bool
    offset: int


class Part(NamedTuple):
    """The lines from one definition up to the next."""

    definition: Definition
    line: int
    text: str
    words: list[str]


def kind(path: str) -> str:
    """`program`, `test`, `aside` (examples, vendored and built code) or `other` (docs, settings, data)."""
    if _TEST.search("/" + path):
        return "test"
    if path.rpartition(".")[2].lower() not in _PROGRAMS:
        return "other"
    return "aside" if _ASIDE.search(path) else "program"


class Source:
    def __init__(self, path: str, text: str) -> None:
        self.path = path
        self.text = text
        self.kind = kind(path)
        self._family = "hash" if path.endswith((".py", ".pyx", ".pyi", ".rb", ".ex", ".exs")) else "slash"
        pieces = _COMMENT[self._family].split(text)
        self.words = Counter(words(" ".join(pieces[::2])))
        """Those outside comments."""
        self.comment_words = Counter(words(" ".join(pieces[1::2])))
        self.definitions = self._definitions() if self.kind != "other" else []
        self.defined = Counter(definition.name for definition in self.definitions)
        self.module = _module(path)

    def _definitions(self) -> list[Definition]:
        found = []
        around: list[tuple[int, str]] = []
        for match in _DEFINITION[self._family].finditer("\n" + self.text):
            group = match.groupdict()
            depth = len(group["margin"])
            while around and around[-1][0] >= depth:
                around.pop()
            owner = group.get("owner") or group.get("scope") or (around[-1][1] if around else "")
            found.append(Definition(group["name"], owner, bool(group["type"]), match.start()))
            if group["type"]:
                around.append((depth, group["name"]))
        return found

    @cached_property
    def parts(self) -> list[Part]:
        result = []
        line = 1
        starts = [Definition("", "", False, 0), *self.definitions]
        for definition, end in zip(starts, [*(start.offset for start in starts[1:]), None], strict=True):
            if text := self.text[definition.offset : end]:
                result.append(Part(definition, line, text, words(text)))
                line += text.count("\n")
        return result

    @cached_property
    def all_words(self) -> list[str]:
        return [word for part in self.parts for word in part.words]

    @cached_property
    def imported(self) -> set[str]:
        """The words of its import lines."""
        lines = _IMPORT.findall("\n" + self.text) + re.findall(r"require\b[ (].*", self.text)
        return set(words(" ".join(lines)))


def _module(path: str) -> list[str]:
    """The path as an import spells it."""
    parts = path.split("/")
    parts[-1] = parts[-1].lstrip(".").partition(".")[0]
    return parts[:-1] if parts[-1] in ("__init__", "index", "mod", "lib") and len(parts) > 1 else parts
