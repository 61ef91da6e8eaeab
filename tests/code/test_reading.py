import json
import os

import pytest

from opensrcer.code import grep
from opensrcer.tool import Span, ToolError
from tests.code.tooling import Tools
from tests.support import write


def test_a_long_file_is_read_in_pages(tools_for):
    tools = tools_for({"a.txt": "".join(f"line {number}\n" for number in range(1, 451))})
    first = tools.output("read_file", path="a.txt")
    assert first.shown == [Span("a.txt", 1, 400)]
    assert first.text.endswith("400\tline 400\n[Cut at line 400 of 450. For the rest, call read_file with start=401.]")
    assert tools("read_file", path="a.txt", start=449, end=999) == "449\tline 449\n450\tline 450"


def test_one_call_gives_at_most_100_kb_and_cuts_between_characters(tools_for):
    tools = tools_for({"wide.txt": ("é" * 900 + "\n") * 100, "min.js": "x" + "🙂" * 90_000 + "\nend\n"})
    wide = tools.output("read_file", path="wide.txt")
    assert wide.shown == [Span("wide.txt", 1, 55)] and "start=56" in wide.text
    assert "read this line alone]\n2\tend" in tools("read_file", path="min.js")
    alone = tools("read_file", path="min.js", start=1, end=1)
    assert 90_000 < len(alone.encode()) <= 100_000 and "\ufffd" not in alone


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"path": "logo.png"}, "binary"),
        ({"path": "big.log"}, "over 10 MB"),
        ({"path": "src"}, "is a folder"),
        ({"path": "gone.py"}, "No such file"),
        ({"path": "pipe"}, "not a regular file"),
        ({"path": "x" * 5000}, "too long"),
        ({"path": "src/a.py", "start": 2}, "lines 1 to 1"),
        ({"path": "src/a.py", "start": -1}, "don't fit"),
    ],
)
def test_read_file_names_the_cause(tools_for, arguments, cause):
    tools = tools_for({"logo.png": b"\x89PNG\0", "src/a.py": "a\n"})
    write(tools.tree, {"big.log": b"x" * 10_000_001})
    os.mkfifo(tools.tree / "pipe")
    with pytest.raises(ToolError, match=cause):
        tools("read_file", **arguments)


@pytest.mark.parametrize("saved", [b"%s\n%s\n", b"%s\r\n%s\r\n", b"\xef\xbb\xbf%s\r\n%s", b"%s\n%s"])
def test_line_ends_and_a_byte_order_mark_change_nothing(tools_for, saved):
    tools = tools_for({"a.py": saved % (b"size = 1", b"print(size)")})
    assert tools("read_file", path="a.py") == "1\tsize = 1\n2\tprint(size)"
    assert tools("search", pattern="^size = 1$") == tools("find_definition", name="size") == "a.py\n  1: size = 1"
    assert tools("find_references", name="size") == "a.py\n  2: print(size)"


def test_odd_names_and_encodings_give_text_that_can_be_sent(tools_for):
    names = ["naïve [1].py", "-n", ":colon", "new\nline", os.fsdecode(b"caf\xe9")]
    tools = tools_for(dict.fromkeys(names, b"caf\xe9\x0c needle\n") | {"u.txt": "ÉTÉ\n"})
    assert len(tools.output("search", pattern="needle").shown) == len(names)
    assert tools("read_file", path=names[0]) == "1\tcaf\ufffd\x0c needle"
    assert tools("search", pattern="(?i)^été") == "u.txt\n  1: ÉTÉ"
    assert "caf?" in tools("file_tree") and "caf?" in tools("search", pattern="needle")


def test_search_pages_through_every_match_once(tools_for):
    tools = tools_for({f"{number:02}.txt": "needle\n" for number in range(70)})
    first, second = (tools.output("search", pattern="needle", offset=offset) for offset in (0, 50))
    assert first.text.endswith("pass offset=50.]") and "Cut" not in second.text
    assert [span.path for span in first.shown + second.shown] == [f"{number:02}.txt" for number in range(70)]


@pytest.mark.parametrize("path", ["src", "src/", "src/pa", "*.py", "src/**/*.py", "**/parse.py", "src/parse.py"])
def test_search_narrows_by_prefix_or_glob(tools_for, path):
    tools = tools_for({"src/parse.py": "needle\n", "notes.md": "needle\n"})
    assert tools("search", pattern="needle", path=path) == "src/parse.py\n  1: needle"


