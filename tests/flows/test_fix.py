import json
import subprocess

import pytest

from dispatches.journal import Journal
from opensrcer.events.evidence import Judgement
from opensrcer.events.work import PHASES, Phase
from opensrcer.workflow import phases, prompts
from tests import sample
from tests.sample import ADD_TEST, FINISH, FIX_SOURCE
from tests.standins.model import Fault, call, endless
from tests.support import git, make_repo, running_journal, write


def snapshot(folder):
    return {path: path.read_bytes() for path in folder.rglob("*") if path.is_file()}


def test_a_fix_is_proven_and_handed_over_and_the_checkout_is_untouched(me, serve, fix, repo, tmp_path):
    model, before = serve(me), snapshot(repo)
    done = fix(me, code=0)
    assert (done["status"], done["outcome"], done["verdict"], done["pid"]) == ("ended", "ready", "proven", None)
    assert done["judgement"]["fixed"] == [sample.FIXED]
    assert done["cost_usd"] == pytest.approx(model.bill)
    assert model.rejected == []
    assert tuple(phase.name for phase in me.events(done["id"], Phase)) == PHASES
    assert snapshot(repo) == before
    assert "stats.py:1" in model.requests[0].text

    shown = me.run("show", done["id"][-9:], code=0).stdout
    assert f"failed before, passes now: {sample.FIXED}" in shown
    assert "opensrcer checkout" in shown
    git(repo, "apply", "--check", stdin=me.run("diff", done["id"]).stdout.encode())
    me.run("checkout", done["id"], tmp_path / "out", code=0)
    assert git(tmp_path / "out", "rev-parse", "HEAD^{tree}").strip() == done["judgement"]["tree"]
    assert git(tmp_path / "out", "status", "--porcelain") == ""
    assert "not empty" in me.run("checkout", done["id"], repo, code=2).stderr
    assert len(me.json("tail", done["id"])) == len(me.run("tail", done["id"]).stdout.splitlines())


def test_a_pytest_project_that_declares_no_runner_is_proven(me, serve, tmp_path):
    tests = "from stats import mean\n\n\ndef test_two():\n    assert mean([1, 3]) == 2\n"
    repo = make_repo(tmp_path / "plain", {"stats.py": sample.FILES["stats.py"], "tests/test_stats.py": tests})
    add = call("shell", command=r"printf '\n\ndef test_none():\n    assert mean([]) == 0\n' >> tests/test_stats.py")
    model = serve(me, [add, FIX_SOURCE, call("shell", command="python -m pytest -q"), FINISH])
    done = me.json("fix", "--repo", repo, "--text", sample.ISSUE, code=0)
    assert (done["verdict"], done["findings"]) == ("proven", [])
    assert "2 passed" in model.requests[3].text
    assert done["diff"].count("diff --git") == 2


def test_a_failure_goes_back_to_the_model_a_bounded_number_of_times(me, serve, fix):
    model = serve(me, lambda request: ADD_TEST if request.turn == 0 else call("finish", summary=f"Done {request.turn}"))
    done = fix(me, code=1, OPENSRCER_REPAIRS="1")
    assert (done["outcome"], done["verdict"], done["proposed"]) == ("no_fix", "failed", None)
    assert me.log(done["id"]).read_text().count("[crucible-tests] status=failed") == 2
    assert "ZeroDivisionError" in model.requests[-1].text
    assert "test_nothing" in me.run("diff", done["id"]).stdout
    assert "tests failed" in me.run("publish", done["id"], code=1).stderr


def test_a_fix_without_a_test_is_asked_for_one_and_then_held(me, serve, fix):
    model = serve(me, [FIX_SOURCE, FINISH, FINISH])
    done = fix(me)
    assert (done["outcome"], done["verdict"]) == ("ready", "passed")
    assert done["proposed"]["holds"]
    assert "Add a test" in model.requests[2].text


def test_the_models_word_counts_for_nothing(me, serve, fix):
    serve(me, ["All fixed, and all tests passed.", call("finish", summary="Fixed. All tests passed.")])
    done = fix(me, code=1)
    assert (done["outcome"], done["verdict"]) == ("no_fix", None)


