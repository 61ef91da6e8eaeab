import os
import random
import subprocess
import sys

import pytest

from opensrcer.checkout import Checkout, remove
from opensrcer.errors import NotFound, Refusal
from opensrcer.forge import clones
from tests.forge.helpers import FILES, fetch
from tests.standins.github import DROP, GitHubStandIn
from tests.standins.github_state import Reply
from tests.support import git

CLONE = """import pathlib, sys
from opensrcer.forge.clones import fetch
print(fetch(pathlib.Path(sys.argv[1]), sys.argv[2], token="", refresh=False, max_mb=9))"""


def is_download(call):
    return b"command=fetch" in call.body


def test_eight_processes_make_one_shallow_clone(hub, repo, tmp_path):
    repo.commit({"new": ""})
    command = [sys.executable, "-c", CLONE, tmp_path / "clones", repo.url]
    processes = [subprocess.Popen(command, stdout=subprocess.PIPE, text=True) for _ in range(8)]
    [answer] = {process.communicate()[0] for process in processes}
    [folder] = (tmp_path / "clones").iterdir()
    assert git(folder, "rev-list", "--all").strip() == repo.tip("main") in answer
    assert sum(map(is_download, hub.calls)) == 1


def test_a_clone_is_kept_for_a_day_and_refreshed_on_request(hub, repo):
    first = fetch(repo)
    second, requests = repo.commit({"two": ""}), len(hub.calls)
    os.utime(first.git_dir, (0, 0))
    assert (fetch(repo, refresh=False), len(hub.calls)) == (first, requests)
    assert first.git_dir.stat().st_mtime > 0
    assert fetch(repo).commit == second
    third = repo.commit({"three": ""})
    for note in (first.git_dir / "tips").iterdir():
        os.utime(note, (0, note.stat().st_mtime - clones.FRESH_S))
    assert fetch(repo, refresh=False).commit == third


def test_a_refresh_after_a_forced_push_leaves_a_live_checkout_whole(repo, tmp_path):
    root = repo.tip("main")
    repo.commit({"gone": "soon"})
    checkout = Checkout(tmp_path / "live", fetch(repo))
    repo.git("update-ref", "refs/heads/main", root)
    assert fetch(repo).commit == root
    assert checkout.text("show", "HEAD:gone") == "soon"


def test_an_old_commit_comes_back_after_the_cache_is_deleted(repo):
    first = fetch(repo)
    repo.commit({"two": ""})
    remove(first.git_dir.parent)
    assert fetch(repo, commit=first.commit, branch="main", refresh=False) == first
    with pytest.raises(NotFound, match="does not have that commit"):
        fetch(repo, commit="1" * 40)


def test_branches_tags_and_folders_in_an_address(repo):
    release, main = repo.commit({"src/a": ""}, branch="release/1.x"), repo.tip("main")
    repo.git("tag", "-a", "-m", "One", "v1", release)
    found = [fetch(repo, branch=name)[1:] for name in ("", "release/1.x/src", "v1", main)]
    assert found == [(main, "main"), (release, "release/1.x"), (release, "v1"), (main, main)]
    with pytest.raises(NotFound, match="no branch named relaese"):
        fetch(repo, branch="relaese")


def test_a_private_clone_is_served_only_to_a_token_that_can_read_it_now(hub):
    repo = hub.add_repo("acme/secret", FILES, private=True)
    commit = fetch(repo).commit
    del hub.tokens[hub.token]
    for token in ("", hub.add_token("stranger"), hub.token):
        for wanted in ("", commit):
            with pytest.raises(NotFound, match="missing or private"):
                fetch(repo, token=token, commit=wanted, refresh=False)


def test_the_token_does_not_follow_a_redirect_to_another_host(hub, repo, tmp_path):
    with GitHubStandIn(tmp_path / "other") as other:
        target = other.add_repo("acme/widgets", FILES, private=True)
        moved = Reply(301, headers={"Location": f"{target.url}.git/info/refs?service=git-upload-pack"})
        hub.before.append(lambda call: moved)
        with pytest.raises(NotFound):
            fetch(repo)
        assert {call.headers.get("Authorization") for call in other.calls} == {None}


@pytest.mark.parametrize(
    ("files", "cause"),
    [
        (None, "has no commits"),
        ({"noise": random.Random(0).randbytes(3 << 20)}, "larger than 1 MB"),
        ({"zeros": bytes(3 << 20)}, "larger than 1 MB"),
    ],
    ids=["empty", "large pack", "large tree"],
)
def test_an_empty_or_oversized_repository_is_refused_each_time(hub, tmp_path, files, cause):
    repo = hub.add_repo("acme/odd", files)
    for _ in range(2):
        with pytest.raises(Refusal, match=cause):
            fetch(repo, max_mb=1, refresh=False)
    assert sum(path.stat().st_size for path in (tmp_path / "clones").rglob("*")) < 1 << 20


def test_a_cut_download_leaves_nothing_in_the_way(hub, repo, tmp_path):
    hub.before.append(lambda call: DROP if is_download(call) else None)
    with pytest.raises(Refusal, match="Check the network"):
        fetch(repo)
    hub.before.clear()
    (next((tmp_path / "clones").iterdir()) / "shallow.lock").touch()
    assert fetch(repo).commit == repo.tip("main")


def test_history_brings_the_old_blobs_that_a_three_way_merge_needs(repo, tmp_path):
    old = repo.git("rev-parse", "--short", "main:calc.py")
    repo.commit({"calc.py": "changed"})
    checkout = Checkout(tmp_path / "live", fetch(repo))
    assert checkout.text("cat-file", "blob", old, ok=(128,)) == ""
    clones.history(checkout, repo.url, token="", max_mb=9)([old])
    assert checkout.text("cat-file", "blob", old) == FILES["calc.py"].strip()