def test_search_skips_binary_and_huge_files_and_clips_long_lines(tools_for):
    tools = tools_for(
        {"a.bin": b"needle\0", "huge.txt": "needle\n" * 300_000, "min.js": "x" * 9000 + "needle" + "y" * 900}
    )
    found = tools("search", pattern="needle")
    assert found.startswith("min.js\n  1: …xx") and "xneedley" in found and len(found) < 300


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ({"pattern": "f("}, "missing closing parenthesis"),
        ({"pattern": r"(a+)+\d?b"}, "Simplify"),
        ({"pattern": "a\nb"}, "one line"),
        ({"pattern": "a" * 200_000}, "one line"),
        ({"pattern": "a", "path": "nowhere"}, "No file is at or under"),
    ],
)
def test_a_bad_search_is_refused(tools_for, arguments, cause):
    with pytest.raises(ToolError, match=cause):
        tools_for({"a.txt": "a" * 60 + "!b\n"})("search", **arguments)


def test_a_search_that_takes_too_long_is_ended(tools_for, monkeypatch):
    tools = tools_for({"a.txt": ("a" * 20 + "!b\n") * 50_000})
    monkeypatch.setattr(grep, "_TIMEOUT_S", 0.3)
    with pytest.raises(ToolError, match="took more than"):
        tools("search", pattern=r"(a+)+\d?b")


def test_listing(tools_for):
    tools = tools_for({"src/a.ts": "12345", "src/ui/b.tsx": "", "node_modules/x/c.ts": "", "gone.ts": ""})
    write(tools.tree, {"gone.ts": None, "new.py": "1"})
    (tools.tree / "link").symlink_to("src")
    assert tools("list_directory", path="src") == "ui/\tfolder, 1 file\na.ts\tfile, 5 B"
    assert tools("list_directory").endswith("link\tlink\nnew.py\tfile, 1 B")
    assert tools("file_tree") == "src/\n ui/\n  b.tsx\n a.ts\nlink\nnew.py"
    assert tools("glob", pattern="src/**/*.{ts,tsx}") == "src/a.ts\nsrc/ui/b.tsx"
    assert tools("glob", pattern="*.tsx") == "src/ui/b.tsx"
    with pytest.raises(ToolError, match="not a folder"):
        tools("list_directory", path="new.py")
    with pytest.raises(ToolError, match="too many"):
        tools("glob", pattern="{a,b}" * 40)


def test_large_listings_say_how_to_get_the_rest(tools_for):
    tools = tools_for({f"data/{number}": "" for number in range(450)} | {"src/a.py": ""})
    assert tools("file_tree").startswith("data/ (450 files)\nsrc/\n a.py\n[Folders with a count are closed")
    assert "list_directory pages" in tools("file_tree", path="data")
    assert tools("list_directory", path="data").endswith("pass offset=400.]")
    assert len(tools("list_directory", path="data", offset=400).splitlines()) == 50


def test_a_folder_of_a_checkout_is_a_root_of_its_own(tools_for):
    tools = Tools(tools_for({"lib/a.py": "def f(): ...\n", "b.py": "def f(): ...\n"}).tree / "lib")
    assert tools("search", pattern="def") == tools("find_definition", name="f") == "a.py\n  1: def f(): ..."


def test_the_schemas_stay_cheap(tools_for):
    offered = tools_for({}).by_name.values()
    sent = [{"name": tool.name, "description": tool.description, "input_schema": tool.schema} for tool in offered]
    assert len(json.dumps(sent)) < 3300


@pytest.mark.parametrize("pattern", [r"\p{Han}", r"\x{5408}"])
def test_a_pattern_may_name_characters_beyond_ascii_by_escapes(tools_for, pattern):
    assert tools_for({"a.txt": "sum\n合计\n"})("search", pattern=pattern) == "a.txt\n  2: 合计"


def test_brackets_in_a_real_folders_name_are_no_pattern(tools_for):
    tools = tools_for({"app/[id]/page.tsx": "", "app/i/page.tsx": ""})
    assert tools("glob", pattern="app/[id]/*.tsx") == "app/[id]/page.tsx"
    assert tools("glob", pattern="app/[a-z]/*.tsx") == "app/i/page.tsx"
