"""Publishing is killed at each request in turn, and then run again."""

import os
import pickle
import subprocess
import sys
from contextlib import suppress
from itertools import count

import psutil
import pytest

from tests.forge.helpers import BRANCH, FILES, WHEN, Fix
from tests.standins.github import DROP

# Publishes each job on its input in a child process, and prints how the child ended.
PUBLISHER = """import os, pickle, sys
import httpcore2
from opensrcer.checkout import Checkout
from opensrcer.forge.github import GitHub
from opensrcer.forge.publish import publish
from opensrcer.settings import Options
for line in sys.stdin:
    folder, origin, patch, proposed, slug, url, token, when = pickle.loads(bytes.fromhex(line))
    if not os.fork():
        checkout = Checkout(folder, origin)
        checkout.tree_of(patch)
        forge = GitHub(slug, Options(github_url=url), token)
        publish(forge, checkout, proposed, author="Dev <dev@example.com>", when=when, issue=1, previous=None)
        os._exit(0)
    print(os.waitstatus_to_exitcode(os.wait()[1]), flush=True)
"""


@pytest.fixture
def publisher():
    pipes = {"stdin": subprocess.PIPE, "stdout": subprocess.PIPE, "text": True, "env": dict(os.environ)}
    with subprocess.Popen([sys.executable, "-c", PUBLISHER], **pipes) as process:
        yield process


def kill_children(process):
    for child in psutil.Process(process.pid).children(recursive=True):
        with suppress(psutil.NoSuchProcess):
            child.kill()


@pytest.mark.parametrize("push", [True, False], ids=["own repository", "fork"])
def test_cut_at_every_step_there_is_one_branch_and_one_pull_request(hub, publisher, push):
    def attempt(repo, cut_after=None):
        def cut(call):
            if len(hub.calls) != cut_after:
                return None
            kill_children(publisher)
            return DROP

        hub.calls.clear()
        hub.after[:] = [cut]
        job = (fix.checkout.folder, fix.checkout.origin, patch, proposed, repo.slug, hub.url, hub.token, WHEN)
        print(pickle.dumps(job).hex(), file=publisher.stdin, flush=True)
        return int(publisher.stdout.readline())

    # GitHub has acted on request N when the cut comes, and has not seen N + 1: so both sides of each step are met.
    model = hub.add_repo("acme/model", FILES)
    fix, commits = Fix(model, issue=1), set()
    patch, proposed = fix.checkout.diff(), fix.propose()
    for step in count(1):
        repo = hub.add_repo(f"acme/cut-{step}", model.path, push=push)
        repo.add_issue("Adding subtracts")
        if attempt(repo, step) == 0:
            break
        assert attempt(repo) == 0
        [pull], [head] = repo.pulls, repo.forks or [repo]
        assert (head.branches, pull.tree, pull.draft) == (["main", BRANCH], fix.tree, True)
        commits.add(pull.commit)
    assert (step > 12, len(commits)) == (True, 1)
    print(f"{step - 1} cuts")
