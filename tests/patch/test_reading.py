"""The forms in which a diff may arrive, and those that are refused."""

import textwrap

import pytest

OLD = "".join(f"line {number}\n" for number in range(1, 21))
NEW = OLD.replace("line 9\n", "nine\nand a half\n")
HEAD = "--- a/f.txt\n+++ b/f.txt\n"
BODY = " line 6\n line 7\n line 8\n-line 9\n+nine\n+and a half\n line 10\n line 11\n line 12\n"
DIFF = f"{HEAD}@@ -6,7 +6,8 @@\n{BODY}"

FORMS = {
    "clean": DIFF,
    "fenced": f"Here is the fix:\n\n```diff\n{DIFF}```\n\n- It is short\n+ and sweet\n",
    "among prose": f"I changed it.\n\n{DIFF}\nThat should do:\n- one line went\n- two came\n",
    "prose at once": f"{DIFF}Hope that helps.\n",
    "bullets at once": f"{DIFF}\n- One line went.\n- Two came.\n",
    "in a list": "1. Apply:\n\n" + textwrap.indent(f"```\n{DIFF}```\n", "   "),
    "quoted": textwrap.indent(DIFF, "> "),
    "crlf": DIFF.replace("\n", "\r\n"),
    "crlf, no last newline": DIFF.replace("\n", "\r\n")[:-2],
    "bom": b"\xef\xbb\xbf" + DIFF.encode(),
    "no last newline": DIFF[:-1],
    "blank lines after": DIFF + "\n\n\n",
    "mail": f"Subject: [PATCH] Nine\n\n---\n f.txt | 3 ++-\n\ndiff --git a/f.txt b/f.txt\n{DIFF}-- \n2.39.5\n\n",
    "low counts": f"{HEAD}@@ -6,2 +6,2 @@\n{BODY}",
    "high counts": f"{HEAD}@@ -6,12 +6,19 @@\n{BODY}",
    "wrong place": f"{HEAD}@@ -600,7 +1,8 @@\n{BODY}",
    "no numbers": f"{HEAD}@@ ... @@\n{BODY}",
    "no hunk header": HEAD + BODY,
    "untagged context": DIFF.replace("\n line", "\nline"),
    "no prefixes": DIFF.replace(" a/", " ").replace(" b/", " "),
    "other prefixes": DIFF.replace(" a/", " old/").replace(" b/", " new/"),
    "one prefix twice": DIFF.replace(" b/", " a/"),
    "dates": DIFF.replace("a/f.txt", "f.txt.orig\t2026-01-02 03:04:05").replace("b/f.txt", "f.txt\t2026-01-03"),
    "git header only": f"diff --git a/f.txt b/f.txt\n@@ -6,7 +6,8 @@\n{BODY}",
    "envelope": f"*** Begin Patch\n*** Update File: f.txt\n@@\n{BODY}*** End Patch\n",
}


@pytest.mark.parametrize("form", FORMS)
def test_every_form_applies_like_a_clean_diff(tree, form):
    tree = tree({"f.txt": OLD})
    assert tree.apply(FORMS[form]).files == ["f.txt"]
    assert tree["f.txt"] == NEW


