import pytest

from opensrcer.checkout import local_origin
from opensrcer.forge.protocol import Blocked, Conflict, Hold
from tests.forge.helpers import BRANCH, FILES, FIX, Fix, fetch
from tests.standins.github import DROP
from tests.support import git, write


@pytest.fixture
def upstream(hub):
    return hub.add_repo("acme/gadgets", FILES, push=False)


def test_the_pushed_tree_is_the_tested_tree(hub, repo):
    issue = repo.add_issue("Adding subtracts")
    fix = Fix(repo, issue=issue.number)
    (fix.checkout.tree / "calc.py").chmod(0o755)
    (fix.checkout.tree / "link").symlink_to("calc.py")
    fix.change({"notes.txt": None, "docs/é.txt": FILES["notes.txt"], "logo.png": bytes(range(256)), "dos": "a\r\n"})
    published = fix.publish()
    [pull] = repo.pulls
    assert (pull.draft, pull.base, pull.branch, pull.tree) == (True, "main", BRANCH, fix.tree)
    assert (published.url, published.commit, published.head_repo) == (pull.url, pull.commit, repo.slug)
    changes = repo.git("diff", "--summary", "-M", "main", BRANCH)
    assert all(word in changes for word in ("rename", "100755 calc.py", "120000 link", "logo.png"))
    assert repo.git("log", "-1", "--format=%an <%ae> %P", BRANCH) == f"Dev <dev@example.com> {repo.tip('main')}"
    assert not any(hub.token.encode() in p.read_bytes() for p in hub.folder.parent.rglob("*") if p.is_file())
    assert fix.publish().commit == published.commit
    assert len(repo.pulls) == 1


def test_without_the_right_to_push_a_fork_is_made_and_waited_for(hub, upstream, waits):
    hub.fork_delay = 2
    hub.add_repo("dev/gadgets", {"unrelated": ""})
    assert Fix(upstream).publish().head_repo == "dev/gadgets-1"
    assert (len(waits), upstream.branches, upstream.pulls[0].head_repo) == (2, ["main"], upstream.forks[0])


def test_an_old_fork_is_reused_and_its_branches_are_left_alone(upstream):
    fork = upstream.fork("dev", "my-gadgets")
    before = fork.tip("main")
    upstream.commit({"one": "1"}, branch="develop")
    upstream.commit({"two": "2"}, branch="develop")
    fix = Fix(upstream, origin=fetch(upstream, branch="develop"))
    fix.publish()
    [pull] = upstream.pulls
    assert (upstream.forks, pull.base, pull.tree, fork.tip("main")) == ([fork], "develop", fix.tree, before)


def test_a_private_repository_that_was_renamed(hub):
    repo = hub.add_repo("acme/secret", FILES, private=True, push=False, readers=("dev",))
    fix = Fix(repo)
    hub.after.append(lambda call: hub.rename(repo, "acme/hidden") if repo.slug == "acme/secret" else None)
    assert fix.publish().url == f"{hub.url}/acme/hidden/pull/1"


def test_a_lost_answer_is_made_good_in_the_same_run(hub, upstream, waits):
    lost = set()

    def lose_once(call):
        if call.method == "POST" and "upload" not in call.path and call.path not in lost:
            lost.add(call.path)
            return DROP
        return None

    hub.after.append(lose_once)
    assert Fix(upstream).publish().number == 1
    assert (len(lost), len(upstream.pulls), len(upstream.forks)) == (3, 1, 1)


def test_reasons_not_to_start_are_checked_again(repo):
    fix = Fix(repo, issue=repo.add_issue("Adding subtracts").number)
    rival = repo.add_pull("Mine", "Fixes #1")
    with pytest.raises(Blocked, match=rival.url):
        fix.publish()
    assert repo.branches == ["main"]


def test_a_base_that_moved_without_conflict_gets_the_tested_tree(repo):
    fix = Fix(repo)
    repo.commit({"notes.txt": "new\n"})
    fix.publish()
    assert repo.pulls[0].tree == fix.tree


@pytest.mark.parametrize(
    ("theirs", "outcome"), [({"calc.py": "import operator\n"}, Conflict), ({"calc.py": None}, Conflict), (FIX, Blocked)]
)
def test_a_base_that_moved_into_the_fix_stops_it(repo, theirs, outcome):
    fix = Fix(repo)
    repo.commit(theirs)
    with pytest.raises(outcome, match="main"):
        fix.publish()
    assert (repo.branches, repo.pulls) == (["main"], [])


