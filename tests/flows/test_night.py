"""Batches, caps, a bad night, and the morning's report."""

import json
import signal
import subprocess
import threading

import psutil
import pytest

from dispatches import catalog
from opensrcer.cli.batch import listed
from opensrcer.errors import UsageError
from tests import sample
from tests.standins.model import Fault, endless
from tests.support import OPENSRCER, until, write

GITHUB = "https://github.com"


@pytest.fixture
def issues(user, hub):
    user.env |= hub.env
    repo = hub.add_repo("acme/stats", sample.FILES)
    return [repo.add_issue(f"mean() fails, case {n}", "See stats.py.", labels=["bug"] * (n > 0)).url for n in range(4)]


def test_a_night_runs_each_issue_once_tells_the_user_and_is_reported(user, serve, issues, tmp_path):
    model = serve(user, lambda request: "No." if "case 3" in request.text else sample.GOOD_FIX[request.turn])
    user.settings(f'notify_command = "cat >> {tmp_path}/told"')
    write(tmp_path, {"list": "\ufeff# tonight\r\n\r\n" + "".join(f"- {url}\r\n" for url in [*issues[1:], issues[1]])})
    plan = user.json("fix", "--from", tmp_path / "list", "--batch-budget", "5", "--dry-run", code=0)
    assert (len(plan["issues"]), plan["most_usd"], user.json("ls")) == (3, 5, [])
    assert sorted(user.json("fix", "acme/stats", "--label", "bug", "--dry-run")["issues"]) == plan["issues"]

    done = user.json("fix", "--from", tmp_path / "list", "--batch-budget", "5", "--until", "1h", code=1)
    assert [each["outcome"] for each in done] == ["ready", "ready", "no_fix"]
    until(lambda: (tmp_path / "told").exists() and (tmp_path / "told").read_text().count("\n") == 3)
    last = json.loads((tmp_path / "told").read_text().splitlines()[-1])
    assert (last["event"], len(last["dispatches"])) == ("batch_ended", 3)

    report = user.json("report")
    assert (len(report["ready"]), len(report["failed"]), report["proven"]) == (2, 1, 2)
    assert report["usd_per_proven_fix"] == pytest.approx(model.bill / 2, abs=1e-5)
    assert sum(report["cost_by_day"].values()) == pytest.approx(model.bill, abs=1e-5)
    assert "$ opensrcer publish" in user.run("report").stdout
    assert "acme/stats#2 mean() fails, case 1" in user.run("report").stdout
    assert report["failed"][0]["next"].startswith("opensrcer resume ")
    assert "## Ready to publish" in user.run("report", "--markdown").stdout

    assert user.json("fix", "acme/stats", "--label", "bug", "--dry-run")["issues"] == ["acme/stats#4"]
    assert user.json("gc", "--all", code=0)["cache_mb"] == 0
    assert "1d or more" in user.run("gc", "--logs", "1h", code=2).stderr
    assert user.json("gc", "--logs", "1d")["logs"] == 0
    assert user.json("publish", done[0]["id"], code=0)["outcome"] == "published"


def test_the_batchs_budget_and_the_days_cap_hold_with_runs_side_by_side(user, serve, issues):
    model = serve(user, endless(3000))
    done = user.json("fix", *issues, "--budget", "0.2", "--batch-budget", "0.5", code=1)
    assert {each["outcome"] for each in done} == {"over_budget"}
    assert 0.3 < model.bill <= 0.5
    user.env["OPENSRCER_DAILY_CAP"] = "0.65"
    first, second = (each["id"] for each in user.json("fix", *issues[:2], "--budget", "0.2", "--detach"))
    user.ended(first)
    until(lambda: "24 hours" in user.state(second).reason)
    assert model.bill <= 0.65


def test_an_issue_is_not_queued_twice_and_a_batch_stops_as_one(user, serve, issues):
    gate = threading.Event()
    serve(user, lambda _: gate.wait(60) and "No.")
    batch = user.json("fix", *issues[:3], "--detach", OPENSRCER_MAX_RUNS="1")
    alone = user.json("fix", issues[3], "--detach")
    assert "under way already" in user.run("fix", "ACME/stats#2", code=1).stderr
    assert user.json("fix", *issues, "--dry-run")["issues"] == []
    stopped = user.json("stop", "--batch", batch[0]["batch"][-6:], code=0)
    assert [each["outcome"] for each in stopped] == ["stopped"] * 3
    assert [user.state(each["id"]).runs for each in batch] == [1, 0, 0]
    assert user.state(alone["id"]).status == "running"
    assert user.json("fix", issues[0], "--detach", code=0)["status"] == "running"
    assert len(user.json("stop", "--all", code=0)) == 2
    gate.set()


