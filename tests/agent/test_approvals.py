import pytest

from opensrcer.agent.approvals import Guarded, Waiting
from opensrcer.agent.tools import limits
from opensrcer.events.conversation import ApprovalAnswered, ApprovalAsked
from opensrcer.tool import Tool, ToolError
from tests.standins.model import call
from tests.support import write

EFFECTS = ("read", "write", "command", "github", "fetch", "outside")
TABLE = {
    "auto": "run run run run run ask",
    "on-request": "run ask ask run run ask",
    "on-failure": "run run run run run ask",
    "never": "run run run run run refuse",
    "yolo": "run run run run run run",
}
CASES = [(policy, *pair) for policy, row in TABLE.items() for pair in zip(EFFECTS, row.split(), strict=True)]


@pytest.mark.parametrize("person", ["approves", "denies", "is away"])
@pytest.mark.parametrize(("policy", "effect", "expected"), CASES)
def test_each_policy_against_each_kind_of_action(rig, policy, effect, expected, person):
    ran = []

    def act(what: str) -> str:
        ran.append(what)
        return "Done."

    run = rig([call("act", what="this"), "The end."], tools=[Tool(act, effect)], approval=policy)
    if expected == "ask":
        for _ in range(2):
            with pytest.raises(Waiting):
                run.resume().run()
        [asked] = run.journal.all(ApprovalAsked)
        assert (ran, asked.action, len(run.server.requests)) == ([], "what: this", 1)
        if person == "is away":
            return
        run.resume(ApprovalAnswered(asked.id, person == "approves"))
    assert run.agent.run().kind == "answered"
    allowed = expected == "run" or (expected == "ask" and person == "approves")
    assert (ran, run.results == ["Done."]) == (["this"] * allowed, allowed)
    assert bool(run.journal.all(ApprovalAsked)) == (expected == "ask")


def test_a_yes_counts_for_one_call_that_was_asked_about(rig):
    def act() -> str:
        return "Done."

    run = rig([call("act") + call("act"), "The end."], tools=[Tool(act, "outside")])
    with pytest.raises(Waiting):
        run.agent.run()
    first, second = run.agent.history.pending
    with pytest.raises(Waiting):
        run.resume(ApprovalAnswered(first.id, True), ApprovalAnswered(second.id, True)).run()
    assert run.results == ["Done."]


@pytest.mark.parametrize("failure", [OSError("File name too long"), UnicodeError("Invalid A-label")])
def test_a_guard_that_fails_costs_the_call_and_not_the_run(rig, failure):
    def act() -> str:
        return "Done."

    def guard(_):
        raise failure

    run = rig([call("act"), "The end."], tools=[Guarded(act, "read", guard)])
    assert (run.agent.run().kind, run.results) == ("answered", [str(failure)])


@pytest.mark.parametrize(
    "script",
    [
        "rm -rf /",
        "sudo rm -r -f /*",
        "ls && rm -fr ~",
        'ls\n/bin/rm --recursive "$HOME"',
        "rm -rf .",
        "X=1 rm -rf ./*",
        "bash -c 'rm -rf /work/tree'",
        "chmod -R 777 /",
        "mkfs.ext4 disk",
        "dd if=/dev/zero of=/dev/sda",
        ":(){ :|:& };:",
        "# that's all\nrm -rf /",
        "rm -rf * # that's all",
        "echo '  #'; rm -rf /",
        "bash -lc 'rm -rf /'",
        "timeout 5 rm -rf /",
        "find . -delete",
    ],
)
def test_the_check_refuses_plainly_destructive_text(script):
    with pytest.raises(ToolError, match="plainly destructive"):
        limits.refuse_destructive(script)


@pytest.mark.parametrize(
    "script",
    [
        "rm -rf build/ ./dist /tmp/x",
        "grep -r 'rm -rf /' .",
        "cat > t.sh <<'END'\nrm -rf /\nEND\nls",
        "chmod -R u+w .",
        "find . -name '*.pyc' -exec rm -rf {} +",
        "echo it's",
        "rm -rf build # and not . or /",
        "find . -name '*.pyc' -delete",
    ],
)
def test_the_check_lets_ordinary_commands_be(script):
    assert limits.refuse_destructive(script) is None


@pytest.mark.parametrize(
    "path",
    ["home", "home/.opensrcer", "home/.opensrcer/daemon.json", "home/.config/x", "app", "app/.env", "link", "", "gone"],
)
def test_no_command_may_be_shown_a_path_that_can_hold_a_secret(tmp_path, path):
    write(tmp_path, dict.fromkeys(["home/.opensrcer/daemon.json", "home/.config/x", "app/.env", "data/a.csv"], ""))
    (tmp_path / "link").symlink_to(tmp_path / "home/.opensrcer")
    limits.check_readable(tmp_path / "data", tmp_path / "home/.opensrcer")
    with pytest.raises(ToolError):
        limits.check_readable(tmp_path / path, tmp_path / "home/.opensrcer")
