import html
import re

import pytest

from opensrcer.daemon import diffs, highlight
from opensrcer.daemon.markup import markdown
from opensrcer.events.work import Base, Citation
from tests.support import git, make_repo, write
from tests.web.logs import Live


def text(markup):
    return html.unescape(re.sub("<[^>]+>", "", markup))


@pytest.mark.parametrize(
    "source",
    [
        "<script>alert(1)</script> <img src=x onerror=alert(1)>",
        "![pixel](https://images.example/a.png)",
        "[a](javascript:alert(1)) [b](data:text/html,x) [c](/api/stop) <javascript:alert(1)>",
        '```"><script>\n<script>\n```',
        "```html\n<script>alert(1)</script>\n```",
        "&#xE000;9&#xE001;",
        "| <b> |\n|:-:|\n| \ue0009\ue001 |",
    ],
)
def test_markup_in_outside_text_stays_text(source):
    tags = set(re.findall(r"<(\w+)", markdown(source)))
    assert tags <= {"p", "pre", "code", "span", "table", "thead", "tbody", "tr", "th", "td"}
    assert "style=" not in markdown(source)


def test_only_a_valid_citation_is_a_link():
    citations = [
        Citation("pkg/__init__.py", 1, True, text="pkg/__init__.py:1"),
        Citation("pkg/__init__.py", 12, False, text="pkg/__init__.py:12", why="the file has 3 lines"),
    ]
    page = markdown("pkg/__init__.py:1, [`pkg/__init__.py:12`](https://other.example) and x/pkg/a.py:1", citations)
    assert re.findall(r'<a [^>]*data-line="(\d+)"', page) == ["1"]
    assert "<s>pkg/__init__.py:12</s> <small>the file has 3 lines" in page
    assert page.count("<a") == page.count("</a") == 1 and "<strong" not in page


def test_a_citation_keeps_its_block_coloured_and_never_enters_an_address():
    cited = [Citation("a.py", 1, True, text="a.py:1")]
    page = markdown("```python\n# a.py:1\ndef f(): ...\n```\n[see](https://other.example/?at=a.py:1)", cited)
    assert re.findall('href="([^"]*)"', page) == ["#viewer"] * 2
    assert '<span class="k">def' in page
    assert text(page) == "# a.py:1\ndef f(): ...[see](https://other.example/?at=a.py:1)\n"


def test_no_character_can_reorder_a_line_of_code():
    assert text(highlight.lines("a = '\u202eb\u2066'", highlight.for_path("a.py"))[0]) == "a = '\\u{202e}b\\u{2066}'"


@pytest.mark.parametrize("name", ["a.py", "a.md", "a.sh-session", "a"])
def test_highlighting_keeps_gits_line_numbers(name):
    lines = highlight.lines('\n\nx = """a\r\nb"""\x0c\u2028\r<y>\n\n', highlight.for_path(name))
    assert [text(line) for line in lines] == ["", "", 'x = """a', 'b"""\x0c\u2028␍<y>', ""]


def test_a_diff_keeps_names_numbers_and_lines_that_look_like_headers(tmp_path):
    repo = make_repo(tmp_path, {"a b/é.sql": "one\n-- two\nthree", "old": "same\n" * 9})
    changes = {"a b/é.sql": "one\n++ 2\nthree", "old": None, "new": "same\n" * 9, "z.bin": b"\0", "big": "x\n" * 5000}
    write(repo, changes)
    git(repo, "add", "-A")
    edit, big, renamed, binary = diffs.files(git(repo, "-c", "core.quotePath=false", "diff", "--cached", "--binary"))
    rows = [(line.old, line.new, line.sign + text(line.html)) for line in edit.hunks[0].lines]
    assert (edit.path, rows) == (
        "a b/é.sql",
        [(1, 1, " one"), (2, None, "--- two"), (None, 2, "+++ 2"), (3, 3, " three")],
    )
    assert (big.cut, big.added, big.hunks) == (True, 5000, [])
    assert (renamed.path, renamed.notes, binary.notes) == ("new", ["rename from old"], ["new file", "binary"])


def test_the_viewer_reads_the_named_commit_and_nothing_else(host, api, tmp_path):
    write(tmp_path, {"outside": "canary"})
    repo = tmp_path / "repo"
    write(repo, {"src/é a.py": "\ufeffdef f(): ...\r\n", "long.txt": "x\n" * 9000, "logo.png": b"\0"})
    (repo / "out").symlink_to("../outside")
    (repo / "in.py").symlink_to("src/é a.py")
    commit = git(make_repo(repo, {}), "rev-parse", "HEAD").strip()
    write(repo, {"src/é a.py": "changed", ".env": "canary"})
    git(repo, "commit", "-qam", "Move on")
    id = Live(host, Base(str(repo), "main", commit), kind="ask", repo=str(repo)).end("answered").id

    def view(path, **more):
        return api.get(f"/api/dispatches/{id}/file", params={"path": path, **more})

    assert api.get(f"/api/dispatches/{id}/files").json() == ["in.py", "logo.png", "long.txt", "out", "src/é a.py"]
    for path in ("src/é a.py", "in.py"):
        [line] = view(path).json()["lines"]
        assert text(line) == "def f(): ..." and '<span class="k">def' in line
    part = view("long.txt", around=8999).json()
    assert (part["first"] + len(part["lines"]) - 1, part["total"]) == (9000, 9000)
    refused = {"../outside": 400, str(tmp_path / "outside"): 400, ".git/config": 400, "a\0b": 400, "logo.png": 409}
    for path, status in (refused | dict.fromkeys(["out", ".env", "src", "--help", ""], 404)).items():
        assert view(path).status_code == status, path