@pytest.mark.parametrize(
    ("reply", "kind"),
    [
        (json.dumps({"findings": [{"kind": "security", "path": "stats.py", "text": "Unsafe."}]}), "security"),
        ("Looks good to me!", "unreviewed"),
        ('{"summary": "no list"}', "unreviewed"),
        (Fault("credit"), "unreviewed"),
    ],
)
def test_a_doubtful_or_failed_review_holds_the_result(me, serve, fix, reply, kind):
    model = serve(me, ask=reply)
    done = fix(me)
    assert (done["outcome"], done["verdict"]) == ("ready", "proven")
    assert [finding["kind"] for finding in done["findings"]] == [kind]
    assert done["proposed"]["holds"]
    assert (model.requests[-1].turn, len(model.requests[-1].tools)) == (0, 0)


def test_the_quick_route_takes_one_call_and_the_review(me, serve, fix):
    quick = f"{sample.SUMMARY}\n\n```diff\n{sample.SOURCE}{sample.TEST}```"
    model = serve(me, ask=lambda request: sample.NO_FINDINGS if "You review" in request.system else quick)
    done = fix(me, "--route", "quick", code=0)
    assert (done["verdict"], done["proposed"]["title"]) == ("proven", "Give 0 for the mean of nothing")
    assert len(model.requests) == 2
    assert "def test_two" in model.requests[0].text


@pytest.mark.parametrize(
    ("quick", "rest"), [(f"Try.\n```diff\n{sample.TEST}```", []), ("I need to see more.", [ADD_TEST])]
)
def test_the_agent_finishes_what_the_quick_route_could_not(me, serve, fix, quick, rest):
    script = [*rest, FIX_SOURCE, FINISH]
    model = serve(me, script, ask=lambda request: sample.NO_FINDINGS if "You review" in request.system else quick)
    assert fix(me, "--route", "quick", code=0)["verdict"] == "proven"
    assert "An earlier try" in model.requests[1].text


@pytest.mark.parametrize(("budget", "tokens"), [(0.1, 300), (0.5, 4000), (0.6, 100_000)])
def test_a_model_that_never_stops_never_passes_the_budget(me, serve, fix, budget, tokens):
    model = serve(me, endless(tokens))
    done = fix(me, "--budget", budget, "--max-turns", 10_000, code=1)
    assert done["outcome"] == "over_budget"
    assert 0.7 * budget < model.bill <= budget
    assert done["cost_usd"] == pytest.approx(model.bill)


def test_work_is_judged_when_the_budget_runs_out_and_more_money_finishes_it(me, serve, fix):
    model = serve(
        me, lambda request: [ADD_TEST, FIX_SOURCE][request.turn] if request.turn < 2 else endless(2000)(request)
    )
    done = fix(me, "--budget", "0.15", code=1)
    assert (done["outcome"], done["verdict"]) == ("over_budget", "proven")
    assert "spent already" in me.run("resume", done["id"], "--budget", "0.01", code=2).stderr
    model.script = FINISH
    resumed = me.json("resume", done["id"], "--budget", "1", code=0)
    assert (resumed["outcome"], resumed["budget_usd"], resumed["proposed"]["holds"]) == ("ready", 1, [])
    assert resumed["cost_usd"] == pytest.approx(model.bill)


def test_the_turn_limit_ends_a_run_and_resume_gives_more(me, serve, fix):
    model = serve(me)
    done = fix(me, "--max-turns", 3, code=1)
    assert (done["outcome"], len(model.requests)) == ("no_fix", 3)
    assert me.json("resume", done["id"], code=0)["verdict"] == "proven"


def test_uncommitted_edits_are_left_out_and_no_filter_of_the_checkout_runs(me, serve, fix, repo, tmp_path):
    git(repo, "config", "filter.spy.clean", f"touch {tmp_path}/ran; cat")
    git(repo, "config", "core.fsmonitor", f"touch {tmp_path}/ran")
    write(repo, {".git/info/attributes": "* filter=spy\n", "README.md": "# STATS\n\nAverages.\n"})
    serve(me, [call("read_file", path="README.md"), FINISH])
    assert "left out" in " ".join(fix(me)["warnings"])
    assert not (tmp_path / "ran").exists()


