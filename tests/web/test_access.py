import base64
import re
import socket
import time

import pytest
from starlette.requests import Request
from starlette.responses import Response

from opensrcer.daemon import auth
from opensrcer.daemon.app import route
from opensrcer.daemon.guard import Guard
from opensrcer.daemon.sealed import SealedKeys
from tests.support import make_repo
from tests.web.browsing import link, sign_in, stranger
from tests.web.logs import Live

KEY = "dummy-model-key-0123456789"


def statuses(visitor, id, endpoints, **headers):
    return {visitor.request(e.method, e.path.format(id=id), headers=headers).status_code for e in endpoints}


@pytest.fixture
def visitor(host):
    with stranger(host) as made:
        yield made


def test_no_route_gives_data_without_the_secret_or_both_halves_of_a_session(host, visitor):
    id, private = Live(host).end().id, [endpoint for endpoint in route if not endpoint.public]
    assert {e.path for e in route if e.public} == {"/api/session"}
    assert statuses(visitor, id, private) == {401}
    assert statuses(visitor, id, private, Authorization="Bearer wrong") == {401}
    sign_in(visitor, link(host))
    assert visitor.get(f"/api/dispatches/{id}").status_code == 200

    token, [cookie] = visitor.headers.pop("X-Session-Token"), visitor.cookies.values()
    assert statuses(visitor, id, private) == {401}
    assert statuses(visitor, id, private, **{"X-Session-Token": cookie}) == {401}
    assert visitor.get("/api/session").json() == {"account": None, "oidc": False}
    visitor.cookies.clear()
    assert statuses(visitor, id, private, **{"X-Session-Token": token}) == {401}


@pytest.mark.parametrize(
    "header",
    [{"Host": name} for name in ("rebound.example", "localhost.example", "192.0.2.1", "[")]
    + [{"Origin": name} for name in ("http://other.example", "http://127.0.0.1:1", "null")],
)
def test_a_foreign_host_or_origin_is_refused_even_with_the_secret(api, header):
    assert statuses(api, "any", route, **header) == {403}
    assert api.get("/", headers=header).status_code == 403


@pytest.mark.parametrize("place", ["localhost:9000", "127.0.0.1:1", "[::1]:8080"])
def test_a_forwarded_port_works(api, place):
    reply = api.post("/api/links", headers={"Host": place, "Origin": f"http://{place}"})
    assert reply.json()["url"].startswith(f"http://{place}/sign-in#")


def test_settings_widen_the_checks_and_no_further():
    def fault(guard, **headers):
        return guard._fault(headers)

    public, everywhere = Guard(None, "127.0.0.1", "https://Fix.example/"), Guard(None, "0.0.0.0", "")
    assert not fault(public, host="fix.example", origin="https://fix.example")
    assert not fault(public, host="127.0.0.1:7717", origin="https://fix.example")
    assert fault(public, host="fix.example", origin="https://other.example")
    assert fault(public, host="other.example")
    assert not fault(everywhere, host="192.0.2.1:7717")
    assert fault(everywhere, host="rebound.example")


def test_a_link_works_once_and_leads_only_to_our_own_pages(host, api, visitor):
    address = link(host, "/d/abc")
    reply = sign_in(visitor, address)
    assert reply.json()["path"] == "/d/abc"
    assert re.search("HttpOnly.*SameSite=strict", reply.headers["set-cookie"])
    assert visitor.post("/api/session", json={"code": address.partition("#")[2]}).status_code == 401
    assert visitor.post("/api/links").status_code == 403
    for path in ("//other.example", "https://other.example", "/\\other.example"):
        assert api.post("/api/links", json={"path": path}).status_code == 400
    visitor.delete("/api/session")
    assert visitor.get("/api/dispatches").status_code == 401


