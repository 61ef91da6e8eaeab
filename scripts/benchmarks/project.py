"""The repository that is worked on: ten modules of 160 lines, each with a test file and one bug."""

import difflib
from typing import NamedTuple

TEST_COMMAND = "python3 -m unittest"


class Edit(NamedTuple):
    path: str
    old: str
    new: str

    @property
    def diff(self) -> str:
        before, after = FILES[self.path], FILES[self.path].replace(self.old, self.new)
        names = f"a/{self.path}", f"b/{self.path}"
        return "".join(difflib.unified_diff(before.splitlines(True), after.splitlines(True), *names))


class Bug(NamedTuple):
    name: str
    wrong: str
    right: str
    argument: str
    expected: str

    @property
    def issue(self) -> str:
        return f"{self.name}() gives a wrong result\n\n`{self.name}({self.argument})` should give {self.expected}."

    @property
    def fix(self) -> Edit:
        return Edit(f"{self.name}s.py", f"return {self.wrong}", f"return {self.right}")

    @property
    def test(self) -> Edit:
        check = f"self.assertEqual({self.name}s.{self.name}({self.argument}), {self.expected})"
        old = "    def test_scale(self):"
        return Edit(f"test_{self.name}s.py", old, f"    def test_{self.name}(self):\n        {check}\n\n{old}")

    def files(self) -> dict[str, str]:
        module = f"{self.name}s"
        parts = [f"def scale_{n}(value):\n    return value * {n}\n" for n in range(40)]
        parts.insert(20, f"def {self.name}(x):\n    return {self.wrong}\n")
        test = f"import unittest\n\nimport {module}\n\n\nclass Test(unittest.TestCase):\n    def test_scale(self):\n"
        test += f"        self.assertEqual({module}.scale_2(3), 6)\n"
        return {self.fix.path: "\n\n".join(parts), self.test.path: test}


BUGS = [
    Bug("average", "sum(x) / len(x)", "sum(x) / len(x) if x else 0", "[]", "0"),
    Bug("median", "x[len(x) // 2]", "sorted(x)[len(x) // 2]", "[3, 1, 2]", "2"),
    Bug("slug", "x.replace(' ', '-')", "'-'.join(x.split())", "'a  b'", "'a-b'"),
    Bug("extension", "x.split('.')[1]", "x.split('.')[-1]", "'a.tar.gz'", "'gz'"),
    Bug("leap_year", "x % 4 == 0", "x % 4 == 0 and (x % 100 != 0 or x % 400 == 0)", "1900", "False"),
    Bug("page_count", "x // 10", "(x + 9) // 10", "11", "2"),
    Bug("hostname", "x.lstrip('www.')", "x.removeprefix('www.')", "'www.web.test'", "'web.test'"),
    Bug("cent", "int(x * 100)", "round(x * 100)", "0.29", "29"),
    Bug("version", "x.split('.')", "[int(part) for part in x.split('.')]", "'1.10'", "[1, 10]"),
    Bug("unique", "sorted(set(x))", "list(dict.fromkeys(x))", "[2, 1, 2]", "[2, 1]"),
]
SOURCES = {path: text for bug in BUGS for path, text in bug.files().items()}
FILES = SOURCES | {".opensrcer.toml": f'test_command = "{TEST_COMMAND}"\n', ".gitignore": "__pycache__/\n"}
