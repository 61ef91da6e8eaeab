"""The page as logs grow, and its buttons."""

from playwright.sync_api import expect

from dispatches.events import Batch, Queued
from opensrcer.events.conversation import ApprovalAnswered, ApprovalAsked, Reply, Stream, ToolResult, ToolStarted
from opensrcer.events.work import Answer, Briefed, IssueRead, Note, Phase, Published, Question
from tests.standins.model import KEY
from tests.support import until
from tests.web.browsing import serious_findings, visit
from tests.web.logs import Live


def test_text_streams_and_then_stands_once(host, context):
    live = Live(host, Phase("planning"))
    page = visit(context, host, f"/d/{live.id}")
    live.add(Stream("thinking", "Hm, "), Stream("thinking", "yes."), Stream("text", "It is **"))
    expect(page.locator(".streaming")).to_have_text(["Hm, yes.", "It is **"])
    live.add(Reply("It is **so**.", thinking="Hm, yes."), ToolStarted("1", "shell", "ls"), Stream("output", "a.py"))
    expect(page.locator(".streaming")).to_have_text(["a.py"])
    live.add(ToolResult("1", "shell", "a.py b.py"), Phase("verification"))
    expect(page.locator("[aria-current=step]")).to_have_text("Verify")
    expect(page.locator(".activity > li")).to_have_text(["Plan", "Hm, yes.It is so.", "shelllsa.py b.py", "Verify"])
    page.set_viewport_size({"width": 360, "height": 700})
    assert page.evaluate("document.documentElement.scrollWidth <= innerWidth")
    page.get_by_role("button", name="Raw log").click()
    expect(page.locator(".raw")).to_contain_text("[phase] name=verification")
    with page.expect_download() as download:
        page.get_by_role("button", name="Download").click()
    assert download.value.path().read_bytes() == live.path.read_bytes()
    live.end()


def test_a_restarted_daemon_shows_every_event_once(user, context):
    context.expected.append("net::ERR_")
    live = Live(user, Note("one"))
    page = visit(context, user, f"/d/{live.id}")
    live.add(Note("two"))
    expect(page.locator(".remark")).to_have_text(["one", "two"])
    user.kill_daemon()
    live.add(Note("three"))
    page.get_by_text("Reconnecting…").wait_for()
    user.daemon()
    live.add(Note("four")).end("no_fix", "Nothing worked.")
    expect(page.locator(".activity > li")).to_have_text(["one", "two", "three", "four", "No fix. Nothing worked."])
    expect(page.locator("#connection")).to_be_empty()
    assert user.json("show", live.id)["outcome"] == "no_fix"


def test_ten_tabs_all_follow_and_a_hidden_one_holds_no_stream(host, context):
    live = Live(host)
    tabs = [visit(context, host, f"/d/{live.id}"), *(context.new_page() for _ in range(9))]
    for tab in tabs[1:]:
        tab.goto(tabs[0].url)
        tab.wait_for_selector("h1")
    live.add(Note("for all"))
    for tab in tabs:
        expect(tab.locator(".remark")).to_have_text(["for all"])
    hide = """hidden => {
        Object.defineProperty(document, "hidden", {value: hidden, configurable: true});
        document.dispatchEvent(new Event("visibilitychange"));
    }"""
    for tab in tabs:
        tab.evaluate(hide, True)
    until(lambda: tabs[0].evaluate("navigator.locks.query()")["held"] == [])
    live.add(Note("meanwhile"))
    tabs[0].evaluate(hide, False)
    expect(tabs[0].locator(".remark")).to_have_text(["for all", "meanwhile"])
    live.end()


def test_a_long_log_keeps_the_page_bounded(host, context):
    live = Live(host)
    page = visit(context, host, f"/d/{live.id}")
    live.add(*(Note(f"note {number}") for number in range(650)))
    expect(page.get_by_text("note 649")).to_be_in_viewport()
    assert page.locator(".activity > li").count() == 400
    for number in range(650, 660):  # Dropping the oldest entries moves the pane, which is not a person scrolling up.
        live.add(Note(f"note {number}"))
        expect(page.get_by_text(f"note {number}")).to_be_in_viewport()
    assert page.locator(".activity > li").count() == 400
    page.get_by_role("button", name="Show earlier").click()
    expect(page.locator(".remark")).to_have_text([f"note {number}" for number in range(660)])
    live.end()


