"""Each rung, and where each must refuse."""

import pytest

from tests.support import git, write

CODE = """\
def total(items):
    result = 0
    for item in items:
        result += item.price

    return result


def count(items):
    result = 0
    for item in items:
        result += 1

    return result
"""


def hunk(body, header="@@", path="m.py"):
    return f"--- a/{path}\n+++ b/{path}\n{header}\n{body}"


FIXED = CODE.replace("        result += 1\n", "        if item:\n            result += 1\n")
SLOPPY = {
    "dedented": " for item in items:\n-    result += 1\n+    if item:\n+        result += 1\n",
    "two spaces": "   for item in items:\n-    result += 1\n+    if item:\n+      result += 1\n",
    "tabs": " \tfor item in items:\n-\t\tresult += 1\n+\t\tif item:\n+\t\t\tresult += 1\n",
    "spacing": "-        result+=1  \n+        if item:\n+            result += 1\n",
    "blank lost": "-        result += 1\n+        if item:\n+            result += 1\n     return result\n",
    "blank invented": "     for item in items:\n \n-        result += 1\n+        if item:\n+            result += 1\n",
}


@pytest.mark.parametrize("case", SLOPPY)
def test_whitespace_is_ignored_and_new_lines_are_indented_as_the_file_is(tree, case):
    tree = tree({"m.py": CODE})
    assert tree.apply(hunk(SLOPPY[case])).rung == "whitespace"
    assert tree["m.py"] == FIXED


def test_spaces_become_the_file_s_tabs(tree):
    tree = tree({"m.py": CODE.replace("    ", "\t")})
    tree.apply(hunk(SLOPPY["two spaces"]))
    assert tree["m.py"] == FIXED.replace("    ", "\t")


def test_context_that_lost_its_tag_does_not_shift_added_lines(tree):
    tree = tree({"m.py": CODE})
    tree.apply(hunk("        result += 1\n+        print(item)\n\n    return result\n"))
    assert tree["m.py"] == CODE.replace("+= 1\n", "+= 1\n        print(item)\n")


def test_indentation_that_follows_no_rule_is_refused(tree):
    diff = hunk(" for item in items:\n+print(item)\n result += 1\n")
    assert "indentation" in tree({"m.py": CODE}).refusal(diff)


TWICE = "     result = 0\n+    items = list(items)\n     for item in items:\n"


@pytest.mark.parametrize("header", ["@@", "@@ -9,2 +9,3 @@", "@@ -10,1 +10,1 @@", "@@ -2,2 +2,3 @@ def count(items):"])
def test_equal_places_are_never_guessed_between(tree, header):
    assert "ambiguous, as it fits at lines 2, 10" in tree({"m.py": CODE}).refusal(hunk(TWICE, header))


@pytest.mark.parametrize("header", ["@@ -10,2 +10,3 @@", "@@ def count(items):", "@@ -5,2 +5,3 @@ def count("])
def test_a_sound_header_tells_equal_places_apart(tree, header):
    tree = tree({"m.py": CODE})
    assert tree.apply(hunk(TWICE, header)).rung == "strict"
    assert tree["m.py"].split("\n")[10] == "    items = list(items)"


def test_line_numbers_decide_nothing_when_another_hunk_is_miscounted(tree):
    diff = hunk("-def total(items):\n+def cost(items):\n", "@@ -1,5 +1,9 @@") + f"@@ -10,2 +10,3 @@\n{TWICE}"
    assert "ambiguous" in tree({"m.py": CODE}).refusal(diff)


def test_drifted_context_is_placed_by_content(tree):
    tree = tree({"m.py": CODE})
    diff = hunk(' def count(items):\n     """Invented."""\n     result = 0\n+    seen = 0\n     for item in items:\n')
    assert tree.apply(diff + "         result += 1\n").rung == "content"
    assert tree["m.py"].split("\n")[10] == "    seen = 0"


@pytest.mark.parametrize(
    "body",
    [
        "     invented()\n-        result += 1\n+        result += 2\n     invented()\n",
        "     invented()\n-    result = 0\n+    result = 1\n     for item in items:\n",
        "     invented()\n     result = 0\n+    seen = 0\n     for item in items:\n",
        " def count(items):\n+    check(items)\n     for item in items:\n",
        "     for item in items:\n-        result += item.cost\n+        result += 2\n",
    ],
    ids=["no context fits", "two places fit", "two gaps fit", "neighbours are apart", "invented removal"],
)
def test_content_refuses_what_is_not_certain(tree, body):
    assert "Hunk 1 of m.py" in tree({"m.py": CODE}).refusal(hunk(body))


