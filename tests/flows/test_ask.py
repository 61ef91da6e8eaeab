import pytest

from opensrcer.cli import client
from opensrcer.git import Repo
from opensrcer.tool import Span
from opensrcer.workflow import citations
from tests.standins.model import KEY, call
from tests.support import make_repo


def test_only_a_line_that_exists_and_was_shown_is_a_valid_citation(me, serve, repo):
    answer = "See `stats.py:2`, stats.py:99, (absent.py:1) and `test_stats.py:3`."
    model = serve(me, [call("read_file", path="stats.py"), answer])
    done = me.json("ask", repo, "How is the mean found?", code=0)
    assert (done["outcome"], done["answer"]) == ("answered", answer)
    assert [(c["path"], c["line"], c["valid"]) for c in done["citations"]] == [
        ("stats.py", 2, True),
        ("stats.py", 99, False),
        ("absent.py", 1, False),
        ("test_stats.py", 3, False),
    ]
    assert done["cost_usd"] == pytest.approx(model.bill)
    assert not {"shell", "apply_patch", "write_file"} & set(model.requests[0].tools)
    assert "stats.py:99  NOT VALID" in me.run("show", done["id"]).stdout

    model.script = "Still `stats.py:1-2`."
    again = {"text": "Sure?", "effort": "low", "keys": {"ANTHROPIC_API_KEY": KEY}, "env": me.env}
    client.post(me.home, f"/api/dispatches/{done['id']}/say", again)
    assert me.ended(done["id"])["citations"][0]["valid"]
    assert model.requests[-1].turn == 2
    assert model.requests[-1].body["output_config"] == {"effort": "low"}


def test_a_question_gets_thirty_turns_at_most(me, serve, repo):
    model = serve(me, lambda request: call("search", pattern=f"word{request.turn}"))
    assert me.json("ask", repo, "Anything?", code=1)["outcome"] == "error"
    assert len(model.requests) == 30


def test_with_no_key_the_answer_is_recorded_and_says_so(me, repo):
    done = me.json("ask", repo, "What is this?", code=0)
    assert "recorded" in done["answer"]
    assert (done["cost_usd"], [citation["valid"] for citation in done["citations"]]) == (0, [True])
    client.post(me.home, f"/api/dispatches/{done['id']}/say", {"text": "And?"})
    assert "ANTHROPIC_API_KEY" in me.ended(done["id"])["reason"]


@pytest.mark.parametrize("name", ["README.rst", "src/main.c"])
def test_the_recorded_answer_cites_a_file_that_the_repository_has(me, tmp_path, name):
    done = me.json("ask", make_repo(tmp_path / "r", {".empty": "", name: "Text\n"}), "What is this?", code=0)
    assert [(citation["path"], citation["valid"]) for citation in done["citations"]] == [(name, True)]


def test_the_demos_answer_has_only_valid_citations(me):
    done = me.ended(client.post(me.home, "/api/dispatches", {"kind": "ask", "demo": True})["id"])
    assert [citation["valid"] for citation in done["citations"]] == [True] * 3


@pytest.mark.parametrize(
    ("answer", "expected"),
    [
        ("a.py:1-4", [("a.py", True)]),
        ("./a.py:2.", [("a.py", True)]),
        ("a.py:4-6 a.py:0 a.py:3-2", [("a.py", False)] * 3),
        ("`my docs/[id].md:1` and Makefile:1", [("my docs/[id].md", True), ("Makefile", False)]),
        ("at 12:30, http://localhost:8080, example.com:443, 127.0.0.1:80, ratio 3:1", []),
        ("`x[self.start:10]`, `docker run redis/redis:7`\n```\nf'{a.cost:8}'\n```", []),
        (
            "```\n# a.py:1, gone.py:2\n```\n`gone.rs:1` gone.go:1",
            [("a.py", True), *((f"gone.{x}", False) for x in ("py", "rs", "go"))],
        ),
        ("`app/(shop)/[id]/page.tsx:3`", [("app/(shop)/[id]/page.tsx", False)]),
        ("../outside.py:1 .git/config:1", [("../outside.py", False), (".git/config", False)]),
    ],
)
def test_what_counts_as_a_citation(tmp_path, answer, expected):
    repo = make_repo(tmp_path / "r", {"a.py": "x\n" * 9, "my docs/[id].md": "x\n", "Makefile": "x\n"})
    shown = [Span("a.py", 3, 4), Span("a.py", 1, 2), Span("a.py", 6, 9), Span("my docs/[id].md", 1, 1)]
    assert [(found.path, found.valid) for found in citations.check(answer, Repo(repo), shown)] == expected
