"""Stops, kills and restarts: no process is left, no key is seen, and nothing is paid for twice."""

import json
import os
import random
import shutil
import signal
import socket
import stat
import subprocess
import threading

import psutil
import pytest

from dispatches import catalog, log
from dispatches.events import Created
from dispatches.queue import NO_KEYS
from opensrcer.events.conversation import Reply, ToolStarted
from tests import sample
from tests.sample import ADD_TEST, FINISH, FIX_SOURCE
from tests.standins.model import KEY, call
from tests.support import OPENSRCER, is_gone, until

LINGER = call(
    "shell",
    command="nohup sleep 601 & setsid sleep 602 & (sleep 603 &); (trap '' TERM; sleep 604) & sleep 605",
)


def lingering(user, id):
    """The run's processes, once its command has started all five sleepers."""

    def tree():
        state = user.state(id)
        found = psutil.Process(state.keeper).children(recursive=True) if state.keeper else []
        return sum(not is_gone(p.pid) and p.name() == "sleep" for p in found) == 5 and found

    def steady():
        try:
            return tree()
        except psutil.NoSuchProcess:
            return None

    return [process.pid for process in until(steady)]


def test_a_stop_leaves_no_process_and_keeps_the_work(me, serve, fix):
    model = serve(me, [ADD_TEST, LINGER, FIX_SOURCE, FINISH])
    id = fix(me, "--detach")["id"]
    pids = lingering(me, id)
    assert me.json("show", id)["pid"] in pids
    assert me.json("stop", id, code=0)["outcome"] == "stopped"
    assert all(map(is_gone, pids))
    assert "test_nothing" in me.run("diff", id).stdout
    me.run("resume", "--all")
    assert me.state(id).outcome == "stopped"
    assert me.json("resume", id, code=0)["verdict"] == "proven"
    assert [request.turn for request in model.requests if request.tools] == [0, 1, 2, 3]
    until(lambda: not list(me.home.trees.glob(f"{id}*")))


def test_commands_ignore_no_signal_though_the_daemon_was_started_in_the_background(user, serve, fix):
    subprocess.run(["sh", "-c", 'nohup "$0" daemon start & wait', OPENSRCER], env=user.env, capture_output=True)
    model = serve(user, [call("shell", command="grep SigIgn /proc/self/status"), FINISH])
    fix(user)
    assert model.requests[1].results[0].split() == ["SigIgn:", "0" * 16]


def test_ctrl_c_stops_the_dispatch(me, serve, repo):
    serve(me, [LINGER])
    before = set(catalog.ids(me.home.logs))
    cli = subprocess.Popen([OPENSRCER, "fix", "--repo", repo, "--text", "x"], env=me.env, stdout=subprocess.PIPE)
    [id] = until(lambda: set(catalog.ids(me.home.logs)) - before)
    pids = lingering(me, id)
    cli.send_signal(signal.SIGINT)
    assert b"stopped" in cli.communicate()[0]
    assert (cli.returncode, me.state(id).outcome, all(map(is_gone, pids))) == (1, "stopped", True)


def test_ctrl_c_before_the_daemon_has_answered_stops_it_too(user, serve, repo):
    serve(user, [LINGER])
    daemon = psutil.Process(user.daemon()["pid"])
    daemon.suspend()
    command = [OPENSRCER, "fix", "--repo", repo, "--text", "x", "--json"]
    cli = subprocess.Popen(command, env=user.env, stdout=subprocess.PIPE)
    until(psutil.Process(cli.pid).net_connections)
    cli.send_signal(signal.SIGINT)
    daemon.resume()
    assert json.loads(cli.communicate()[0])["outcome"] == "stopped"


def test_a_killed_worker_leaves_nothing_and_is_resumed_without_repeating_its_command(me, serve, fix):
    model = serve(me, [ADD_TEST, LINGER, FIX_SOURCE, FINISH])
    id = fix(me, "--detach")["id"]
    pids = lingering(me, id)
    os.kill(me.state(id).pid, signal.SIGKILL)
    done = me.ended(id)
    assert all(map(is_gone, pids))
    assert (done["verdict"], done["cost_usd"]) == ("proven", pytest.approx(model.bill))
    assert [event.name for event in me.events(id, ToolStarted)].count("shell") == 1


def test_a_timeout_ends_the_run_and_resume_gives_new_time(me, serve, fix):
    gate = threading.Event()
    serve(me, lambda _: gate.wait(60) and FINISH)
    done = fix(me, "--timeout", "2s", code=1)
    assert done["outcome"] == "timed_out"
    assert done["cost_usd"] > 0
    gate.set()
    assert me.json("resume", done["id"])["timeout_s"] >= 4


def test_after_a_daemon_restart_live_runs_carry_on_and_queued_ones_wait_for_keys(user, serve, fix):
    gate = threading.Event()
    model = serve(user, lambda request: gate.wait(120) and sample.GOOD_FIX[request.turn])
    user.env["OPENSRCER_MAX_RUNS"] = "1"
    live, queued = fix(user, "--detach")["id"], fix(user, "--detach")["id"]
    until(lambda: model.requests)
    pid, old = user.state(live).pid, user.daemon()
    user.kill_daemon()
    assert user.json("show", live)["status"] == "running"
    assert user.json("daemon", "status", code=1)["pid"] is None
    assert user.daemon()["url"] == old["url"]
    until(lambda: user.state(queued).reason == NO_KEYS)
    assert user.state(live).pid == pid
    gate.set()
    assert user.ended(live)["verdict"] == "proven"
    assert user.json("report")["needs_you"][0]["next"] == "opensrcer resume --all"
    user.run("resume", "--all", code=0)
    assert user.ended(queued)["verdict"] == "proven"


