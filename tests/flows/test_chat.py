"""`chat`, in a real terminal."""

import threading

import pexpect
import pytest

from tests.sample import ADD_TEST, FIX_SOURCE
from tests.standins.model import Say, call
from tests.support import OPENSRCER, git, until, write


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


def test_a_chat_works_on_a_copy_and_brings_its_change_home(me, serve, repo):
    write(repo, {".gitignore": "ignored.txt\n", "ignored.txt": "canary", ".env": "canary", "draft.py": "UNSAVED = 1\n"})
    look = call("shell", command="cat draft.py ignored.txt .env")
    model = serve(
        me, [look, ADD_TEST + FIX_SOURCE, "It is **fixed**.\x1b[2J", call("shell", command="rm stats.py"), "Gone."]
    )
    chat = Terminal(me, repo)
    screen = chat.type("Fix mean()")
    assert "fixed" in screen
    assert "if values else 0" in screen
    assert "\x1b[2J" not in screen
    assert "UNSAVED" in model.requests[1].text
    assert "canary" not in model.requests[1].text
    assert "else 0" not in (repo / "stats.py").read_text()
    assert "draft.py" not in chat.type("/diff")
    assert "proven" in chat.type("/verify")
    chat.type("/checkpoint good")
    assert "deleted file" in chat.type("Remove it")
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
    model.script = [FIX_SOURCE, "Done."]
    chat.child.send("Just fix it\r")
    chat.child.expect_exact("Allow it?")
    assert "else 0" in chat.type("y")
    chat.leave()
