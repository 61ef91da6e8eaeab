"""Each gets a line or two that name the cause, before any money is spent."""

import json

import pytest

from tests.support import git


def refusal(done):
    assert "Traceback" not in done.stderr
    assert 1 <= len(done.stderr.splitlines()) <= 2
    return done.stderr


@pytest.mark.parametrize(
    ("flags", "cause"),
    [
        (["--budget", "-1"], "--budget must be a number of dollars"),
        (["--budget", "nan"], "--budget must be"),
        (["--budget", "inf"], "--budget must be"),
        (["--budget", "1,50"], "--budget must be"),
        (["--budget", "5000"], "above the cap"),
        (["--timeout", "10"], "with its unit"),
        (["--timeout", "999999d"], "shorter"),
        (["--text", "caf\udce9"], "not UTF-8"),
        (["--max-turns", "0"], "max_turns"),
        (["--effort", "lots"], "effort"),
        (["--base-url", "localhost:1"], "http or https"),
        (["--base=--upload-pack=x"], "can't be the name of a branch"),
        (["--file", "x"], "either --text or --file"),
        (["--label", "bug"], "no option of a batch"),
        (["--nonsense"], "unrecognized"),
    ],
)
def test_wrong_usage(me, serve, repo, flags, cause):
    model = serve(me)
    assert cause in refusal(me.run("fix", "--repo", repo, "--text", "A bug", *flags, code=2))
    assert model.requests == []


@pytest.mark.parametrize(
    ("words", "cause"),
    [
        (["fix"], "Give an issue"),
        (["fix", "not an address"], "owner/repo#12"),
        (["fix", "owner/repo"], "owner/repo#12"),
        (["fix", "owner/repo/pull/3"], "a pull request"),
        (["fix", "--repo", "nowhere", "--text", "A bug"], "not a folder"),
        (["fix", "--repo", ".", "--text", "<!-- hidden -->"], "Say what to fix"),
        (["config", "ANTHROPIC_API_KEY", "dummy"], "keys are never settings"),
        (["stop"], "Say what to stop"),
        (["frobnicate"], "invalid choice"),
    ],
)
def test_wrong_commands(me, serve, words, cause):
    serve(me)
    assert cause in refusal(me.run(*words, code=2))


@pytest.mark.parametrize(
    ("flags", "env", "cause"),
    [
        ([], {"ANTHROPIC_API_KEY": ""}, "ANTHROPIC_API_KEY"),
        ([], {"ANTHROPIC_API_KEY": "dummy-but-wrong-key"}, "ANTHROPIC_API_KEY"),
        (["--model", "mystery-9"], {}, "price"),
        (["--publish"], {}, "GITHUB_TOKEN"),
        (["--publish"], {"GITHUB_TOKEN": "dummy"}, "no remote"),
        (["--base", "absent"], {}, "no branch named absent"),
    ],
)
def test_what_is_missing_is_named(me, serve, repo, flags, env, cause):
    model = serve(me)
    assert cause in refusal(me.run("fix", "--repo", repo, "--text", "A bug", *flags, code=1, **env))
    assert model.bill == 0


def test_a_folder_with_no_git_or_no_commits(me, serve, tmp_path):
    model = serve(me)
    assert "git init" in refusal(me.run("fix", "--repo", tmp_path, "--text", "A bug", code=1))
    git(tmp_path, "init", "-q")
    assert "no commits" in refusal(me.run("fix", "--repo", tmp_path, "--text", "A bug", code=1))
    assert model.requests == []


def test_an_unknown_id_is_one_json_value_too(me):
    assert "No dispatch" in me.json("show", "zzz", code=1)["error"]


@pytest.mark.parametrize("words", [["frobnicate"], ["show"], ["ls", "--nonsense"], ["issues", "a/b", "--limit", "0"]])
def test_wrong_usage_is_one_json_value_too(me, words):
    assert "--help" in me.json(*words, code=2)["error"]


def test_json_may_come_first(me):
    assert "complete" in json.loads(me.run("--json", "completion", "bash", code=0).stdout)["script"]


def test_a_brief_from_one_folder_covers_the_checkout(me, repo):
    (repo / "docs").mkdir()
    assert me.json("brief", repo / "docs", code=0) == me.json("brief", repo, code=0)


def test_colours_in_a_pasted_traceback_go_whole(me, serve, repo):
    serve(me, "No.")
    done = me.json("fix", "--repo", repo, "--file", "-", stdin="\x1b[1;31mKeyError\x1b[0m in \x1b[35mmean\x1b[m")
    assert done["request"]["text"] == "KeyError in mean"


def test_a_terminal_that_is_not_utf_8_gets_what_it_can_show(me, serve, repo):
    serve(me, "No.")
    done = me.run("fix", "--repo", repo, "--text", "A \N{EM DASH} bug", code=1, PYTHONIOENCODING="ascii")
    assert "no_fix: A ? bug" in done.stdout


def test_a_missing_file_and_one_in_another_encoding(me, serve, repo, tmp_path):
    assert "No such file" in refusal(me.run("fix", "--repo", repo, "--file", tmp_path / "absent", code=1))
    (tmp_path / "wide.txt").write_text("A bug", encoding="utf-16")
    assert "UTF-8" in refusal(me.run("fix", "--repo", repo, "--file", tmp_path / "wide.txt", code=2))


def test_control_characters_in_outside_text_never_reach_the_terminal(me, serve, repo):
    serve(me, ["\x1b[2Jno", "\x1b]0;title\x07no"])
    done = me.run("fix", "--repo", repo, "--text", "A bug", code=1)
    id = me.json("ls")[0]["id"]
    for output in (done, me.run("show", id), me.run("tail", id), me.run("report"), me.run("report", "--markdown")):
        assert "\x1b" not in output.stdout + output.stderr