def test_canaries_reach_no_command_prompt_log_or_file(user, serve, fix):
    (user.folder / "diary.txt").write_text("canary-in-the-home-folder")
    keys = {"GITHUB_TOKEN": "canary-github-0123456789", "OPENAI_API_KEY": "canary-openai-0123456789"}
    user.env |= keys | {"AWS_SECRET_ACCESS_KEY": "canary-other-0123456789"}
    look = f"env; cat /proc/*/environ /proc/*/cmdline {user.folder}/diary.txt {user.home.daemon} {user.home.logs}/*"
    script = [
        call("shell", command=f"({look}; ln -s {user.folder}/diary.txt link) 2>&1 | tr '\\0' ' '"),
        call("read_file", path="link") + call("read_file", path=f"{user.folder}/diary.txt"),
        lambda _: seen.extend(p.environ() for p in family()) or FINISH,
    ]
    seen, model = [], serve(user, script)

    def family():
        daemon = psutil.Process(user.daemon()["pid"])
        return [daemon, *(p for p in daemon.children(recursive=True) if p.ppid() != 1 and "python" in p.name())][:3]

    fix(user, OPENSRCER_REPAIRS="0")
    assert "PATH=" in model.requests[1].text
    assert len(seen) >= 2
    written = b"".join(path.read_bytes() for path in user.home.logs.iterdir()) + repr(seen).encode()
    for text in (written, *(request.raw for request in model.requests)):
        for secret in (b"canary-", KEY.encode(), user.daemon()["secret"].encode()):
            assert secret not in text
    assert subprocess.run(["grep", "-rqsF", "-e", "canary-", "-e", KEY, user.home.root]).returncode != 0
    assert [stat.S_IMODE(path.stat().st_mode) for path in (user.home.root, user.home.daemon)] == [0o700, 0o600]


def test_a_log_cut_anywhere_folds_and_a_sample_resumes_to_proven(user, serve, fix, tmp_path):
    model = serve(user)
    whole = user.log(fix(user)["id"]).read_bytes()
    ends = [n + 1 for n, byte in enumerate(whole) if byte == 10]
    cuts, scratch = ends[:-1] + [end - 40 for end in ends[1:]], tmp_path / "cut.log"
    for cut in cuts:
        scratch.write_bytes(whole[:cut])
        assert catalog.Reader(scratch).checked().cost_usd < 1
    user.kill_daemon()
    shutil.rmtree(user.home.root)
    user.home.prepare()
    paid = 0
    for cut in random.Random(7).sample(cuts, int(os.environ.get("CUTS", 6))):
        user.log(f"cut-{cut}").write_bytes(whole[:cut])
        paid += len(user.events(f"cut-{cut}", Reply))
    model.requests.clear()
    user.run("resume", "--all", code=0)
    ids = catalog.ids(user.home.logs)
    assert {id: user.ended(id, 600)["verdict"] for id in ids} == dict.fromkeys(ids, "proven")
    assert sum(bool(request.tools) for request in model.requests) <= len(ids) * (len(sample.GOOD_FIX) + 1) - paid
    assert model.rejected == []


def test_one_daemon_for_each_home_on_a_free_port_if_its_own_is_taken(user):
    with socket.create_server(("127.0.0.1", 0)) as squatter:
        port = squatter.getsockname()[1]
        command, env = [OPENSRCER, "daemon", "start"], user.env | {"OPENSRCER_PORT": str(port)}
        starters = [subprocess.Popen(command, env=env, stdout=subprocess.PIPE) for _ in range(4)]
        said = {starter.communicate()[0] for starter in starters}
    assert len(said) == 1
    assert user.daemon()["port"] != port
    pids = [user.daemon()["pid"]]
    pids += [child.pid for child in until(psutil.Process(pids[0]).children)]
    user.run("daemon", "stop", code=0)
    until(lambda: all(map(is_gone, pids)))


def test_a_daemon_whose_home_is_deleted_ends(user):
    pid = user.daemon()["pid"]
    shutil.rmtree(user.home.root)
    assert until(lambda: is_gone(pid))


def test_the_daemons_own_environment_is_no_source_of_keys(user, serve, repo):
    model = serve(user)
    user.daemon()
    user.run("fix", "--repo", repo, "--text", "x", code=1, ANTHROPIC_API_KEY="")
    assert model.requests == []


def test_reading_needs_no_daemon_and_loads_no_model_sdk(user):
    request = {"kind": "fix", "repo": "/absent"}
    path = log.create(user.home.logs, Created(kind="fix", title="t", budget_usd=1, timeout_s=1, request=request))
    (user.home.logs / "junk.log").write_text("junk\n")
    for words in (["ls"], ["show", path.stem], ["diff", path.stem], ["report"]):
        done = user.run(*words, code=0, PYTHONPROFILEIMPORTTIME="1")
        assert "anthropic" not in done.stderr
    assert "junk.log is not a dispatch's log" in user.run("ls").stderr
    assert not user.home.daemon.exists()