def test_keys_are_sealed_never_sent_back_and_asked_for_again_if_altered(host, visitor, tmp_path):
    sign_in(visitor, link(host))
    reply = visitor.put("/api/keys", json={"keys": {"ANTHROPIC_API_KEY": f" {KEY}\n"}})
    [cookie] = [cookie for cookie in visitor.cookies.jar if "keys" in cookie.name]
    assert re.search("HttpOnly.*SameSite=strict", reply.headers["set-cookie"])
    assert KEY.encode() not in reply.content + base64.urlsafe_b64decode(cookie.value + "==")
    assert visitor.get("/api/session").json()["account"]["keys"]["ANTHROPIC_API_KEY"] is True
    assert not any(KEY.encode() in file.read_bytes() for file in host.home.root.glob("*") if file.is_file())

    cookie.value = cookie.value[:30] + ("A" if cookie.value[30] != "A" else "B") + cookie.value[31:]
    assert visitor.get("/api/session").json()["account"]["keys"]["ANTHROPIC_API_KEY"] is False
    refused = visitor.post("/api/dispatches", json={"repo": str(make_repo(tmp_path, {"a": ""})), "text": "Fix it"})
    assert "ANTHROPIC_API_KEY" in refused.json()["error"]


@pytest.mark.parametrize("keys", [{"PATH": "x"}, {"GITHUB_TOKEN": "two words"}, {"GITHUB_TOKEN": "x" * 5000}])
def test_what_is_no_key_is_refused(host, visitor, keys):
    sign_in(visitor, link(host))
    assert visitor.put("/api/keys", json={"keys": keys}).status_code == 400


def request(response=None, token=""):
    cookie = response.headers["set-cookie"].partition(";")[0] if response else ""
    return Request({"type": "http", "headers": [(b"cookie", cookie.encode()), (b"x-session-token", token.encode())]})


def test_sessions_links_and_keys_expire_and_belong_to_one_person(monkeypatch):
    sessions, sealed = auth.Sessions("secret", ["a@example.com"]), SealedKeys("secret")
    session, keys, code = Response(), Response(), sessions.invite(auth.Admission("", "/")).partition("#")[2]
    token = sessions.begin(request(), session, "a@example.com")
    sealed.write(request(), keys, "a@example.com", {"GITHUB_TOKEN": KEY})
    assert sessions.caller(request(session, token)).owner == "a@example.com"
    assert sessions.caller(request(session, sessions.begin(request(), Response(), ""))) is None
    assert auth.Sessions("secret", []).caller(request(session, token)) is None
    assert sealed.read(request(keys), "a@example.com") == {"GITHUB_TOKEN": KEY}
    assert sealed.read(request(keys), "b@example.com") == {}

    later = time.time() + auth.LIFE_S + 60
    for clock in ("time", "monotonic"):
        monkeypatch.setattr(time, clock, lambda: later)
    assert sessions.caller(request(session, token)) is None
    assert sealed.read(request(keys), "a@example.com") == {}
    with pytest.raises(auth.SignInNeeded):
        sessions.redeem(code)


def test_an_oversized_request_is_refused_before_it_is_sent(host):
    daemon = host.daemon()
    head = f"POST /api/dispatches HTTP/1.1\r\nHost: localhost\r\nAuthorization: Bearer {daemon['secret']}\r\n"
    with socket.create_connection(("127.0.0.1", daemon["port"]), 60) as connection:
        connection.sendall(f"{head}Content-Length: {10**10}\r\n\r\n".encode())
        assert connection.recv(12) == b"HTTP/1.1 413"


@pytest.mark.parametrize(
    ("body", "cause"),
    [(b"{", "truncated"), (b"[]", "object"), (b'{"budgte": 1}', "budgte"), (b'{"text": "\xff"}', "fit")],
)
def test_a_bad_body_is_named(api, body, cause):
    reply = api.post("/api/dispatches", content=body)
    assert (reply.status_code, cause in reply.json()["error"]) == (400, True)


def test_pages_have_a_strict_policy(visitor):
    policy = visitor.get("/").headers["content-security-policy"]
    assert "default-src 'none'" in policy and "unsafe" not in policy and "http" not in policy
