"""What `gc` deletes, and what it must leave."""

import os
import time
from datetime import timedelta

import pytest

from dispatches import log
from dispatches.catalog import Reader
from dispatches.events import Batch, Created, Ending, now
from dispatches.fold import closing
from tests.support import running_journal, write
from tests.user import User


@pytest.fixture
def user(tmp_path):
    user = User(tmp_path, OPENSRCER_CACHE_MB=2)
    user.home.prepare()
    return user


def cached(folder, hours_ago, mb=0.9):
    write(folder, {"data": os.urandom(int(mb * 2**20))})
    os.utime(folder, (then := time.time() - hours_ago * 3600, then))
    return folder


def test_caches_shrink_from_the_least_recently_used_and_old_clones_go(user):
    environments = [cached(user.home.environments / f"e{age}", age) for age in (50, 40, 30)]
    clones = [cached(user.home.clones / f"c{age}", age, mb=0.01) for age in (25, 23)]
    assert user.json("gc", code=0)["cache_entries"] == 2
    assert [entry.name for entry in environments + clones if entry.exists()] == ["e40", "e30", "c23"]


def test_a_live_run_keeps_its_tree_and_what_it_may_use(user):
    path = running_journal(user.home.logs).path
    tree = cached(user.home.trees / f"{path.stem}.1", 0)
    used, old = cached(user.home.environments / "used", 0), cached(user.home.environments / "old", 5)
    lock = log.claim(path)
    user.run("gc", "--all", code=0)
    assert (tree.exists(), used.exists(), old.exists()) == (True, True, False)
    os.close(lock)
    user.run("gc", "--all", code=0)
    assert (tree.exists(), used.exists(), path.exists()) == (False, False, True)


def test_logs_go_only_on_request_and_not_while_a_cap_counts_them(user):
    def dispatch(days_ago, batch=None, ended=True):
        at = now() - timedelta(days=days_ago)
        path = log.create(user.home.logs, Created(kind="fix", title="t", budget_usd=1, timeout_s=1, batch=batch, at=at))
        if ended:
            log.append(path, Ending("stopped", "Stopped.", at=at))
            log.append(path, closing(Reader(path).advance(), at, 0))
        return path

    batch = Batch("b", 5)
    old, *kept = dispatch(9), dispatch(2), dispatch(9, ended=False), dispatch(9, batch), dispatch(9, batch, ended=False)
    assert user.json("gc", "--all", code=0)["logs"] == 0
    assert user.json("gc", "--logs", "7d", code=0)["logs"] == 1
    assert not old.exists()
    assert all(path.exists() for path in kept)
