import pytest

from dispatches.journal import Journal
from opensrcer.agent.approvals import effect_of
from opensrcer.agent.tools.git import git_tool
from opensrcer.checkout import Checkout, local_origin
from opensrcer.tool import ToolError
from tests.support import git, make_repo, running_journal, write


class Work:
    def __init__(self, folder):
        self.folder = folder
        self.repo = make_repo(folder / "repo", {"a.txt": "one\ntwo\n"})
        self.log = running_journal(folder / "logs").path
        self.start()

    def start(self, patch=b""):
        self.checkout = Checkout(self.folder / "work", local_origin(self.repo))
        self.checkout.restore(patch)
        self.tool = git_tool(Journal(self.log), self.checkout, None)

    def git(self, action, **arguments):
        text = self.tool({"action": action, **arguments}).text
        self.changed = self.checkout.stage()
        return text

    def edit(self, files, message=""):
        write(self.checkout.tree, files)
        self.checkout.stage()
        if message:
            self.git("commit", message=message)

    def files(self):
        return sorted(path.name for path in self.checkout.tree.iterdir())

    def subjects(self):
        return [line.split(" ", 2)[2] for line in self.git("log").splitlines()]


@pytest.fixture
def work(tmp_path):
    return Work(tmp_path)


def test_status_diff_show_and_blame_see_the_tree_as_it_is(work):
    work.edit({"a.txt": "one\n2\n", "é.txt": "new\n"})
    assert work.git("status") == "On work (branches: work)\nM\ta.txt\nA\té.txt"
    assert work.git("diff", path="a.txt").endswith("-two\n+2")
    first, second = work.git("blame", path="a.txt", lines="1,2").splitlines()
    assert work.checkout.base[:7] in first and work.checkout.base[:7] not in second
    work.git("commit", message="Count")
    assert work.git("status").endswith("No changes.")
    assert "+new" in work.git("diff")
    assert "Start" in work.git("show", ref="HEAD~1")
    assert [effect_of(work.tool, {"action": action}) for action in ("log", "rebase")] == ["read", "write"]


@pytest.mark.parametrize(("action", "last"), [("merge", "Merge side"), ("rebase", "On work")])
def test_branches_are_joined_and_survive_a_resume(work, action, last):
    refs = git(work.repo, "for-each-ref")
    work.git("branch", ref="side")
    work.edit({"side.txt": "s\n"}, "On side")
    work.git("branch", ref="work")
    assert (work.files(), work.changed) == (["a.txt"], True)
    work.edit({"work.txt": "w\n"}, "On work")
    work.start(work.checkout.diff())
    work.git(action, ref="side")
    assert work.files() == ["a.txt", "side.txt", "work.txt"]
    assert work.subjects()[0] == last and "On side" in work.subjects()
    assert b"side.txt" in work.checkout.diff()
    assert git(work.repo, "for-each-ref") == refs


@pytest.mark.parametrize("action", ["merge", "rebase"])
def test_a_conflict_or_an_uncommitted_edit_changes_nothing(work, action):
    work.git("branch", ref="side")
    work.edit({"a.txt": "side\n"}, "On side")
    work.git("branch", ref="work")
    work.edit({"a.txt": "work\n"})
    with pytest.raises(ToolError, match="Commit your changes first"):
        work.git(action, ref="side")
    work.git("commit", message="On work")
    with pytest.raises(ToolError, match=r"conflict: a\.txt"):
        work.git(action, ref="side")
    assert (work.checkout.tree / "a.txt").read_text() == "work\n"


@pytest.mark.parametrize("action", ["show", "diff", "log", "merge"])
def test_the_users_stash_and_options_are_out_of_reach(work, action):
    write(work.repo, {"a.txt": "private\n"})
    git(work.repo, "stash")
    for ref in (git(work.repo, "rev-parse", "stash").strip(), "stash", f"--output={work.folder}/out", "--all"):
        with pytest.raises(ToolError, match="branches"):
            work.git(action, ref=ref)
    assert not (work.folder / "out").exists()
