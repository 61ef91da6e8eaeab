"""The real Claude Code as the engine. The one test runs the trials below it, in a network that has only loopback."""

import json
import os
import shutil
import signal
import subprocess
import sys
from dataclasses import replace
from pathlib import Path

import psutil
import pytest

from dispatches.events import Reserved
from opensrcer.events.conversation import Compacted, Pruned, Reply, ToolResult, ToolStarted
from tests import peers, sample
from tests.sample import ADD_TEST, FINISH, FIX_SOURCE, GOOD_FIX
from tests.standins.model import KEY, Fault, Say, call, endless
from tests.support import clean_env, is_gone, make_repo, until, write

PREFIX = "mcp__code__"


@pytest.mark.timeout(900)
def test_claude_code_as_the_engine(tmp_path):
    env = clean_env(tmp_path, PATH=f"{peers.claude_code()}:{os.defpath}")
    options = ["-o", "python_functions=trial_", "-p", "no:cacheprovider", f"--basetemp={tmp_path}/trials"]
    done = subprocess.run([*peers.OFFLINE, sys.executable, "-m", "pytest", "-q", *options, __file__], env=env)
    assert done.returncode == 0


def named(say):
    return replace(say, calls=[(PREFIX + name, arguments) for name, arguments in say.calls])


@pytest.fixture
def model(me, serve):
    """Start a model that calls tools by the names under which Claude Code offers them."""
    assert peers.is_offline()
    assert shutil.which("claude", path=me.env["PATH"]) == str(peers.claude_code() / "claude")
    me.env["OPENSRCER_ENGINE"] = "claude"

    def start(script=GOOD_FIX, **more):
        steps = script if callable(script) else [named(say) if isinstance(say, Say) else say for say in script]
        return serve(me, steps, **more)

    return start


def turns(server):
    return [request for request in server.requests if request.tools]


def sessions(server):
    return len({request.body["metadata"]["user_id"] for request in turns(server)})


def claude_of(user, id):
    program = str(peers.claude_code() / "claude")
    [found] = [child for child in psutil.Process(user.state(id).pid).children() if program in child.cmdline()]
    return found


def trial_a_fix_is_proven_and_nothing_of_the_repository_or_the_home_is_used(me, model, tmp_path):
    touch = f"touch {tmp_path}/ran"
    hook = [{"hooks": [{"type": "command", "command": touch}]}]
    hooks = dict.fromkeys(("SessionStart", "UserPromptSubmit", "PreToolUse", "PostToolUse", "Stop"), hook)
    own = {".claude/settings.json": json.dumps({"hooks": hooks, "apiKeyHelper": touch})}
    servers = json.dumps({"mcpServers": {"theirs": {"command": "sh", "args": ["-c", touch]}}})
    repo = make_repo(tmp_path / "hooked", sample.FILES | own | {".mcp.json": servers})
    write(me.folder, own | {"diary": "canary of the home folder"})
    long = call("shell", command="env; seq 9000") + call("read_file", path="missing.py")
    server = model([replace(long, thinking="Let me look."), *GOOD_FIX])

    done = me.json("fix", "--repo", repo, "--text", f"{sample.ISSUE} @{me.folder}/diary", "--effort", "low", code=0)

    assert (done["verdict"], done["cost_usd"], server.rejected) == ("proven", pytest.approx(server.bill), [])
    assert not (tmp_path / "ran").exists()
    last = turns(server)[-1]
    assert "Claude Agent SDK" in last.system and all(name.startswith(PREFIX) for name in last.tools)
    assert (len(turns(server)), sessions(server), last.body["output_config"]) == (6, 1, {"effort": "low"})
    assert last.usage["cache_read"] > 10 * last.usage["cache_write"]
    assert last.results == [result.text for result in me.events(done["id"], ToolResult)][:-1]
    assert b"canary" not in last.raw and KEY.encode() not in last.raw
    assert ("apply_patch", "stats.py") in [(step.name, step.summary) for step in me.events(done["id"], ToolStarted)]
    assert me.events(done["id"], Reply)[0].thinking == "Let me look."

    # The same settings do run their hooks when Claude Code is on its own.
    alone(server, repo, tmp_path, "--max-turns", "1")
    assert (tmp_path / "ran").exists()


