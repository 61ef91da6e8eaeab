import json
import os
import subprocess

import pytest

from dispatches import log
from dispatches.events import Settled
from opensrcer import views
from opensrcer.daemon import openapi, timeline
from opensrcer.daemon.app import route
from opensrcer.events.conversation import Reply, Stream, ToolResult, ToolStarted
from opensrcer.events.evidence import Judgement
from opensrcer.events.work import Note
from tests.web.browsing import ROOT
from tests.web.logs import Live


def _lines(reply):
    """Only a line feed ends a line of SSE, which `iter_lines` doesn't know."""
    rest = b""
    for chunk in reply.iter_bytes():
        *whole, rest = (rest + chunk).split(b"\n")
        yield from whole


def messages(reply, kind):
    found = (json.loads(line[6:]) for line in _lines(reply) if line.startswith(b"data: "))
    return (message for message in found if message["type"] == kind)


def test_a_stream_dropped_after_any_event_goes_on_with_the_next(host, api):
    live, cursor, seen = Live(host), "", []
    for number in range(6):
        with api.stream("GET", f"/api/events?dispatch={live.id}", headers={"Last-Event-ID": cursor}) as reply:
            live.add(Note(f"note {number}\r\n\ndata: \u2028"))
            line = next(messages(reply, "line"))
        cursor = line["id"]
        seen.append(line["event"].get("text", line["event"]["type"])[:7].strip())
    assert seen == ["created", "granted", "note 0", "note 1", "note 2", "note 3"]
    live.end()


def test_half_a_line_waits_and_a_damaged_one_is_reported(host, api):
    live = Live(host)
    with live.path.open("ab") as file:
        file.write(b'garbage\n[new]\t{"type":"from-the-future"}\nhalf')
    reply = api.get(f"/api/events?dispatch={live.id}&follow=false")
    assert [line["event"]["type"] for line in messages(reply, "line")] == ["created", "granted", "Damaged"]
    assert next(messages(reply, "detail"))["detail"]["damaged_lines"] == 1
    live.end()


def test_streamed_text_that_is_torn_counts_as_damage(user):
    live = Live(user, Stream("text", "whole"), Stream("text", "torn"))
    os.truncate(live.path, live.path.stat().st_size - 3)
    assert views.detail(live.add(Note("next")).path).damaged_lines == 1
    live.end()


@pytest.mark.parametrize("cursor", ["7", "-1", "999999999", "9" * 30, "x"])
def test_a_cursor_that_is_no_events_id_is_refused(host, api, cursor):
    for query in (f"dispatch={Live(host).end().id}", ""):
        assert api.get(f"/api/events?{query}", headers={"Last-Event-ID": cursor}).status_code == 400


def test_the_stream_of_summaries_brings_what_changed_while_it_was_down(host, api):
    first = Live(host)
    cursor = list(messages(api.get("/api/events?follow=false"), "summary"))[-1]["id"]
    first.end("stopped")
    with api.stream("GET", "/api/events", headers={"Last-Event-ID": cursor}) as reply:
        stream = (message["summary"] for message in messages(reply, "summary"))
        assert next(summary for summary in stream if summary["id"] == first.id)["outcome"] == "stopped"
        second = Live(host, title="Later").end()
        assert next(summary for summary in stream if summary["id"] == second.id)["title"] == "Later"


def test_pages_give_each_event_once_and_streamed_text_only_while_it_is_live(host, api):
    turns = [event for n in range(timeline.PAGE_LINES + 50) for event in (Stream("text", "x"), Reply(str(n)))]
    live = Live(host, *turns, Stream("text", "live"))
    last = api.get(f"/api/dispatches/{live.id}/lines").json()
    first = api.get(f"/api/dispatches/{live.id}/lines", params={"before": last["start"]}).json()
    texts = [line["event"].get("text") for line in first["lines"] + last["lines"]]
    assert texts == [None, None, *map(str, range(timeline.PAGE_LINES + 50)), "live"]
    assert (first["start"], last["end"]) == (0, live.path.stat().st_size)
    assert api.get(f"/api/dispatches/{live.id}/log").content == live.path.read_bytes()
    assert api.get(f"/api/dispatches/{live.id}/log?last=1").content == list(log.Tail(live.path).lines())[-1]
    live.end()


@pytest.mark.parametrize("notes", range(3))
def test_a_page_never_parts_a_call_from_its_result(host, api, notes):
    turn = (Reply(""), ToolStarted("1", "shell", "ls"), ToolResult("1", "shell", "a.py"))
    live = Live(host, *turn * (timeline.PAGE_LINES // 2), *[Note("x")] * notes).end()
    page = api.get(f"/api/dispatches/{live.id}/lines").json()
    assert (page["start"] > 0, page["lines"][0]["event"]["type"]) == (True, "reply")


def test_the_demo_is_no_part_of_the_price_of_a_proven_fix(user):
    proven = Judgement(status="proven", reason="")
    Live(user, Settled("1", 0.5, 0.5), proven).end()
    Live(user, proven, free=True).end()
    report = views.report(user.home)
    assert (report.proven, report.usd_per_proven_fix) == (1, 0.5)


def test_a_file_that_is_no_log_is_named_and_harms_nothing(host, api):
    host.log("empty").touch()
    for path in ("", "/lines", "/log"):
        assert "holds no event" in api.get(f"/api/dispatches/empty{path}").json()["error"]
    assert api.get("/api/events?follow=false").status_code == 200


def test_the_published_document_is_current_and_the_scripts_fit_it():
    published = json.loads((ROOT / "docs/openapi.json").read_text())
    assert published == openapi.document(route), "Run: python -m opensrcer.daemon.openapi > docs/openapi.json"
    checked = subprocess.run(["npm", "run", "--silent", "check"], cwd=ROOT, capture_output=True, text=True)
    assert checked.returncode == 0, checked.stdout + checked.stderr
