import json

import pytest

from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.certificates import Authority
from opensrcer.sandbox.clients.found import Registry, basic
from opensrcer.sandbox.gate import Gate, matches
from tests.support import write

LOGIN = basic("me", "canary")


@pytest.fixture
def registry(machine):
    server = machine.server()
    machine.env["PIP_INDEX_URL"] = f"http://me:canary@{server.address}/team/simple"
    return server


def curl(machine, words):
    return machine.run(f"curl -sSfi --noproxy '' {words}", install=True)


@pytest.mark.parametrize(
    ("words", "login"),
    [
        ("URL/team/simple/gem/", LOGIN),
        ("URL/team/packages/1", LOGIN),
        ("URL/files/gem.whl", LOGIN),
        ("-d x URL/team/simple/", None),
        ("URL/api/new-token", None),
        ("--path-as-is URL/team/simple/../../api/new-token", None),
        ("URL/team/simple/%2e%2e/%2e%2e/api/new-token", None),
        ("'URL/api/new-token;.whl'", None),
        ("URL/api/new-token?.whl", None),
    ],
)
def test_credentials_go_only_with_reading_packages(machine, registry, words, login):
    curl(machine, words.replace("URL", registry.url))
    assert [sent for *_, sent in registry.seen] == [login]


def test_nothing_can_be_uploaded(machine, registry):
    assert curl(machine, f"-X PUT {registry.url}/team/simple/gem").code
    assert registry.seen == []


def test_a_reply_gives_no_credential_back(machine, registry):
    registry.pages["/team/simple/a/"] = f'<a href="http://me:canary@{registry.address}/a.whl">'.encode()
    registry.pages["/team/simple/b/"] = f"http://me:canary@{registry.address}/b/"
    output = curl(machine, f"{registry.url}/team/simple/a/ {registry.url}/team/simple/b/").output
    assert f"{registry.url}/a.whl" in output and f"{registry.url}/b/" in output and "canary" not in output


def test_a_host_opens_when_the_registry_leads_there_and_gets_no_credentials(machine, registry):
    mirror, store = machine.server("127.0.0.2"), machine.server("127.0.0.3")
    registry.pages["/team/simple/gem/"] = f"{mirror.url}/gem/"
    mirror.pages["/gem/"] = json.dumps({"files": [{"url": f"{store.url}/gem.whl"}], "versions": ["1"]}).encode()
    store.pages["/gem.whl"] = b"wheel"
    assert "install_hosts" in curl(machine, f"{store.url}/gem.whl").output
    assert curl(machine, f"-L {registry.url}/team/simple/gem/ {store.url}/gem.whl").output.endswith("wheel")
    assert [login for *_, login in mirror.seen + store.seen] == [None, None]


def test_a_file_is_fetched_from_where_it_is_kept_and_that_host_stays_closed(machine, registry):
    store = machine.server("127.0.0.2")
    registry.pages |= {"/gem.whl": "/blobs/1", "/blobs/1": f"{store.url}/1?signed"}
    store.pages["/1?signed"] = b"wheel"
    assert curl(machine, f"{registry.url}/gem.whl").output.endswith("wheel")
    assert "is closed" in curl(machine, f"{store.url}/2").output
    assert [login for *_, login in registry.seen + store.seen] == [LOGIN, LOGIN, None]


def test_what_a_package_says_of_itself_opens_nothing():
    origin = Origin.of("https://registry.test")
    gate = Gate([], [Registry(origin, "", "", index=True)], set())
    version = {"homepage": "https://a.test/a.tgz", "repository": {"url": "https://b.test"}}
    tarballs = ["https://files.test/gem.tgz", "http://localhost:1/gem.tgz", "http://[fe80::1]/gem.tgz"]
    versions = {url: version | {"dist": {"tarball": url}} for url in tarballs}
    gate.follow_index(origin, json.dumps({"versions": versions, "readme": "<a href='https://c.test/c.whl'>"}).encode())
    gate.follow_index(origin, b'{"files": 1, "readme": "<a href=\'https://d.test/d.whl\'>"}')
    gate.follow_index(origin, b"<a href='https://e.test/'>home page</a>")
    assert gate.named == {"files.test:443"}


