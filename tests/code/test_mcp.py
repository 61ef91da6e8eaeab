import asyncio

from mcp import Client, StdioServerParameters

from tests.support import OPENSRCER, make_repo, write

READS = {
    "read_file": ({"path": "a.py"}, "2\t    return f"),
    "search": ({"pattern": "ret.rn"}, "2: return f"),
    "glob": ({"pattern": "*.py"}, "a.py"),
    "list_directory": ({}, "a.py\tfile"),
    "file_tree": (None, "a.py"),
    "find_definition": ({"name": "f"}, "1-2: def f():"),
    "find_references": ({"name": "f"}, "2 in f: return f"),
    "outline": ({"path": "a.py"}, "1-2: def f():"),
    "read_symbol": ({"name": "f"}, "1\tdef f():"),
}
FILES = {"a.py": "def f():\n    return f\n", ".gitignore": "local.txt\n"}


def session(user, args, calls):
    """The tools that the official client is offered, and each call's (failed, text)."""

    async def talk():
        server = StdioServerParameters(command=OPENSRCER, args=["mcp", *map(str, args)], env=user.env)
        async with Client(server) as client:
            results = [await client.call_tool(name, arguments) for name, arguments in calls]
            return (await client.list_tools()).tools, [(result.is_error, result.content[0].text) for result in results]

    return asyncio.run(talk())


def test_every_tool_is_listed_and_called_and_none_writes(user, tmp_path):
    project = make_repo(tmp_path / "project", FILES)
    refused = [
        ("write_file", {"path": "b", "content": ""}),
        ("read_file", {"path": "../x"}),
        ("search", {"regex": "a"}),
    ]
    tools, results = session(user, [project], [(name, call) for name, (call, _) in READS.items()] + refused)

    assert {tool.name: tool.annotations.read_only_hint for tool in tools} == dict.fromkeys(READS, True)
    expected = [(False, text) for _, text in READS.values()]
    expected += [(True, "no tool write_file"), (True, "outside the repository"), (True, "takes pattern")]
    for (failed, text), (should_fail, part) in zip(results, expected, strict=True):
        assert failed == should_fail and part in text
    assert not (project / "b").exists()


def test_write_adds_the_editing_tools(user, tmp_path):
    project = make_repo(tmp_path / "project", FILES)
    calls = [
        ("write_file", {"path": "b.py", "content": "x = 1\n"}),
        ("edit_file", {"path": "b.py", "old": "1", "new": "2"}),
        ("apply_patch", {"diff": "--- a/b.py\n+++ b/b.py\n@@ -1 +1 @@\n-x = 2\n+x = 3\n"}),
        ("read_symbol", {"name": "x"}),
    ]
    tools, results = session(user, [project, "--write"], calls)
    assert {tool.name for tool in tools if not tool.annotations.read_only_hint} == {name for name, _ in calls[:3]}
    assert results[-1] == (False, "b.py\n1\tx = 3")


def test_a_refused_edit_shows_no_hidden_file(user, tmp_path):
    project = make_repo(tmp_path / "project", FILES)
    write(project, hidden := dict.fromkeys([".env", "local.txt"], "PASSWORD=hunter2\n"))
    calls = []
    for path in hidden:
        calls.append(("edit_file", {"path": path, "old": "PASSWORD=hunter3", "new": ""}))
        calls.append(("apply_patch", {"diff": f"--- a/{path}\n+++ b/{path}\n@@ -1 +1 @@\n-PASSWORD=hunter3\n+x\n"}))
        calls.append(("apply_patch", {"diff": f"diff --git a/{path} b/c.txt\ncopy from {path}\ncopy to c.txt\n"}))
        calls.append(("read_file", {"path": "c.txt"}))
    _, results = session(user, [project, "--write"], calls)
    assert [text for failed, text in results if not failed or "hunter2" in text] == []
