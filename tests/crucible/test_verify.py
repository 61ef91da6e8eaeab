from pathlib import Path

import pytest

from opensrcer.home import Home
from tests.crucible.projects import CASES, FIX, FIXED, FIXED_AND_BROKEN, UNITTEST, case
from tests.crucible.test_validation import TOKEN
from tests.support import git, make_repo, write


@pytest.fixture(autouse=True)
def _warm_caches(user, _lab):
    user.env["OPENSRCER_HOME"] = str(_lab.home.root)


def diff_of(repo, change):
    write(repo, change)
    git(repo, "add", "-Af")
    diff = git(repo, "diff", "--cached")
    git(repo, "reset", "-q", "--hard")
    return diff


def test_verify_proves_a_patch_and_leaves_the_checkout_alone(user, tmp_path):
    repo = make_repo(tmp_path / "repo", UNITTEST | {".gitignore": "*.dat\n"})
    test = CASES + case("empty", "assert calc.mean([]) == int(open('testdata/0.dat').read())")
    (tmp_path / "fix.diff").write_text(diff_of(repo, {"calc.py": FIXED, "test_calc.py": test, "testdata/0.dat": "0\n"}))
    write(repo, {"calc.py": "unsaved"})
    before = {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    done = user.run("verify", "--repo", repo, tmp_path / "fix.diff", code=0)
    assert done.stdout.startswith("proven: ")
    assert "test_calc.Calc.test_empty" in done.stdout
    assert "uncommitted edits are left out" in done.stderr
    assert before == {path: path.read_bytes() for path in repo.rglob("*") if path.is_file()}
    assert not Home(Path(user.env["OPENSRCER_HOME"])).daemon.exists()


def test_verify_refuses_a_patch_that_breaks_a_test(user, tmp_path):
    repo = make_repo(tmp_path / "repo", UNITTEST)
    found = user.json("verify", "--repo", repo, "-", stdin=diff_of(repo, {"calc.py": FIXED_AND_BROKEN}), code=1)
    assert [found[key] for key in ("verdict", "fixed", "broken", "findings")] == [
        "failed",
        [],
        ["test_calc.Calc.test_double"],
        [],
    ]


def test_verify_refuses_a_proven_patch_with_a_secret(user, tmp_path):
    repo = make_repo(tmp_path / "repo", UNITTEST)
    done = user.run(
        "verify", "--repo", repo, "-", stdin=diff_of(repo, FIX | {"calc.py": f"{FIXED}T = '{TOKEN}'\n"}), code=1
    )
    assert "blocked  calc.py" in done.stdout


def test_bad_input_gets_a_line_that_names_the_cause(user, tmp_path):
    repo = make_repo(tmp_path / "repo", UNITTEST)
    stale = "--- a/calc.py\n+++ b/calc.py\n@@ -1 +1 @@\n-no such line\n+another\n"
    assert "calc.py" in user.run("verify", "--repo", repo, "-", stdin=stale, code=1).stderr
    assert "missing.diff" in user.run("verify", "--repo", repo, "missing.diff", code=2).stderr
    assert "not a git repository" in user.run("verify", "--repo", user.folder, "-", stdin=stale, code=2).stderr