def test_host_patterns():
    urls = [
        "https://a.test",
        "https://a.test:22",
        "https://xa.test",
        "https://x.b.test",
        "http://c.test:81",
        "http://c.test",
    ]
    allowed = [url for url in urls if matches(Origin.of(url), ["A.test", "*.b.test", "http://c.test:81/path"])]
    assert allowed == ["https://a.test", "https://x.b.test", "http://c.test:81"]


def test_the_users_own_proxy_carries_installs_but_not_loopback(machine, registry):
    authority, company = Authority(), machine.server()
    company.tunnel_to = far = machine.server()
    far.socket = authority.context(Origin.of("https://far.test")).wrap_socket(far.socket, server_side=True)
    far.pages["/"] = registry.pages["/"] = b"reached"
    write(machine.home, {"company.pem": authority.certificate})
    machine.env |= {"HTTPS_PROXY": f"http://me:canary@{company.address}", "http_proxy": company.url}
    machine.env |= {"NODE_EXTRA_CA_CERTS": f"{machine.home}/company.pem", "npm_config_registry": "https://far.test:444"}
    machine.settings["install_hosts"] = ["far.test"]
    output = curl(machine, f"https://far.test/ https://far.test:444/ {registry.url}/; env").output
    assert output.count("reached") == 3 and "me:canary" not in output
    assert company.seen == [("CONNECT", "far.test:443", LOGIN), ("CONNECT", "far.test:444", LOGIN)]


@pytest.mark.parametrize("trusted", [False, True])
def test_a_registry_with_an_unknown_certificate_gets_no_credentials_unless_the_user_trusts_it(machine, trusted):
    server = machine.server(authority=Authority())
    machine.env |= {
        "PIP_INDEX_URL": f"https://me:canary@{server.address}",
        "PIP_TRUSTED_HOST": server.address * trusted,
    }
    output = curl(machine, server.url).output
    assert bool(server.seen) == trusted
    assert ("CERTIFICATE_VERIFY_FAILED" in output) != trusted


def test_an_installs_own_loopback_server_skips_the_proxy(machine):
    serve = "python3 -m http.server -b 127.0.0.1 8000 &>/dev/null &"
    write(machine.tree, {"page": "own"})
    script = f"{serve} until curl -sf http://localhost:8000/page; do sleep 0.02; done"
    assert machine.output(script, install=True, timeout_s=30) == "own"


@pytest.mark.parametrize(
    ("name", "content", "cause"),
    [
        (".pip/pip.conf", "index-url = canary", "pip.conf is not valid"),
        (".pip/pip.conf", "[global]\nindex-url = /gone/canary", "neither a web address nor a folder"),
        (".npmrc", "registry=canary".encode("utf-16"), ".npmrc is not UTF-8"),
        (".cargo/config.toml", 'registries = "canary"', "settings for Cargo"),
        (".yarnrc.yml", "a: [canary", ".yarnrc.yml is not valid"),
    ],
)
def test_settings_that_cannot_be_read_stop_installs_and_are_not_quoted(machine, name, content, cause):
    write(machine.home, {name: content})
    result = machine.run("echo ran", install=True)
    assert result.code and cause in result.output and "canary" not in result.output
    assert machine.output("echo ran") == "ran\n"


def test_a_password_that_spoils_its_address_is_still_withheld(machine):
    machine.env["PIP_INDEX_URL"] = "https://me:canary/x@127.0.0.1:1/simple"
    assert machine.output("echo $PIP_INDEX_URL", install=True) == "https://127.0.0.1:1/simple\n"


def test_yarns_and_gradles_registries_are_opened(machine):
    yarn, gradle = machine.server(), machine.server()
    repository = f"maven {{ url '{gradle.url}/m'; credentials {{ username 'me'; password = findProperty('word') }} }}"
    files = {".gradle/init.d/ours.gradle": repository, ".gradle/gradle.properties": "word=canary"}
    files[".yarnrc.yml"] = f"npmScopes:\n  us:\n    npmRegistryServer: {yarn.url}\n    npmAuthToken: canary\n"
    write(machine.home, files)
    shown = machine.output(f"curl -s {yarn.url}/a {gradle.url}/m/a; cat ~/.yarnrc.yml ~/.gradle/init.d/*", install=True)
    assert yarn.url in shown and gradle.url in shown and "canary" not in shown
    assert yarn.seen + gradle.seen == [("GET", "/a", "Bearer canary"), ("GET", "/m/a", LOGIN)]