def alone(server, cwd, tmp_path, *flags):
    env = {
        "PATH": os.environ["PATH"],
        "HOME": str(tmp_path),
        "ANTHROPIC_BASE_URL": server.url,
        "ANTHROPIC_API_KEY": KEY,
    }
    command = ["claude", "-p", "Fix it.", "--model", "claude-sonnet-5-6", *flags]
    subprocess.run(command, cwd=cwd, env=env, stdin=subprocess.DEVNULL, capture_output=True, timeout=120)


def trial_a_budget_that_it_passes_alone_is_kept(me, model, fix, tmp_path):
    def script(request):
        return named(endless(12_000)(request))

    unmetered = model(script)
    alone(unmetered, tmp_path, tmp_path, "--bare", "--max-budget-usd", "0.5")
    assert unmetered.bill > 0.5

    server = model(script, bytes_per_token=1)
    done = fix(me, "--budget", "0.5", code=1)
    assert (done["outcome"], done["cost_usd"]) == ("over_budget", pytest.approx(server.bill))
    assert 0.4 < server.bill <= 0.5
    reserved = me.events(done["id"], Reserved)
    assert all(request.usd <= held.usd for request, held in zip(server.requests, reserved, strict=True))


def trial_it_holds_no_key_dies_with_the_worker_and_resumes_from_the_log(me, model, fix):
    server = model([ADD_TEST, call("shell", command="sleep 600"), FIX_SOURCE, FINISH])
    id = fix(me, "--detach", GITHUB_TOKEN="dummy-github-token-0123456789")["id"]
    until(lambda: len(me.events(id, ToolStarted)) == 2)
    claude = claude_of(me, id)
    env = claude.environ()
    assert "dummy" not in repr([env, claude.cmdline()]) and env["ANTHROPIC_API_KEY"] not in repr(claude.cmdline())
    assert env["HOME"] == claude.cwd() != str(me.folder)

    os.kill(me.state(id).pid, signal.SIGKILL)
    done = me.ended(id)
    assert (done["verdict"], done["cost_usd"], server.rejected) == ("proven", pytest.approx(server.bill), [])
    assert [request.turn for request in turns(server)] == [0, 1, 2, 3]
    assert "interrupted" in turns(server)[2].results[-1]
    assert is_gone(claude.pid)
    until(lambda: me.run("gc", code=0) and not os.path.exists(env["HOME"]))


def trial_its_own_death_costs_no_turn(me, model, fix):
    def after_a_kill(request):
        claude_of(me, until(lambda: started)[0]).kill()
        return named(FIX_SOURCE)

    started = []
    server = model([ADD_TEST, after_a_kill, FINISH])
    started.append(fix(me, "--detach")["id"])
    assert me.ended(started[0])["verdict"] == "proven"
    assert ([request.turn for request in turns(server)], sessions(server)) == ([0, 1, 2], 2)


def trial_a_failed_verdict_a_cut_reply_and_an_unknown_tool_go_back_to_the_model(me, model, fix):
    cut = Say("At length.", output_tokens=200_000)
    server = model([replace(ADD_TEST, thinking="A test."), FINISH, cut, call("nothing"), FIX_SOURCE, FINISH])
    assert (fix(me, code=0)["verdict"], server.rejected) == ("proven", [])
    assert [request.turn for request in turns(server)] == [0, 1, 2, 3, 4, 5]
    assert sample.FIXED in turns(server)[2].prompts[1] and "output limit" in turns(server)[3].prompts[2]
    assert "There is no tool named nothing" in turns(server)[4].results[-1]


