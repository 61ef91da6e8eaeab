"""From paste to result, in Chromium, with the real daemon and workers."""

import pytest
from playwright.sync_api import expect

from tests.standins.github import GitHubStandIn
from tests.standins.model import KEY, ModelServer, Say, call
from tests.support import make_repo
from tests.web.browsing import serious_findings, visit

FILES = {
    "calc.py": "# Sums.\n" * 200 + "def add(a, b):\n    return a - b\n",
    "unread.py": "x = 1\n",
    "test_calc.py": "from calc import add\n\n\ndef test_zero():\n    assert add(1, 0) == 1\n",
}
TEST = "from calc import add\n\n\ndef test_add():\n    assert add(1, 2) == 3\n"
PATCH = "--- a/calc.py\n+++ b/calc.py\n@@ -201,2 +201,2 @@\n def add(a, b):\n-    return a - b\n+    return a + b\n"


@pytest.fixture
def hub(tmp_path, user):
    with GitHubStandIn(tmp_path / "github") as standin:
        user.env |= {"OPENSRCER_GITHUB_URL": standin.url, "OPENSRCER_ROUTE": "agent"}
        yield standin


def with_keys(context, user, **keys):
    page = visit(context, user, "/settings")
    for count, (name, key) in enumerate(keys.items(), 1):
        page.get_by_label(f"{name} key").fill(key)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Saved")).to_have_count(count)
    page.get_by_role("link", name="Dispatches").click()
    return page


def press(page, name):
    page.get_by_role("button", name=name, exact=True).last.click()


def test_an_issue_becomes_a_draft_pull_request(user, hub, context):
    repo = hub.add_repo("acme/calc", FILES)
    issue = repo.add_issue("add <b>subtracts</b>", "<img src=x onerror=alert(1)> ![a](https://images.example/a.png)")
    script = [
        call("plan", text="Add a test, then fix the **sign**.") + call("write_file", path="test_add.py", content=TEST),
        call("apply_patch", diff=PATCH) + call("finish", summary="Make add add\n\nThe sign was wrong."),
    ]
    with ModelServer(script, ask='{"summary": "Fine.", "findings": []}') as model:
        user.env["OPENSRCER_BASE_URL"] = model.url
        page = with_keys(context, user, Anthropic=KEY, GitHub=hub.token)
        page.get_by_label("Issue or repository").fill(issue.url)
        page.get_by_label("Budget").fill("1.5")
        page.keyboard.press("Enter")
        page.get_by_role("button", name="Publish…").wait_for(timeout=200_000)

    expect(page.locator("h1")).to_have_text("add <b>subtracts</b>")
    expect(page.locator(".tests.good")).to_contain_text("test_add")
    expect(page.locator(".total")).to_contain_text("of $1.50")
    assert page.locator("main img").count() == 0
    press(page, "Changes (2)")
    expect(page.locator(".line.added").first).to_contain_text("return a + b")
    assert serious_findings(page) == []
    press(page, "Publish…")
    expect(page.locator("dialog .preview")).to_contain_text("The sign was wrong.")
    assert (serious_findings(page), repo.pulls) == ([], [])
    press(page, "Open draft pull request")
    page.get_by_role("link", name="View pull request").wait_for()
    assert len(repo.pulls) == 1
    page.get_by_role("button", name="Follow up…").wait_for()
    expect(page.locator(".activity .notice.good", has_text="Published")).to_have_count(1)
    page.get_by_text("Tokens and cost of 3 turns").click()
    expect(page.locator(".figures tfoot")).to_contain_text(f"${model.bill:.4f}")
    assert not any(key in log.read_text() for key in (KEY, hub.token) for log in user.home.logs.iterdir())


def test_a_question_gets_checked_citations(user, hub, context):
    hub.add_repo("acme/calc", FILES)
    answer = Say("See `calc.py:202`, calc.py:999, gone.py:1 and unread.py:1. <script>x</script>", thinking="Look.")
    with ModelServer([call("read_file", path="calc.py"), answer, "Again."]) as model:
        user.env["OPENSRCER_BASE_URL"] = model.url
        page = with_keys(context, user, Anthropic=KEY)
        page.get_by_label("Issue or repository").fill(f"{hub.url}/acme/calc/tree/main")
        page.keyboard.press("Enter")
        press(page, "unread.py")
        expect(page.locator(".viewer .line")).to_have_text(["1x = 1"])
        page.locator("h1").click()
        page.keyboard.press("Escape")
        expect(page.get_by_role("button", name="unread.py")).to_be_focused()
        assert model.requests == []

        page.get_by_label("Effort").select_option("high")
        page.locator(".starters button").first.click()
        expect(page.locator("a.citation")).to_have_text(["calc.py:202"])
        expect(page.locator(".citation.invalid s")).to_have_text(["calc.py:999", "gone.py:1", "unread.py:1"])
        expect(page.get_by_text("<script>x</script>")).to_have_count(1)
        page.get_by_role("link", name="calc.py:202").click()
        expect(page.locator(".marked")).to_have_text("202    return a - b")
        expect(page.locator(".marked")).to_be_in_viewport()
        page.emulate_media(color_scheme="dark")
        assert serious_findings(page) == []

        page.get_by_role("status").get_by_text("Answered").wait_for()
        page.get_by_label("Your question").fill("And then?")
        page.keyboard.press("Enter")
        expect(page.locator(".fix-this")).to_have_count(2)
        assert b'"effort":"high"' in model.requests[0].raw.replace(b" ", b"")

        page.locator(".fix-this").first.click()
        assert "calc.py:202" in page.get_by_label("What to fix").input_value()
        press(page, "Start fix")
        page.locator(".phases").wait_for()
    assert [dispatch["kind"] for dispatch in user.json("ls")] == ["fix", "ask"]


def test_with_no_key_an_answer_is_recorded_and_a_fix_asks_for_one(host, context, tmp_path):
    context.expected += ["400", "409"]
    page = visit(context, host)
    page.get_by_label("Issue or repository").fill("--upload-pack=x")
    press(page, "Ask")
    expect(page.get_by_role("alert")).to_contain_text("not a repository's address")
    page.get_by_label("Issue or repository").fill(str(make_repo(tmp_path, FILES | {"README.md": "# Calc\n"})))
    page.get_by_label("Question or task").fill("What is this?")
    press(page, "Fix")
    page.get_by_role("link", name="Add the key in Settings.").wait_for()
    press(page, "Ask")
    page.get_by_text("Recorded answer").wait_for()
    expect(page.locator(".total")).to_contain_text("$0.00 of")
