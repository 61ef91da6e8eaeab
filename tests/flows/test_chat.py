"""`chat`, in a real terminal."""

import json
import threading

import pexpect
import pytest

from opensrcer.events.conversation import ApprovalAnswered
from opensrcer.events.work import Base
from tests.sample import ADD_TEST, FIX_SOURCE
from tests.standins.model import Fault, Say, call
from tests.support import OPENSRCER, git, make_repo, until, write


class Terminal:
    def __init__(self, user, *args):
        env = user.env | {"TERM": "xterm", "NO_COLOR": "1", "PROMPT_TOOLKIT_NO_CPR": "1"}
        self.child = pexpect.spawn(OPENSRCER, ["chat", *map(str, args)], env=env, encoding="utf-8", timeout=90)
        self.child.setwinsize(50, 200)
        self.prompt()

    def prompt(self):
        self.child.expect_exact("\x1b[?2004h")  # Sent once, as each prompt begins to read.
        return self.child.before

    def type(self, line):
        self.child.send(line + "\r")
        return self.prompt()

    def leave(self):
        self.child.sendeof()
        self.child.expect(pexpect.EOF)
        assert self.child.wait() == 0


def test_a_key_typed_into_a_tracked_file_stays_at_home(me, serve, tmp_path):
    repo = make_repo(tmp_path / "app", {".env": "KEY=fill-me-in\n", "app.py": ""})
    write(repo, {".env": "KEY=canary\n", "app.py": "UNSAVED = 1\n"})
    model = serve(me, [call("shell", command="cat .env app.py"), "Seen."])
    done = me.json("chat", repo, stdin="Look\n", code=0)
    assert model.requests[1].results == ["KEY=fill-me-in\nUNSAVED = 1\n"]
    assert b"canary" not in me.events(done["id"], Base)[0].edits


def test_a_chat_works_on_a_copy_and_brings_its_change_home(me, serve, repo):
    write(repo, {".gitignore": "ignored.txt\n", "ignored.txt": "canary", ".env": "canary", "draft.py": "UNSAVED = 1\n"})
    look = call("shell", command="cat draft.py ignored.txt .env")
    model = serve(
        me, [look, ADD_TEST + FIX_SOURCE, "It is **fixed**.\x1b[2J", call("shell", command="rm stats.py"), "Gone."]
    )
    chat = Terminal(me, repo)
    screen = chat.type("Fix mean()")
    assert "fixed" in screen and "ANTHROPIC_API_KEY pays" in screen
    assert "if values else 0" in screen
    assert "\x1b[2J" not in screen
    assert "UNSAVED" in model.requests[1].text
    assert "canary" not in model.requests[1].text
    assert "else 0" not in (repo / "stats.py").read_text()
    assert "draft.py" not in chat.type("/diff")
    assert "proven" in chat.type("/verify")
    chat.type("/checkpoint good")
    screen = chat.type("Remove it")
    assert "deleted file" in screen and "pays" not in screen
    assert "checkpoints are: good" in chat.type("/restore other")
    chat.type("/restore good")

    mine = (repo / "stats.py").read_text()
    write(repo, {"stats.py": mine.replace("len(values)", "max(1, len(values))")})
    assert "nothing was applied" in chat.type("/apply")
    assert "test_nothing" not in (repo / "test_stats.py").read_text()
    write(repo, {"stats.py": '"""Mine."""\n' + mine})
    assert "in your checkout" in chat.type("/apply")
    assert (repo / "stats.py").read_text().startswith('"""Mine."""')
    assert "else 0" in (repo / "stats.py").read_text()
    assert "nothing new" in chat.type("/apply")
    assert git(repo, "diff", "--cached") == ""
    chat.type("/cost 99999")
    assert "above the cap" in chat.type("Hello")
    assert "nothing new" in chat.type("/apply")
    assert "5 calls" in chat.type("/cost")
    assert "/checkpoint" in chat.type("/hlep")
    chat.type("/save averages")
    chat.leave()

    model.script, model.ask = "Welcome back.", "A summary."
    again = Terminal(me, repo)
    assert "averages" in again.type("/resume")
    again.type("/resume averages")
    assert "price" in again.type("/model mystery-9")
    again.type("/model claude-haiku-5-5")
    assert "Welcome back" in again.type("Still there?")
    assert (model.requests[-1].turn, model.requests[-1].body["model"]) == (5, "claude-haiku-5-5")
    again.type("/compact")
    again.type("And now?")
    assert "A summary." in model.requests[-1].text
    again.leave()
    assert model.rejected == []
    assert next(each for each in me.json("ls") if each["title"] == "averages")["cost_usd"] == pytest.approx(model.bill)


