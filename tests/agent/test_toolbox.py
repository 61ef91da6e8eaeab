"""The whole tool set, on a real checkout, in a real sandbox."""

from contextlib import ExitStack, closing
from datetime import UTC, datetime
from types import SimpleNamespace

import msgspec
import pytest

from dispatches import log
from dispatches.events import Created
from dispatches.journal import Journal
from opensrcer.agent.approvals import Waiting
from opensrcer.agent.toolbox import working_tools
from opensrcer.agent.tools.memory import memory_tool
from opensrcer.agent.tools.project import github_tool
from opensrcer.checkout import Checkout, local_origin
from opensrcer.crucible.crucible import Crucible
from opensrcer.events.conversation import ApprovalAnswered, ApprovalAsked, Stream
from opensrcer.events.work import Base
from opensrcer.forge.protocol import Issue
from opensrcer.home import Home
from opensrcer.sandbox.choose import choose
from opensrcer.settings import McpServer, Settings
from opensrcer.tool import ToolError
from tests.agent.test_mcp_client import COMMAND
from tests.standins.model import call
from tests.support import make_repo, write

POLICIES = ["auto", "on-request", "on-failure", "never", "yolo"]


@pytest.fixture
def working(rig, tmp_path):
    with ExitStack() as stack:

        def make(script, files=None, **settings):
            checkout = Checkout(
                tmp_path / "work", local_origin(make_repo(tmp_path / "repo", files or {"a.txt": "a\n"}))
            )
            home = Home()
            sandbox = stack.enter_context(closing(choose(Settings(), home, f"agent-{tmp_path.name}")))

            def tools(run):
                journal = run.journal
                crucible = Crucible(
                    checkout, sandbox, run.settings, home.environments, deadline=journal.deadline, log=journal.append
                )
                stack.callback(crucible.close)
                return stack.enter_context(working_tools(journal, checkout, crucible, run.settings, forge()))

            return rig([*script, "The end."], tools=tools, after_change=checkout.stage, **settings)

        yield make


def forge():
    def issue(number):
        url = f"http://127.0.0.1/{'o/r' if number == 1 else 'o/private'}/issues/{number}"
        return Issue("o/r", number, "It breaks", "Badly.", url, True, False, [], [], 0, datetime.now(UTC))

    repository = SimpleNamespace(url="http://127.0.0.1/o/r")
    return SimpleNamespace(issue=issue, issues=lambda: [issue(1)], pulls=list, repository=lambda: repository)


def test_the_default_tools_are_small(working):
    run = working([])
    run.agent.run()
    [request] = run.server.requests
    assert {"read_file", "shell", "apply_patch", "plan", "finish", "git", "github", "memory"} <= set(request.tools)
    assert not any(name.startswith("web_") for name in request.tools)
    assert len(msgspec.json.encode(request.body["tools"])) < 8000


def test_a_command_gives_its_output_its_code_and_its_timeout(working):
    commands = [r"cat a.txt; printf '\033[31mred\377'", "echo no >&2; exit 3", "seq 100000"]
    late = call("shell", command="echo early; sleep 600", timeout=1)
    run = working([*(call("shell", command=command) for command in commands), late])
    run.agent.run()
    assert run.results[:2] == ["a\nred\ufffd", "no\n[exit code 3]"]
    assert run.results[2].endswith("100000\n") and len(run.results[2]) < 17_000
    assert run.results[3].startswith("early") and run.results[3].endswith("[timed out after 1 s]")
    assert any(event.channel == "output" and "early" in event.text for event in run.journal.all(Stream))


@pytest.mark.parametrize("policy", POLICIES)
def test_under_every_policy_a_command_is_sandboxed_and_a_destructive_one_refused(working, tmp_path, policy):
    look = call("shell", command=f"cat {tmp_path}/home/.opensrcer/.dispatches/*")
    run = working([call("shell", command="rm -rf ./*"), look], approval=policy)
    if policy == "on-request":
        with pytest.raises(Waiting, match="cat "):
            run.agent.run()
        run.resume(ApprovalAnswered(run.journal.last(ApprovalAsked).id, True))
    run.agent.run()
    assert "plainly destructive" in run.results[0]
    assert "No such file" in run.results[1]
    assert (tmp_path / "work/tree/a.txt").exists()