def test_a_refusal_shows_the_nearest_real_lines(tree):
    refusal = tree({"m.py": CODE}).refusal(hunk("-        result += item.prize\n+        result += 2\n"))
    assert "no line `result += item.prize`" in refusal
    assert "4\t        result += item.price" in refusal


@pytest.mark.parametrize("body", [SLOPPY["spacing"].replace("= 1\n", "= 2\n"), " def count(items):\n+    pass\n"])
def test_a_diff_is_not_applied_twice(tree, body):
    tree = tree({"m.py": CODE})
    tree.apply(hunk(body))
    assert "already applied" in tree.refusal(hunk(body))


LIST = "".join(f"item {number}\n" for number in range(12))
MOVED_ON = LIST.replace("item 3\n", "three\n").replace("item 7\n", "seven\n")


def test_three_way_merges_with_what_has_changed_since(tree):
    tree = tree({"f.txt": LIST})
    diff = tree.diff_of({"f.txt": LIST.replace("item 5", "five")})
    for sent, rung in ((diff, "three-way"), (diff.replace(b" item 4", b" item  4 "), "three-way+whitespace")):
        write(tree.folder, {"f.txt": MOVED_ON})
        assert tree.apply(sent).rung == rung
        assert tree["f.txt"] == MOVED_ON.replace("item 5", "five")
    assert git(tree.folder, "diff", "--cached") == ""


def test_a_conflict_leaves_no_markers(tree):
    tree = tree({"f.txt": LIST})
    diff = tree.diff_of({"f.txt": LIST.replace("item 3", "drei")})
    write(tree.folder, {"f.txt": MOVED_ON})
    assert "no line `item 3`" in tree.refusal(diff)


def test_three_way_fetches_what_a_shallow_clone_lacks(tree, tmp_path):
    source = tree({"f.txt": LIST})
    diff = source.diff_of({"f.txt": LIST.replace("item 5", "five")})
    write(source.folder, {"f.txt": MOVED_ON})
    git(source.folder, "commit", "-qam", "Move on")
    git(tmp_path, "clone", "-q", "--depth=1", source.folder.as_uri(), "shallow")
    source.repo.tree = tmp_path / "shallow"
    applied = source.apply(diff, fetch=lambda _: git(tmp_path / "shallow", "fetch", "-q", "--unshallow"))
    assert applied.rung == "three-way"


@pytest.mark.parametrize(
    ("path", "old", "new"),
    [
        ("m.py", "x = 1", "  x = 2"),
        ("m.py", "x = 1", "print 'x'"),
        ("m.js", "f(1);", "f(1;"),
        ("m.rs", "fn f() {}", "fn f() {"),
        ("m.go", "package m", "package m\n+func {"),
        ("m.json", "[1]", "[1,]"),
        ("m.toml", "a = 1", "a = "),
    ],
)
def test_a_new_syntax_error_is_refused(tree, path, old, new):
    assert "syntax error" in tree({path: old + "\n"}).refusal(hunk(f"-{old}\n+{new}\n", path=path))


def test_where_macros_confuse_the_parser_only_brackets_count(tree):
    tree = tree({"m.cpp": "TEST(a) { CHECK_AS(f(), int&); }\n"})
    added = " TEST(a) { CHECK_AS(f(), int&); }\n+TEST(b) { CHECK_AS(g(), int&); "
    assert "syntax error" in tree.refusal(hunk(added + "\n", path="m.cpp"))
    assert tree.apply(hunk(added + "}\n", path="m.cpp")).files == ["m.cpp"]


def test_a_caller_that_compiles_may_let_a_syntax_error_in(tree):
    assert tree({"m.py": "x = 1\n"}).apply(hunk("-x = 1\n+x = (\n"), syntax=False).files == ["m.py"]


def test_an_old_syntax_error_and_newer_python_are_no_obstacle(tree):
    tree = tree({"m.py": "x = 1\ndef (\n", "n.py": "x = 1\n"})
    tree.apply(hunk("-x = 1\n+x = 2\n") + hunk("-x = 1\n+def f[T](x: T): ...\n", path="n.py"))
    assert (tree["m.py"], tree["n.py"]) == ("x = 2\ndef (\n", "def f[T](x: T): ...\n")