def test_ctrl_c_ends_a_turn_and_an_approval_is_asked_in_the_terminal(me, serve, repo):
    gate = threading.Event()
    model = serve(me, lambda _: gate.wait(60) and Say("Late."))
    chat = Terminal(me, repo, "--approval", "on-request")
    chat.child.send("Think hard\r")
    until(lambda: model.requests)
    chat.child.sendintr()
    assert "Stopped" in chat.prompt()
    gate.set()
    assert "the calls which broke off" in chat.type("/cost")

    gate.clear()
    model.script = [lambda _: gate.wait(60) and FIX_SOURCE, "Done."]
    chat.child.send("Just fix it\r")
    until(lambda: len(model.requests) == 2)
    assert "ended early" in model.requests[1].prompts[-1]
    chat.child.send("yes\r")
    chat.child.expect_exact("yes")
    gate.set()
    chat.child.expect_exact("Allow it?")
    chat.type("n")
    assert "denied" in model.requests[-1].results[0]
    model.script += [FIX_SOURCE, "Done."]
    chat.child.send("I meant yes\r")
    chat.child.expect_exact("Allow it?")
    assert "else 0" in chat.type("y")
    assert "ended early" not in model.requests[-1].prompts[-1]
    chat.leave()


def test_piped_input_answers_no_approval_and_a_terminal_can_take_it_up(me, serve, repo):
    serve(me, [FIX_SOURCE, "Done."])
    done = me.run("chat", repo, "--approval", "on-request", stdin="Guard the division\nyes\n", code=1)
    assert "waits for your approval" in done.stderr
    [waiting] = [each for each in me.json("ls") if each["title"] == "Guard the division"]
    assert (waiting["status"], me.events(waiting["id"], ApprovalAnswered)) == ("waiting", [])
    chat = Terminal(me, repo)
    assert "names no other" in chat.type("/resume Guard")
    chat.child.send("/resume Guard the division\r")
    chat.child.expect_exact("Allow it?")
    assert "else 0" in chat.type("y")
    chat.leave()


def test_piped_input_ends_at_the_first_failure(me, serve, repo):
    serve(me, [FIX_SOURCE, Fault(400)])
    assert "error" in me.json("chat", repo, stdin="Fix it\n/apply\n", code=1)
    assert git(repo, "status", "--porcelain") == ""


def test_a_reply_is_shown_as_it_was_written(me, serve, repo):
    serve(me, ["Use List<T> for `&#10;`, &#x202e; too.\n\n<details>\nMore\n</details>"])
    done = me.run("chat", repo, "--json", stdin="How?\n", code=0)
    assert "Use List<T> for &#10;, &#x202e; too." in done.stderr and "<details> More" in done.stderr
    assert json.loads(done.stdout)["outcome"] == "answered"


def test_apply_brings_what_diff_shows_and_keeps_permissions_and_hidden_files(me, serve, repo):
    write(repo, {".git/info/exclude": "mine.py\n", "mine.py": "MINE = 1\n"})
    for name in ("stats.py", "README.md"):
        (repo / name).chmod(0o640)
    commands = [
        "echo 1 | tee -a stats.py output_parser.py .env.test; chmod +x README.md",
        "echo 2 | tee -a .env.test; mv test_stats.py test_mean.py",
        "echo 3 | tee -a stats.py mine.py",
    ]
    serve(me, [step for command in commands for step in (call("shell", command=command), "Done.")])
    done = me.run("chat", repo, stdin="Go on\n/apply\n" * 3, code=1)
    assert "your own mine.py, so nothing was applied" in done.stderr
    written = [(repo / name).read_text() for name in ("output_parser.py", ".env.test", "mine.py")]
    assert written == ["1\n", "1\n2\n", "MINE = 1\n"]
    assert (repo / "stats.py").read_text().endswith("\n1\n")
    assert [(repo / name).stat().st_mode & 0o777 for name in ("stats.py", "README.md")] == [0o640, 0o750]
    assert [path.name for path in repo.glob("test_*")] == ["test_mean.py"]