REFUSED = {
    "empty": ("", "empty"),
    "cr": (DIFF.replace("\n", "\r"), "CR alone"),
    "prose": ("Change line 9 to nine.", "No file header"),
    "no file": (f"@@ -6,7 +6,8 @@\n{BODY}", "No file header"),
    "utf-16": (DIFF.encode("utf-16"), "UTF-16"),
    "header alone": (HEAD, "cut"),
    "context alone": (DIFF[: DIFF.index("-line 9")], "cut"),
    "cut after a removal": (DIFF[: DIFF.index("+nine")], "cut"),
    "cut among additions": (DIFF[: DIFF.index("+and")], "cut"),
    "cut within a line": (DIFF[: DIFF.index(" a half")], "cut"),
    "cut in a second hunk": (DIFF + "@@ -15,4 +16,5 @@\n line 15\n", "cut"),
    "cut in a hunk header": (DIFF + "@@ -15,", "cut"),
    "cut in a file header": (DIFF + "\n--- a/g.txt\n", "cut"),
    "cut after git's header": (DIFF + "diff --git a/g.txt b/g.txt\n", "cut"),
    "cut new file": ("--- /dev/null\n+++ b/g.txt\n@@ -0,0 +1,3 @@\n+one\n+two\n", "cut"),
    "cut before a new file": ("diff --git a/g b/g\nnew file mode 100644\n--- /dev/null\n+++ b/g\n", "cut"),
    "cut before a deletion": ("--- a/f.txt\n+++ /dev/null\n", "cut"),
    "cut envelope": (FORMS["envelope"].removesuffix("*** End Patch\n"), "cut"),
    "binary without content": (DIFF + "Binary files a/x.png and b/x.png differ\n", "--binary"),
    "submodule": ("diff --git a/sub b/sub\nnew file mode 160000\n", "mode 160000"),
    "missing file": (DIFF.replace("f.txt", "g.txt"), "no file g.txt"),
    "existing file": ("--- /dev/null\n+++ b/f.txt\n@@ -0,0 +1 @@\n+x\n", "already exists"),
    "partial deletion": ("--- a/f.txt\n+++ /dev/null\n@@ -1 +0,0 @@\n-line 1\n", "lines that it doesn't show"),
    "no change": (f"{HEAD}@@ -1 +1 @@\n-line 1\n+line 1\n", "changes nothing"),
    "no context": (f"{HEAD}@@ -3,0 +4 @@\n+new\n", "no context"),
    "twice": (f"{DIFF}@@ -6,7 +6,8 @@\n{BODY}", "Two hunks"),
}


@pytest.mark.parametrize("case", REFUSED)
def test_a_refusal_names_its_cause(tree, case):
    diff, cause = REFUSED[case]
    assert cause in tree({"f.txt": OLD}).refusal(diff)


def test_changes_after_counts_that_are_too_low_are_not_dropped(tree):
    tree = tree({"f.txt": "a\nb\n\nc\nd\n"})
    tree.apply(f"{HEAD}@@ -1,2 +1,2 @@\n a\n-b\n+B\n\nc\n-d\n+D\n")
    assert tree["f.txt"] == "a\nB\n\nc\nD\n"


def test_lines_that_look_like_headers_or_fences_are_content(tree):
    tree = tree({"f.txt": "```\n-- old\n--\n```\n"})
    tree.apply(f"{HEAD}@@ -1,4 +1,3 @@\n ```\n--- old\n+++ new\n---\n ```\n")
    assert tree["f.txt"] == "```\n++ new\n```\n"


def test_a_fence_that_lost_its_tag_does_not_end_the_hunk(tree):
    tree = tree({"f.txt": "a\n```\nb\n"})
    tree.apply(f"```diff\n{HEAD}@@\n-a\n+A\n```\n-b\n+B\n```\n")
    assert tree["f.txt"] == "A\n```\nB\n"


def test_an_empty_line_among_added_ones_is_added(tree):
    tree = tree({})
    tree.apply("--- /dev/null\n+++ b/new.py\n@@ -0,0 +1,3 @@\n+import os\n\n+print(os)\n")
    assert tree["new.py"] == "import os\n\nprint(os)\n"


def test_the_envelope_format_adds_moves_and_deletes(tree):
    tree = tree({"f.txt": OLD, "gone.txt": "x\n"})
    tree.apply(
        "*** Begin Patch\n*** Add File: d/new.txt\n+hello\n*** Delete File: gone.txt\n"
        f"*** Update File: f.txt\n*** Move to: g.txt\n@@\n{BODY}*** End Patch"
    )
    assert sorted(tree.state()) == ["d", "d/new.txt", "g.txt"]
    assert (tree["g.txt"], tree["d/new.txt"]) == (NEW, "hello\n")


def test_git_s_own_diff_is_refused_wherever_a_change_is_cut_off(tree):
    tree = tree({"f.txt": OLD})
    diff = tree.diff_of({"f.txt": NEW.replace("line 15", "fifteen").replace("line 20", "twenty")})
    for end in range(diff.rindex(b"twenty") + len("twenty")):
        tree.refusal(diff[:end])
