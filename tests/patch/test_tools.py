"""The model's editing tools, and the command."""

import json
import subprocess

import pytest

from opensrcer.patch.tools import editing_tools
from opensrcer.tool import ToolError
from tests.support import OPENSRCER, clean_env, write

DIFF = "--- a/m.py\n+++ b/m.py\n@@ -1 +1 @@\n-x = 1\n+x = 2\n"


def call(tree, name, **arguments):
    return next(tool for tool in editing_tools(tree.repo) if tool.name == name)(arguments).text


def test_the_schemas_are_small(tree):
    tools = editing_tools(tree({}).repo)
    offered = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in tools]
    assert len(json.dumps(offered)) < 1200
    assert {tool.effect for tool in tools} == {"write"}


def test_apply_patch_names_its_rung(tree):
    assert call(tree({"m.py": "x=1\n"}), "apply_patch", diff=DIFF) == "Applied (rung: whitespace): m.py"


def test_apply_patch_forgives_the_count_of_a_new_file_as_a_call_arrives_whole(tree):
    tree = tree({})
    call(tree, "apply_patch", diff="--- /dev/null\n+++ b/m.py\n@@ -0,0 +1,3 @@\n+x = 1\n+y = 2")
    assert tree["m.py"] == "x = 1\ny = 2\n"


def test_write_file_creates_and_keeps_line_ends_bom_and_mode(tree):
    tree = tree({"m.py": "\ufeffx = 1\r\n"})
    (tree.folder / "m.py").chmod(0o755)
    call(tree, "write_file", path="m.py", content="x = 2\ny = 3\n")
    assert tree.state()["m.py"] == ("\ufeffx = 2\r\ny = 3\r\n".encode(), 0o100755)
    assert "syntax error (line 1" in call(tree, "write_file", path="d/bad.py", content="def (")
    assert tree["d/bad.py"] == "def ("


@pytest.mark.parametrize(
    ("arguments", "result"),
    [
        ({"old": "b = 1", "new": "b = 2\n    c = 3"}, "if a:\r\n    b = 2\r\n    c = 3\r\nd = 1\ne = 0"),
        ({"old": "1", "new": "5", "replace_all": True}, "if a:\r\n    b = 5\r\nd = 5\ne = 0"),
        ({"old": "d = 1\n", "new": ""}, "if a:\r\n    b = 1\r\ne = 0"),
        ({"old": "if a:\n  b=1\n", "new": "if a:\n  b = 2\n"}, "if a:\r\n    b = 2\r\nd = 1\ne = 0"),
    ],
)
def test_edit_file_changes_only_what_it_names(tree, arguments, result):
    tree = tree({"m.py": "if a:\r\n    b = 1\r\nd = 1\ne = 0"})
    call(tree, "edit_file", path="m.py", **arguments)
    assert tree["m.py"] == result


@pytest.mark.parametrize(
    ("name", "arguments", "cause"),
    [
        ("edit_file", {"path": "m.py", "old": "= 1", "new": "= 2"}, "more than once"),
        ("edit_file", {"path": "m.py", "old": "x = 7", "new": "x = 2"}, "1\tx = 1"),
        ("edit_file", {"path": "m.py", "old": "x = 1", "new": "x = ("}, "syntax error"),
        ("edit_file", {"path": "m.py", "old": "", "new": "x"}, "must be text of the file"),
        ("edit_file", {"path": "no.py", "old": "x", "new": "y"}, "write_file"),
        ("edit_file", {"path": ".env", "old": "KEY", "new": "y"}, "off limits"),
        ("apply_patch", {"diff": DIFF.replace("m.py", ".env")}, "off limits"),
        ("apply_patch", {"diff": "diff --git a/.env b/x\ncopy from .env\ncopy to x\n"}, "off limits"),
        ("write_file", {"path": "../out", "content": ""}, "outside"),
        ("write_file", {"path": ".git/config", "content": ""}, ".git"),
        ("write_file", {"path": ".", "content": ""}, "Could not write"),
        ("write_file", {"path": "old.txt", "content": "caf\ufffd\n"}, "not UTF-8"),
        ("write_file", {"path": "new.txt", "content": "\ud83d"}, "half of a character"),
    ],
)
def test_the_tools_refuse(tree, name, arguments, cause):
    tree = tree({"m.py": "x = 1\ny = 1\n", "old.txt": b"caf\xe9\n"})
    write(tree.folder, {".env": "KEY=canary\n"})
    before = tree.state()
    with pytest.raises(ToolError) as refused:
        call(tree, name, **arguments)
    assert cause in str(refused.value)
    assert "canary" not in str(refused.value)
    assert tree.state() == before


def test_the_command_edits_any_folder_and_says_why_not(tmp_path):
    folder = tmp_path / "plain"
    write(folder, {"m.py": "x = 1\n", "../change.diff": DIFF})

    def run(*args):
        options = {"cwd": folder, "env": clean_env(tmp_path / "home"), "capture_output": True, "text": True}
        return subprocess.run([OPENSRCER, "apply", *args], input=DIFF, **options)

    assert json.loads(run("../change.diff", "--json").stdout) == {"rung": "strict", "files": ["m.py"]}
    again, missing = run("-"), run("none.diff")
    assert (again.returncode, missing.returncode) == (1, 2)
    assert "already applied" in again.stderr
    assert "none.diff" in missing.stderr
    assert (folder / "m.py").read_text() == "x = 2\n"
