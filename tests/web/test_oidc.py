import json
import subprocess
import sys
from urllib.parse import parse_qsl, urlsplit

import pytest
import uv

from tests.support import clean_env
from tests.user import User
from tests.web.browsing import ROOT, client, sign_in, stranger
from tests.web.logs import Live

CLAIM = "https://opensrcer.dev/github_token"
PEOPLE = {
    "a": {"email": "A@example.com", "email_verified": True, CLAIM: "dummy-github-token"},
    "b": {"email": "b@example.com", "email_verified": True},
    "unlisted": {"email": "c@example.com", "email_verified": True},
    "unverified": {"email": "b@example.com", "email_verified": False},
    "nameless": {"email": "", "email_verified": True},
}


@pytest.fixture(scope="module")
def issuer(tmp_path_factory):
    env = clean_env(tmp_path_factory.mktemp("issuer"), UV_CACHE_DIR=ROOT / "build/uv")
    command = [uv.find_uv_bin(), "run", "--quiet", "--system-certs", "--python", sys.executable]
    command += [ROOT / "tests/web/issuer.py", json.dumps(PEOPLE)]
    with subprocess.Popen(command, env=env, stdin=subprocess.PIPE, stdout=subprocess.PIPE, text=True) as server:
        address = server.stdout.readline().strip()
        assert address, "The OIDC server did not start."
        yield address


@pytest.fixture(scope="module")
def team(tmp_path_factory, issuer):
    operator = User(tmp_path_factory.mktemp("team"), ANTHROPIC_API_KEY="dummy-operator-key")
    people = '["a@example.com", "B@example.com"]'
    operator.settings(f'[oidc]\nissuer = "{issuer}"\nclient_id = "ours"\nclient_secret = "dummy"\npeople = {people}\n')
    yield operator
    operator.leave()


def authorize(visitor, who, **changes):
    """The address that the issuer sends the browser back to."""
    address = visitor.get("/auth/login").headers["location"]
    query = dict(parse_qsl(urlsplit(address).query))
    assert {"state", "nonce", "code_challenge"} < set(query)
    return visitor.post(address.partition("?")[0], params=query | changes, data={"sub": who}).headers["location"]


def signed_in(team, who):
    visitor = stranger(team)
    sign_in(visitor, visitor.get(authorize(visitor, who)).headers["location"])
    return visitor


def test_a_listed_person_signs_in_and_brings_a_github_token(team, context):
    page = context.new_page()
    page.goto(team.daemon()["url"])
    page.get_by_role("link", name="Sign in").click()
    page.locator("button[name=sub][value=a]").click()
    page.get_by_role("heading", name="Dispatches").wait_for()
    page.get_by_role("link", name="Settings").click()
    page.get_by_text("Signed in as a@example.com").wait_for()
    assert page.locator(".key:has(.badge) b").all_inner_texts() == ["GitHub"]


@pytest.mark.parametrize(
    ("who", "changes", "why"),
    [
        ("unlisted", {}, "unlisted"),
        ("nameless", {}, "unlisted"),
        ("unverified", {}, "unverified"),
        ("a", {"state": "another"}, "failed"),
        ("a", {"nonce": "another"}, "failed"),
    ],
)
def test_nobody_else_gets_in(team, who, changes, why):
    visitor = stranger(team)
    assert visitor.get(authorize(visitor, who, **changes)).headers["location"] == f"/sign-in?refused={why}"


def test_a_callback_works_only_in_the_browser_that_began_it(team):
    assert "refused" in stranger(team).get(authorize(stranger(team), "a")).headers["location"]


def test_a_person_sees_only_their_own_dispatches(team):
    own, *others = (Live(team, owner=owner).end().id for owner in ("a@example.com", "b@example.com", ""))
    visitor = signed_in(team, "a")
    assert [dispatch["id"] for dispatch in visitor.get("/api/dispatches").json()] == [own]
    for listing in ("/api/report", "/api/events?follow=false"):
        text = visitor.get(listing).text
        assert own in text and not any(id in text for id in others)
    paths = client(team).get("/api/openapi.json").json()["paths"]
    for id in others:
        assert visitor.get(f"/api/events?dispatch={id}").status_code == 404
        for path, methods in paths.items():
            body = {"decide": {"allowed": True}, "say": {"text": "x"}}.get(path.rpartition("/")[2], {})
            if "{id}" in path:
                assert visitor.request(*methods, path.format(id=id) + "?path=a", json=body).status_code == 404
    assert len(client(team).get("/api/dispatches").json()) == 3


def test_a_person_gets_nothing_of_the_operators(team):
    visitor = signed_in(team, "b")

    def refusal(**order):
        return visitor.post("/api/dispatches", json=order).json()["error"]

    assert "local path" in refusal(kind="ask", repo=str(team.folder))
    assert "ANTHROPIC_API_KEY" in refusal(issue="acme/widgets#1")
    assert "base_url" in refusal(issue="acme/widgets#1", options={"base_url": "http://127.0.0.1:9"})
    assert visitor.post("/api/links").status_code == 403