def test_where_drafts_are_not_allowed_nothing_is_opened_and_a_later_fix_still_lands(repo):
    repo.drafts = False
    with pytest.raises(Hold, match="allows no draft"):
        Fix(repo).publish()
    assert not repo.pulls
    repo.drafts, first, moved = True, repo.tip(BRANCH), repo.commit({"calc.py": "import operator\n"})
    fix = Fix(repo)
    fix.publish()
    assert (repo.pulls[0].tree, repo.git("log", "-1", "--format=%P", BRANCH)) == (fix.tree, f"{first} {moved}")


def test_a_branch_of_that_name_with_other_work_is_not_touched(repo):
    theirs = repo.commit({"theirs": ""}, branch=BRANCH)
    with pytest.raises(Hold, match="Someone else"):
        Fix(repo).publish()
    assert (repo.tip(BRANCH), repo.pulls) == (theirs, [])


def test_a_local_checkout_is_published_only_from_a_commit_that_the_remote_has(repo, tmp_path):
    git(tmp_path, "clone", "-q", repo.path, "mine")
    mine = tmp_path / "mine"
    git(mine, "switch", "-q", "-c", "scratch")
    shared = local_origin(mine)
    write(mine, {"calc.py": "private = True\n"})
    git(mine, "commit", "-qam", "Not for others")
    with pytest.raises(Hold, match="is not on main of acme/widgets"):
        Fix(repo, origin=local_origin(mine)).publish()
    assert repo.branches == ["main"]
    Fix(repo, origin=shared).publish()
    assert repo.pulls[0].base == "main"


@pytest.mark.parametrize(
    ("rights", "files", "named"),
    [
        ({"scopes": ("gist",)}, FIX, "`public_repo`"),
        ({"scopes": ("repo",)}, {".github/workflows/ci.yml": "on: push"}, "`workflow`"),
        ({"permissions": {"pull_requests": "write"}}, FIX, "contents=write"),
        ({"permissions": {"contents": "write"}}, FIX, "pull_requests=write"),
    ],
)
def test_a_right_that_the_token_lacks_is_named(hub, repo, rights, files, named):
    with pytest.raises(Hold, match=named):
        Fix(repo, files).publish(token=hub.add_token("dev", **rights))
    assert not repo.pulls


@pytest.mark.parametrize("from_head", [True, False])
def test_a_follow_up_adds_one_commit(upstream, from_head):
    first = Fix(upstream, issue=upstream.add_issue("Adding subtracts").number).publish()
    [fork] = upstream.forks
    fix = Fix(upstream, FIX | {"more.py": ""}, fetch(fork, branch=BRANCH) if from_head else None, issue=1)
    second = fix.publish(first)
    assert fix.publish(first).commit == second.commit == fork.tip(BRANCH)
    assert (fork.git("log", "-1", "--format=%P %T", BRANCH), len(upstream.pulls)) == (f"{first.commit} {fix.tree}", 1)


def test_a_follow_up_never_loses_what_another_has_pushed(repo):
    first = Fix(repo).publish()
    stale = Fix(repo, {"more.py": ""}, fetch(repo, branch=BRANCH))
    theirs = repo.commit({"theirs.py": ""}, branch=BRANCH)
    with pytest.raises(Hold, match="Someone else"):
        stale.publish(first)
    assert repo.tip(BRANCH) == theirs
    Fix(repo, {"more.py": ""}, fetch(repo, branch=BRANCH)).publish(first)
    assert {"more.py", "theirs.py"} <= set(repo.git("ls-tree", "--name-only", BRANCH).split())


def test_a_push_by_another_at_the_last_moment_wins(hub, repo):
    first, theirs = Fix(repo).publish(), []

    def get_in_first(call):
        if call.query.get("service") == "git-receive-pack" and not theirs:
            theirs.append(repo.commit({"theirs.py": ""}, branch=BRANCH))

    hub.before.append(get_in_first)
    with pytest.raises(Hold, match="Someone else"):
        Fix(repo, FIX | {"more.py": ""}).publish(first)
    assert [repo.tip(BRANCH)] == theirs


def test_a_closed_pull_request_is_neither_opened_again_nor_added_to(repo):
    fix = Fix(repo)
    first = fix.publish()
    repo.pulls[0].state = "closed"
    assert fix.publish().url == first.url
    fix.change({"more.py": ""})
    with pytest.raises(Blocked, match="closed"):
        fix.publish(first)
    assert (len(repo.pulls), repo.tip(BRANCH)) == (1, first.commit)
