"""What must survive an edit, what a diff may do to files, and where it may not reach."""

import pytest

from tests.support import git

EDIT = "--- a/f.txt\n+++ b/f.txt\n@@ -1,3 +1,4 @@\n one\n-two\n+2\n+2.5\n three\n"


def creation(path):
    return f"--- /dev/null\n+++ {path}\n@@ -0,0 +1 @@\n+x\n"


def link(path, target):
    return (
        f"diff --git a/{path} b/{path}\nnew file mode 120000\n@@ -0,0 +1 @@\n+{target}\n\\ No newline at end of file\n"
    )


@pytest.mark.parametrize("ending", ["\n", "\r\n"])
@pytest.mark.parametrize(
    ("before", "after"),
    [
        (b"one\r\ntwo\r\nthree\r\n", b"one\r\n2\r\n2.5\r\nthree\r\n"),
        (b"one\r\ntwo\nthree\r\n", b"one\r\n2\n2.5\nthree\r\n"),
        (b"one\r\ntwo\r\nthree", b"one\r\n2\r\n2.5\r\nthree"),
        (b"one\ntwo\nthree", b"one\n2\n2.5\nthree"),
        (b"\xef\xbb\xbfone\ntwo\nthree\n", b"\xef\xbb\xbfone\n2\n2.5\nthree\n"),
        (b"one\ntwo\nthree\ncaf\xe9 \x0c\x85\n", b"one\n2\n2.5\nthree\ncaf\xe9 \x0c\x85\n"),
    ],
)
def test_untouched_bytes_and_the_mode_stay(tree, before, after, ending):
    tree = tree({"f.txt": before})
    (tree.folder / "f.txt").chmod(0o750)
    tree.apply(EDIT.replace("\n", ending))
    assert tree.state() == {"f.txt": (after, 0o100750)}


def test_a_legacy_file_takes_context_as_a_model_saw_it_but_no_second_encoding(tree):
    tree = tree({"f.txt": b"caf\xe9\nold\n"})
    assert "not UTF-8" in tree.refusal("--- a/f.txt\n+++ b/f.txt\n@@\n-old\n+né\n")
    tree.apply("--- a/f.txt\n+++ b/f.txt\n@@\n caf\ufffd\n-old\n+new\n")
    assert (tree.folder / "f.txt").read_bytes() == b"caf\xe9\nnew\n"


def test_a_binary_file_is_not_edited_by_lines(tree):
    assert "binary" in tree({"f.txt": b"one\ntwo\nthree\n\0"}).refusal(EDIT)


BASE = {"f.txt": "one\ntwo\nthree\nfour\nfive\n", "d/only.txt": "alone\n", "a/x.txt": "x\n", "b.bin": b"\0\1\2"}
CHANGES = {
    "new, nested and empty": {"p/q/new.txt": "new\n", "empty": ""},
    "deleted with its folder": {"d/only.txt": None},
    "renamed and edited": {"f.txt": None, "g h.txt": BASE["f.txt"] + "six\n"},
    "renamed": {"f.txt": None, "né.txt": BASE["f.txt"]},
    "odd names": {'q"\t.txt': "q\n", "with space.txt": "s\n", "日本語.txt": "j\n"},
    "in a folder named a": {"a/x.txt": "y\n"},
    "file to folder": {"f.txt": None, "f.txt/inner": "inner\n"},
    "binary": {"b.bin": b"\0\3", "c.bin": b"\0" * 99},
    "last newline lost": {"f.txt": BASE["f.txt"][:-1]},
    "emptied": {"f.txt": ""},
    "line ends": {"f.txt": BASE["f.txt"].replace("\n", "\r\n"), "new.bat": "a\r\nb\r\n"},
}


@pytest.mark.parametrize("context", ["-U3", "-U0"])
@pytest.mark.parametrize("case", CHANGES)
def test_git_s_own_diff_gives_git_s_result(tree, case, context):
    tree = tree(BASE)
    tree.apply(tree.diff_of(CHANGES[case], context))
    assert tree.state() == {name: state for name, state in tree.wanted.items() if name != "d" or "del" not in case}


def test_modes_and_links_change_as_git_says(tree):
    tree = tree(BASE)
    (tree.folder / "link").symlink_to("f.txt")
    (tree.folder / "old").symlink_to("f.txt")
    git(tree.folder, "add", "-A")
    git(tree.folder, "commit", "-qm", "Link")
    (tree.folder / "f.txt").chmod(0o755)
    for name, target in (("link", "b.bin"), ("d/new", "../a/x.txt")):
        (tree.folder / name).unlink(missing_ok=True)
        (tree.folder / name).symlink_to(target)
    tree.apply(tree.diff_of({"old": None}))
    assert tree.state() == tree.wanted


def test_the_marker_adds_and_removes_the_last_newline(tree):
    tree = tree({"f.txt": "one"})
    tree.apply("--- a/f.txt\n+++ b/f.txt\n@@\n-one\n\\ No newline at end of file\n+one\n+two\n")
    assert tree["f.txt"] == "one\ntwo\n"
    tree.apply("--- a/f.txt\n+++ b/f.txt\n@@\n-two\n+2\n\\ No newline at end of file\n")
    assert tree["f.txt"] == "one\n2"


def test_a_second_part_for_a_file_builds_on_the_first(tree):
    tree = tree(BASE)
    tree.apply(EDIT + "--- a/f.txt\n+++ b/f.txt\n@@\n 2\n-2.5\n three\n")
    assert tree["f.txt"] == "one\n2\nthree\nfour\nfive\n"


def test_one_bad_file_keeps_all_unchanged(tree):
    assert "a/x.txt" in tree(BASE).refusal(EDIT + "--- a/a/x.txt\n+++ b/a/x.txt\n@@\n-y\n+z\n")


@pytest.mark.parametrize("path", ["b/b.bin/under", "b/a", "b/p/" + "n" * 300])
def test_a_write_that_fails_undoes_the_others(tree, path):
    gone = "--- a/d/only.txt\n+++ /dev/null\n@@\n-alone\n"
    assert "Could not" in tree(BASE).refusal(EDIT + gone + creation("b/p/q/new") + creation(path))


@pytest.mark.parametrize(
    ("diff", "cause"),
    [
        (creation("b/../escaped"), "outside"),
        (creation("OUTSIDE/escaped"), "outside"),
        (creation("b/out/escaped"), "outside"),
        ("--- a/secret\n+++ b/secret\n@@\n-hidden\n+shown\n", "outside"),
        ("diff --git a/f.txt b/../escaped\nrename from f.txt\nrename to ../escaped\n", "outside"),
        (link("new", "../outside"), "outside"),
        (link("new", "d") + creation("b/new/file"), "under a file or link"),
        (creation("b/.git/hooks/pre-commit"), ".git"),
        (creation("b/d/.GIT/config"), ".git"),
        (link("new", ".git/config"), ".git"),
        (link("d/.git", "../a"), ".git"),
        (creation("b/nul\0name"), "nul"),
    ],
)
def test_a_diff_stays_in_the_tree_and_out_of_git(tree, tmp_path, diff, cause):
    tree = tree(BASE)
    outside = tmp_path / "outside"
    outside.mkdir()
    (outside / "secret").write_text("hidden\n")
    (tree.folder / "out").symlink_to(outside)
    (tree.folder / "secret").symlink_to(outside / "secret")
    assert cause in tree.refusal(EDIT + diff.replace("OUTSIDE", str(outside)))
    assert [(path.name, path.read_text()) for path in outside.iterdir()] == [("secret", "hidden\n")]
    assert not (tmp_path / "escaped").exists()