def test_an_ask_says_that_it_clones_and_scrolls_to_each_new_question(host, context):
    live = Live(host, kind="ask")
    page = visit(context, host, f"/d/{live.id}")
    page.set_viewport_size({"width": 360, "height": 700})
    expect(page.get_by_text("Cloning the repository…")).to_be_visible()
    expect(page.get_by_label("Your question")).to_be_hidden()
    table = "| Unbreakable | Columns | Everywhere | Here | Also |\n|-|-|-|-|-|\n\n"
    live.add(Briefed([], []), Question("First?"), Answer(table + "Long.\n\n" * 60))
    expect(page.get_by_label("Your question")).to_be_visible()
    assert page.get_by_role("columnheader", name="Unbreakable").bounding_box()["height"] < 40
    assert serious_findings(page) == []
    page.get_by_label("Activity").evaluate(
        "pane => new Promise((done) => {pane.onscrollend = done; pane.scrollTop = 0})"
    )
    live.add(Question("Second?"))
    expect(page.get_by_text("Second?")).to_be_in_viewport()
    live.end()


def test_lists_put_people_first_and_the_buttons_act(user, context):
    page = visit(context, user)
    page.get_by_role("button", name="Run the demo").wait_for()
    assert serious_findings(page) == []
    waiting = Live(user, ApprovalAsked("7", "shell", "make \u202ex"), title="Asks").end(None, "", "waiting")
    spent = Live(user, title="acme/calc#3", subject="3")
    spent.add(IssueRead("Spent", "")).end("over_budget", "Too dear. Export it in your shell.")
    batched, single = (
        Live(user, title=title, batch=batch).end("stopped").add(Queued())
        for title, batch in (("Batched", Batch("night")), ("Single", None))
    )
    expect(page.locator("section:has(h2:text('Needs you')) .title")).to_have_text(["Single", "Batched", "Asks"])
    page.get_by_role("heading", name="Dispatches").click()
    page.keyboard.type("/dear acme")
    expect(page.locator(".title")).to_have_text(["Spent"])
    expect(page.locator(".about")).to_have_text(["Over budget · acme/calc#3 · Too dear."])

    page.get_by_role("link", name="Report").click()
    row = page.locator(".row")
    row.filter(has_text="Batched").get_by_role("button", name="Stop batch…").click()
    page.locator("dialog").get_by_role("button", name="Stop").click()
    until(lambda: user.state(batched.id).outcome == "stopped")
    assert user.state(single.id).status == "queued"
    assert serious_findings(page) == []

    page.get_by_role("link", name="Settings").click()
    page.get_by_label("Anthropic key").fill(KEY)
    page.keyboard.press("Enter")
    page.get_by_text("Saved").wait_for()
    page.go_back()
    page.get_by_role("button", name="Resume all").click()
    until(lambda: user.state(single.id).runs == 2)
    row.filter(has_text="Spent").get_by_role("button", name="Resume…").click()
    page.get_by_label("Total budget").fill("3.5")
    page.keyboard.press("Enter")
    until(lambda: user.state(spent.id).budget_usd == 3.5)

    row.filter(has_text="Asks").get_by_role("link", name="Review").click()
    expect(page.locator("footer pre")).to_have_text("make \\u{202e}x")
    page.get_by_role("button", name="Deny").click()
    [answer] = until(lambda: user.events(waiting.id, ApprovalAnswered))
    assert (answer.id, answer.allowed) == ("7", False)


def test_approve_and_follow_up_reach_the_log(user, context):
    waiting = Live(user, ApprovalAsked("7", "shell", "make")).end(None, "", "waiting")
    published = Live(user, Published("https://example.com/a/b/pull/1", 1, "a/b", "fix", "c", "t")).end("published")
    page = visit(context, user, "/settings")
    for count, name in enumerate(("Anthropic", "GitHub"), 1):
        page.get_by_label(f"{name} key").fill(KEY)
        page.keyboard.press("Enter")
        expect(page.get_by_text("Saved")).to_have_count(count)

    page = visit(context, user, f"/d/{waiting.id}")
    page.get_by_role("button", name="Approve").click()
    [answer] = until(lambda: user.events(waiting.id, ApprovalAnswered))
    assert (answer.id, answer.allowed) == ("7", True)
    expect(page.get_by_role("button", name="Approve")).to_have_count(0)

    page = visit(context, user, f"/d/{published.id}")
    page.get_by_role("button", name="Follow up…").click()
    page.get_by_label("Total budget").fill("3")
    page.keyboard.press("Enter")
    [queued] = until(lambda: [event for event in user.events(published.id, Queued) if event.task == "follow-up"])
    assert queued.budget_usd == 3
    expect(page.locator("dialog")).to_have_count(0)


def test_stop_and_stop_all(host, context):
    one, two = (Live(host).end("stopped").add(Queued()) for _ in range(2))
    page = visit(context, host, f"/d/{one.id}")
    page.get_by_role("button", name="Stop").click()
    page.get_by_role("status").get_by_text("Stopped").wait_for()
    expect(page.locator(".activity .notice").last).to_have_text("Stopped on request.")
    assert host.state(two.id).status == "queued"
    page.get_by_role("link", name="Report").click()
    page.get_by_role("button", name="Stop all…").click()
    page.locator("dialog").get_by_role("button", name="Stop").click()
    until(lambda: host.state(two.id).outcome == "stopped")