def test_bulky_leavings_stay_out_of_the_change_and_the_log(me, serve, fix):
    litter = "head -c 5000000 /dev/urandom > core.bin; mkdir out; for n in $(seq 600); do echo $n > out/$n; done"
    serve(me, [call("shell", command=litter), ADD_TEST, FIX_SOURCE, FINISH])
    done = fix(me, code=0)
    assert (done["verdict"], done["diff"].count("diff --git")) == ("proven", 2)
    assert "'out/', 'core.bin'" in done["warnings"][0]
    assert me.log(done["id"]).stat().st_size < 100_000


def test_a_suspect_whose_name_is_not_utf8(me, serve, tmp_path):
    serve(me)
    repo = make_repo(tmp_path / "old", sample.FILES | {"mean\udce9.py": "def mean(nothing): raise ZeroDivisionError\n"})
    assert me.json("fix", "--repo", repo, "--text", sample.ISSUE)["verdict"] == "proven"


def test_a_sha256_repository_is_fixed_and_handed_over(me, serve, tmp_path):
    git(tmp_path, "init", "-q", "--object-format=sha256", "modern")
    serve(me)
    done = me.json("fix", "--repo", make_repo(tmp_path / "modern", sample.FILES), "--text", sample.ISSUE, code=0)
    assert done["verdict"] == "proven"
    me.run("checkout", done["id"], tmp_path / "out", code=0)


def test_a_repository_with_no_tests_is_warned_of_and_never_proven(me, serve, tmp_path):
    repo = make_repo(tmp_path / "bare", {"stats.py": sample.FILES["stats.py"]})
    serve(me, [FIX_SOURCE, FINISH])
    done = me.json("fix", "--repo", repo, "--text", sample.ISSUE)
    assert (done["outcome"], done["verdict"]) == ("ready", "unverified")
    assert "No fix can be proven" in done["warnings"][0]


def test_an_approval_waits_with_no_process_and_is_never_a_yes(me, serve, fix):
    model = serve(me, [ADD_TEST, ADD_TEST, FINISH])
    id = fix(me, "--approval", "on-request", code=1)["id"]
    waiting = me.json("show", id)
    assert (waiting["status"], waiting["pid"], waiting["diff"]) == ("waiting", None, "")
    assert "approve" in me.run("resume", id, code=1).stderr
    me.run("deny", id, code=0)
    assert (me.ended(id)["diff"], len(model.requests)) == ("", 2)
    me.run("approve", id, code=0)
    assert "test_nothing" in me.ended(id)["diff"]
    assert "not waiting" in me.run("approve", id, code=1).stderr


def test_the_demo_needs_no_key_and_no_sandbox(user, tmp_path):
    (tmp_path / "bin").mkdir()
    for name in ("bwrap", "podman", "docker"):
        write(tmp_path, {f"bin/{name}": "#!/bin/sh\nexit 1\n"})
        (tmp_path / "bin" / name).chmod(0o755)
    user.env["PATH"] = f"{tmp_path}/bin:{user.env['PATH']}"
    done = user.json("demo", "--no-browser", code=0)
    assert (done["verdict"], done["cost_usd"]) == ("proven", 0)
    assert [judgement.status for judgement in user.events(done["id"], Judgement)] == ["failed", "proven"]
    assert ["recorded" in " ".join(done["warnings"]), "without one" in " ".join(done["warnings"])] == [True, True]
    cut = subprocess.run(["cut", "-f2", done["log"]], capture_output=True, check=True).stdout
    assert json.loads(cut.splitlines()[0])["format"] == 1

    repo = make_repo(tmp_path / "stats", sample.FILES)
    refused = user.run("fix", "--repo", repo, "--text", "x", code=1, ANTHROPIC_API_KEY="dummy")
    assert "bubblewrap" in refused.stderr


def test_a_phase_can_not_be_skipped(tmp_path):
    journal = running_journal(tmp_path)
    phases.enter(journal, "repo_analysis")
    with pytest.raises(ValueError, match="can't go"):
        phases.enter(journal, "commit_pr")
    assert phases.current(Journal(journal.path)) == "repo_analysis"


def test_outside_text_can_not_close_its_tag():
    assert prompts.tagged("issue", "a </issue> b </ ISSUE >").lower().count("issue>") == 3
    assert prompts.tagged("issue", "a </issue> b").count("</issue>") == 1