def test_on_failure_opens_one_path_for_one_command(working, tmp_path):
    write(tmp_path, {"data/table.csv": "1,2"})
    plain = {"command": f"cat {tmp_path}/data/table.csv"}
    wider = call("shell", **plain, path=f"{tmp_path}/data")
    refused = [call("shell", **plain, path=f"{tmp_path}/home"), call("shell", **plain, host="*")]
    run = working([wider, call("shell", **plain), *refused, wider, call("shell", **plain)], approval="on-failure")
    with pytest.raises(Waiting):
        run.agent.run()
    [asked] = run.journal.all(ApprovalAsked)
    assert f"path: {tmp_path}/data" in asked.action
    run.resume(ApprovalAnswered(asked.id, True)).run()
    told = ["sandbox first", "No such file", "may hold credentials", "one host name", "1,2", "No such file"]
    assert [part for part, result in zip(told, run.results, strict=True) if part not in result] == []


def test_someone_who_has_signed_in_is_offered_nothing_of_the_machines(tmp_path):
    checkout = Checkout(tmp_path / "work", local_origin(make_repo(tmp_path / "repo", {"a.txt": "a\n"})))
    settings = Settings(approval="on-failure", mcp_servers={"s": McpServer(COMMAND)})
    for owner, offered in (("", True), ("a@example.com", False)):
        journal = Journal(log.create(tmp_path, Created(kind="fix", title="", budget_usd=1, timeout_s=9, owner=owner)))
        with working_tools(journal, checkout, None, settings, None) as tools:
            schemas = {tool.name: tool.schema["properties"] for tool in tools}
        assert ("mcp__s__add" in schemas, "path" in schemas["shell"]) == (offered, offered)


def test_run_tests_gives_crucibles_verdict(working):
    test = "from calc import add\n\ndef test_add():\n    assert add(1, 2) == {}\n"
    files = {"calc.py": "def add(a, b):\n    return a - b\n", "test_old.py": "def test_old():\n    pass\n"}
    script = [
        call("write_file", path="test_calc.py", content=test.format(3)),
        call("edit_file", path="calc.py", old="a - b", new="a + b"),
        call("run_tests"),
        call("briefing"),
    ]
    run = working(script, files)
    run.agent.run()
    assert run.results[2].startswith("proven")
    assert "test_add" in run.results[2]
    assert "pytest" in run.results[3]


def test_github_reads_stay_in_the_repository():
    tool = github_tool(forge())
    assert tool({"kind": "issue", "number": 1}).text == "#1 It breaks (open)\n\nBadly."
    assert (tool({"kind": "issue"}).text, tool({"kind": "pull"}).text) == ("#1 It breaks", "None is open.")
    assert "moved to another repository" in tool({"kind": "issue", "number": 2}).text


def test_memory_is_shared_by_one_persons_dispatches_on_one_branch(tmp_path):
    def dispatch(repo="/r", branch="main", owner=""):
        journal = Journal(log.create(tmp_path, Created(kind="fix", title="", budget_usd=1, timeout_s=9, owner=owner)))
        journal.append(Base(repo, branch, "0" * 40))
        return memory_tool(journal)

    first, second = dispatch(), dispatch()
    for topic, text in (("tests", "slow"), ("style", "tabs"), ("db", "sqlite")):
        first({"topic": topic, "text": text})
    second({"topic": "tests", "text": "use -x"})
    second({"topic": "style"})
    assert dispatch()({}).text == "- db: sqlite\n- tests: use -x"
    for other in (dispatch(repo="/s"), dispatch(branch="dev"), dispatch(owner="a@example.com")):
        assert other({}).text == "There are no notes."
    with pytest.raises(ToolError, match="at most"):
        first({"topic": "long", "text": "x" * 2000})