def test_empty_credit_pauses_the_queue_and_a_lone_fix_says_so_at_once(user, serve, issues):
    model = serve(user, Fault("credit"))
    lone = user.json("fix", issues[0], code=1)
    assert (lone["outcome"], "credit" in lone["reason"], len(model.requests)) == ("error", True, 1)
    ids = [each["id"] for each in user.json("fix", *issues[1:], "--detach", OPENSRCER_MAX_RUNS="1")]
    until(lambda: all("credit" in user.state(id).reason for id in ids))
    assert [(user.state(id).status, user.state(id).runs) for id in ids] == [("queued", 1), ("queued", 0), ("queued", 0)]
    assert [each["next"] for each in user.json("report")["needs_you"]] == ["opensrcer resume --all"] * 3
    model.script = sample.GOOD_FIX
    user.run("resume", "--all", code=0)
    assert [user.ended(id)["verdict"] for id in ids] == ["proven"] * 3


def test_the_machine_is_kept_awake_only_while_there_is_work(user, serve, fix, tmp_path):
    write(tmp_path, {"bin/systemd-inhibit": f"#!/bin/sh\ntouch {tmp_path}/awake; cat; rm {tmp_path}/awake\n"})
    (tmp_path / "bin/systemd-inhibit").chmod(0o755)
    user.env["PATH"] = f"{tmp_path}/bin:{user.env['PATH']}"
    serve(user, lambda _: until((tmp_path / "awake").exists) and "No.")
    assert fix(user, OPENSRCER_BUDGET="20")["outcome"] == "no_fix"
    until(lambda: not (tmp_path / "awake").exists())
    assert "OPENSRCER_BUDGET" not in psutil.Process(user.daemon()["pid"]).environ()


def test_a_bad_batch_is_refused_before_anything_starts(user, serve, issues):
    serve(user)
    assert "line 2" in user.run("fix", "--from", "-", stdin=f"{issues[0]}\nnonsense\n", code=2).stderr
    assert "above the batch" in user.run("fix", *issues, "--batch-budget", "1", code=2).stderr
    assert "--until" in user.run("fix", *issues, "--until", "25:00", code=2).stderr
    assert "has passed" in user.run("fix", *issues, "--until", "2020-01-01T00:00", code=2).stderr
    assert "--until" in user.run("fix", issues[0], "--until", "", code=2).stderr
    assert "No price" in user.run("fix", *issues, "--model", "claude-typo", "--detach", code=1).stderr
    assert catalog.ids(user.home.logs) == []


def test_a_held_batch_says_why_and_what_ctrl_c_stopped(user, serve, issues):
    serve(user, "No.")
    user.run("fix", issues[0], code=1)
    command, env = [OPENSRCER, "fix", *issues[1:3]], user.env | {"OPENSRCER_DAILY_CAP": "2"}
    with subprocess.Popen(command, env=env, stdout=subprocess.PIPE, text=True) as cli:
        assert any("acme/stats#2: Held by the cap" in line for line in cli.stdout)
        cli.send_signal(signal.SIGINT)
        assert cli.stdout.read().count("Stopped on request.") == 2
    assert cli.returncode == 1


def test_with_the_daemon_gone_queued_work_is_not_said_to_be_under_way(user, serve, issues):
    gate = threading.Event()
    serve(user, lambda _: gate.wait(60) and "No.")
    live, queued = (each["id"] for each in user.json("fix", *issues[:2], "--detach", OPENSRCER_MAX_RUNS="1"))
    until(lambda: user.state(live).pid)
    user.kill_daemon()
    report = user.json("report")
    assert [[each["id"] for each in report[group]] for group in ("under_way", "needs_you")] == [[live], [queued]]
    assert user.json("show", queued)["next"] == user.json("ls")[0]["next"] == "opensrcer resume --all"
    assert "resume --all" in user.run("tail", queued, code=0).stderr
    gate.set()


@pytest.mark.parametrize(
    "text",
    [
        "a/b#1\n\n  a/b#2  \n",
        "* a/b#1 the crash\n1. [ ] a/b#2 # later\n# a/b#3\n",
        '"a/b#1",crash\n,\n"a/b#2",hang\n',
        "- [the crash](a/b#1)\n• `a/b#2`\n",
        "a/b#1, a/b#2",
    ],
)
def test_a_list_as_people_save_it(text):
    assert listed(text, "list", GITHUB) == ["a/b#1", "a/b#2"]


def test_a_bad_line_is_named_by_number():
    with pytest.raises(UsageError, match=r"list, line 3: .*pull request"):
        listed("a/b#1\n\nhttps://github.com/a/b/pull/2\n", "list", GITHUB)