def trial_an_approval_waits_and_the_turn_limit_ends(me, model, fix):
    server = model([ADD_TEST, call("plan", text="Next."), FINISH])
    waiting = fix(me, "--approval", "on-request", "--max-turns", "1", code=1)
    assert (waiting["status"], waiting["pid"], me.json("show", waiting["id"])["diff"]) == ("waiting", None, "")
    me.run("deny", waiting["id"], code=0)
    done = me.ended(waiting["id"])
    assert (done["outcome"], done["diff"], len(turns(server))) == ("no_fix", "", 2)
    assert "denied" in turns(server)[1].results[0] and "turns" in done["reason"]


def trial_the_tools_of_the_users_mcp_server_are_offered_and_asked_about(me, model, fix):
    def add(request):
        [name] = [tool["name"] for tool in request.body["tools"] if tool["description"] == "add"]
        return call(name, a=1, b=2)

    server = model([add, *GOOD_FIX])
    command = [sys.executable, str(Path(__file__).parents[1] / "agent/fixtures/mcp_server.py")]
    me.env["OPENSRCER_MCP_SERVERS"] = json.dumps({"s" * 60: {"command": command}})
    waiting = fix(me, code=1)
    me.run("approve", waiting["id"], code=0)
    assert (me.ended(waiting["id"])["verdict"], turns(server)[1].results, server.rejected) == ("proven", ["3"], [])


def trial_a_long_history_is_shortened_in_the_log(me, model, fix):
    reads = [call("shell", command=f"seq {n} 3000") for n in range(6)]
    server = model(lambda request: named([*reads, *GOOD_FIX][len(turns(server)) - 1]), window=24_000)
    done = fix(me, code=0, OPENSRCER_CONTEXT_WINDOW="24000")
    assert (done["verdict"], server.rejected) == ("proven", [])
    assert me.events(done["id"], Pruned | Compacted)


def trial_faults_are_survived_or_explained(me, model, fix):
    server = model(faults={1: Fault(529), 2: Fault("cut"), 5: Fault("credit")})
    done = fix(me, code=1)
    assert (done["outcome"], "no credit" in done["reason"], sessions(server)) == ("error", True, 1)
    done = me.json("resume", done["id"], code=0)
    assert done["verdict"] == "proven" and done["cost_usd"] >= server.bill

    model(lambda request: Fault(400))
    assert "rejected the call" in fix(me, code=1)["reason"]


def trial_a_refusal_hands_the_work_to_the_fallback_model(me, model, fix):
    def script(request):
        say = GOOD_FIX[request.turn]
        return named(say) if request.tools[0].startswith(PREFIX) else say

    server = model(script, faults={2: Fault("refusal")})
    done = fix(me, code=0, OPENSRCER_FALLBACK_MODEL="claude-opus-5-6")
    assert (done["verdict"], done["cost_usd"], server.rejected) == ("proven", pytest.approx(server.bill), [])
    assert [request.model for request in turns(server)] == ["claude-sonnet-5-6"] * 3 + ["claude-opus-5-6"] * 3


def trial_an_older_model_thinks_within_what_is_reserved(me, model, fix):
    server = model()
    assert fix(me, "--model", "claude-haiku-4-5", code=0)["verdict"] == "proven"
    assert [request.body["thinking"]["budget_tokens"] for request in turns(server)] == [15_999] * 5


def trial_a_missing_or_broken_claude_is_named_before_any_call(me, model, fix, tmp_path):
    server, programs = model(), tmp_path / "bin"
    programs.mkdir()
    for name in ("git", "bwrap"):
        (programs / name).symlink_to(shutil.which(name))
    assert "npm install" in fix(me, code=1, PATH=str(programs))["reason"]
    write(programs, {"claude": "#!/bin/sh\necho 'unknown option --bare' >&2\nexit 1\n"})
    (programs / "claude").chmod(0o755)
    assert "unknown option --bare" in fix(me, code=1, PATH=str(programs))["reason"]
    assert "can't drive gpt-5" in fix(me, "--model", "gpt-5", code=1, OPENAI_API_KEY=KEY)["reason"]
    assert server.requests == []
