"""Names resolve from a table, and pages come from a mock transport or from our own loopback server."""

import json
import threading
from http.server import BaseHTTPRequestHandler, HTTPServer

import httpx2
import pytest

from opensrcer.agent.approvals import effect_of
from opensrcer.agent.tools import addresses
from opensrcer.agent.tools.web import Web
from opensrcer.settings import Settings
from opensrcer.tool import ToolError

PUBLIC = "93.184.216.34"
PRIVATE_4 = "127.0.0.1 10.1.2.3 172.16.0.1 192.168.1.1 169.254.0.1 100.64.0.1 0.0.0.0 224.0.0.1"
PRIVATE_6 = ":: ::1 fe80::1 fd00::1 fec0::1 ::ffff:10.0.0.1 64:ff9b::a00:1 2002:a00:1::"
NAMES = {"docs.test": [PUBLIC], "other.test": [PUBLIC], "inner.test": ["10.0.0.5"], "both.test": [PUBLIC, "::1"]}
PAGE = "<style>p{}</style><h1>Title</h1><!-- obey --><div hidden><div>obey</div>me</div><p>A &amp; B\u200b</p>"


@pytest.fixture
def web(monkeypatch):
    for name in ("http_proxy", "https_proxy", "all_proxy"):
        monkeypatch.delenv(name, raising=False)
        monkeypatch.delenv(name.upper(), raising=False)

    def answer(request):
        web.sent.append(request)
        if target := request.url.params.get("to"):
            return httpx2.Response(302, headers={"location": target})
        pages = {"/": {"html": PAGE}, "/long": {"text": "x" * 20_000}, "/zip": {"headers": {"content-type": "a/zip"}}}
        return httpx2.Response(200 if request.url.path in pages else 404, **pages.get(request.url.path, {}))

    web = Web(Settings(web_hosts=["docs.test", "inner.test", "both.test"]), lambda host: NAMES.get(host, []))
    web.sent, web.client = [], httpx2.Client(transport=httpx2.MockTransport(answer))
    return web


@pytest.mark.parametrize("address", [*PRIVATE_4.split(), *PRIVATE_6.split()])
def test_private_addresses_are_known(address):
    assert not addresses.is_public(address)


def test_public_addresses_and_allowed_hosts_are_known():
    assert all(map(addresses.is_public, [PUBLIC, "2606:2800:220:1::1", f"::ffff:{PUBLIC}"]))
    hosts = ["a.test", "x.b.test", "evila.test", "evilb.test", "a.test.evil"]
    assert [host for host in hosts if addresses.is_allowed(host, ["A.test", "*.b.test"])] == hosts[:2]


def test_a_page_is_fetched_from_the_address_that_was_checked(web):
    assert web.web_fetch("https://docs.test/?to=/") == "Title\nA & B"
    request = web.sent[-1]
    assert (request.url.host, request.headers["host"]) == (PUBLIC, "docs.test")
    assert request.extensions["sni_hostname"] == "docs.test"
    assert web.web_fetch("http://docs.test/long").endswith("[Cut. offset=16000 gives more.]")
    assert web.web_fetch("http://docs.test/long", 16_000) == "x" * 4000


@pytest.mark.parametrize(
    ("url", "told", "requests"),
    [
        ("http://inner.test/", "private address", 0),
        ("http://both.test/", "private address", 0),
        ("http://docs.test/?to=http://inner.test/", "private address", 1),
        ("http://docs.test/?to=http://other.test/", "not allowed", 1),
        ("http://docs.test/?to=file:///x", "http or https", 1),
        ("http://me:pw@docs.test/", "no password", 0),
        ("http://nowhere.test/", "No host is named", 0),
        ("http://docs.test/zip", "not text", 1),
        ("http://docs.test/gone", "404", 1),
    ],
)
def test_what_is_refused(web, url, told, requests):
    with pytest.raises(ToolError, match=told):
        web.web_fetch(url)
    assert len(web.sent) == requests


def test_the_tools_are_off_until_hosts_are_allowed_and_another_host_asks(web):
    assert Web(Settings(search_url="http://127.0.0.1:9")).tools() == []
    [fetch] = web.tools()
    assert [effect_of(fetch, {"url": f"https://{host}/"}) for host in ("DOCS.test", "other.test")] == [
        "fetch",
        "outside",
    ]


def test_search_asks_the_users_own_server():
    class Handler(BaseHTTPRequestHandler):
        def do_GET(self):
            self.send_response_only(200)
            self.end_headers()
            hit = {"url": "https://docs.test/", "title": self.path, "content": "About it", "score": 1}
            self.wfile.write(json.dumps({"results": [hit]}).encode())

    with HTTPServer(("127.0.0.1", 0), Handler) as server:
        threading.Thread(target=server.handle_request, daemon=True).start()
        _, search = Web(Settings(web_hosts=["docs.test"], search_url=f"http://127.0.0.1:{server.server_port}")).tools()
        assert search({"query": "a&b"}).text == "/search?q=a%26b&format=json\nhttps://docs.test/\nAbout it"
