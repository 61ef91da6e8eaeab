"""Real package clients, against private registries on loopback."""

import hashlib
import io
import json
import sys
import tarfile
import zipfile
from pathlib import Path

import pytest
import uv

from opensrcer.sandbox.certificates import Authority
from opensrcer.sandbox.clients.found import basic
from tests.support import write

LOGIN = basic("me", "canary")
WHEEL = "gem-1.0-py3-none-any.whl"
UV = uv.find_uv_bin()
PIP = f"{Path(sys.executable).resolve()} -m pip install -q --target got gem"
UV_PIP = f"{UV} pip install -q --target got gem"


def zipped(files):
    data = io.BytesIO()
    with zipfile.ZipFile(data, "w") as archive:
        for name, text in files.items():
            archive.writestr(name, text)
    return data.getvalue()


def tarred(files):
    data = io.BytesIO()
    with tarfile.open(fileobj=data, mode="w:gz") as archive:
        for name, text in files.items():
            entry = tarfile.TarInfo(name)
            entry.size = len(text)
            archive.addfile(entry, io.BytesIO(text.encode()))
    return data.getvalue()


def wheel(version="1.0"):
    about = {"METADATA": f"Metadata-Version: 2.1\nName: gem\nVersion: {version}\n", "RECORD": ""}
    about["WHEEL"] = "Wheel-Version: 1.0\nRoot-Is-Purelib: true\nTag: py3-none-any\n"
    return zipped({"gem.py": version} | {f"gem-{version}.dist-info/{name}": text for name, text in about.items()})


def private(machine, login=LOGIN, host="127.0.0.1"):
    """A registry whose certificate comes from a company's own authority."""
    authority = Authority()
    write(machine.home, {"company.pem": authority.certificate})
    machine.env["SSL_CERT_FILE"] = str(machine.home / "company.pem")
    return machine.server(host, login, authority)


def install(machine, script):
    """Run an install, and see that it could find no credential."""
    search = "env; grep -rh '' ~/.[a-z]* /work/.sandbox --exclude='ca.*' --exclude-dir=.cache -I; true"
    seen = machine.output(f"({script}) || exit; {search}", install=True, readable=[Path(UV)], timeout_s=60)
    assert "canary" not in seen and LOGIN.split()[1] not in seen


@pytest.mark.parametrize(
    ("script", "files", "env"),
    [
        (PIP, {".config/pip/pip.conf": "[global]\nindex-url = https://me:canary@HOST/simple"}, {}),
        (UV_PIP, {".pip/pip.conf": "\ufeff[install]\r\nindex_url = 'https://me:canary@HOST/simple'\r\n"}, {}),
        (UV_PIP, {".netrc": "machine 127.0.0.1 login me password canary"}, {"PIP_INDEX_URL": "https://HOST/simple"}),
        (UV_PIP, {}, {"UV_DEFAULT_INDEX": "https://me:canary@HOST/simple"}),
        (
            UV_PIP,
            {".config/uv/uv.toml": '[[index]]\nname = "our-own"\nurl = "https://HOST/simple"\ndefault = true'},
            {"UV_INDEX_OUR_OWN_USERNAME": "me", "UV_INDEX_OUR_OWN_PASSWORD": "canary"},
        ),
    ],
    ids=["pip", "uv with pip's file", "netrc", "variable", "uv.toml"],
)
def test_python_installs_from_a_private_index_whose_files_lie_on_another_host(machine, script, files, env):
    index, store = private(machine), machine.server("127.0.0.2")
    index.pages["/simple/gem/"] = f'<html><a href="{store.url}/{WHEEL}">{WHEEL}</a></html>'.encode()
    store.pages[f"/{WHEEL}"] = wheel()
    write(machine.home, {name: text.replace("HOST", index.address) for name, text in files.items()})
    machine.env |= {name: text.replace("HOST", index.address) for name, text in env.items()}
    install(machine, script)
    assert (machine.tree / "got/gem.py").exists()
    assert {login for *_, login in store.seen} == {None}


@pytest.mark.parametrize("script", [PIP, UV_PIP], ids=["pip", "uv"])
def test_local_wheels_and_constraints_hold(machine, script):
    index = machine.server()
    settings = f"[global]\nindex-url={index.url}\nno-index=yes\nfind-links=~/wheels /not/there\nconstraint=~/caps.txt"
    wheels = {f"wheels/gem-{version}-py3-none-any.whl": wheel(version) for version in ("1.0", "2.0")}
    write(machine.home, wheels | {".config/pip/pip.conf": settings, "caps.txt": "gem<2 # https://me:canary@host"})
    install(machine, script)
    assert (machine.tree / "got/gem.py").read_text() == "1.0"
    assert index.seen == []


def test_npm_installs_a_scoped_package(machine):
    registry = private(machine, "Bearer canary")
    about = {"name": "@us/gem", "version": "1.0.0"}
    versions = {"1.0.0": about | {"dist": {"tarball": f"{registry.url}/files/gem.tgz"}}}
    registry.pages["/npm/@us%2fgem"] = json.dumps({"name": "@us/gem", "versions": versions}).encode()
    registry.pages["/files/gem.tgz"] = tarred({"package/package.json": json.dumps(about)})
    settings = f"@us:registry={registry.url}/npm/\n//{registry.address}/npm/:_authToken=${{NPM_TOKEN}} ; ours\n"
    write(machine.home, {".npmrc": settings})
    write(machine.tree, {"package.json": "{}"})
    machine.env["NPM_TOKEN"] = "canary"
    install(machine, "npm install --fetch-retries=0 @us/gem")
    assert (machine.tree / "node_modules/@us/gem/package.json").exists()


def test_cargo_fetches_from_a_mirror_that_wants_a_token(machine):
    registry = private(machine, "canary")
    package = '[package]\nname = "{}"\nversion = "1.0.0"\n'
    crate = tarred({"gem-1.0.0/Cargo.toml": package.format("gem"), "gem-1.0.0/src/lib.rs": ""})
    entry = {"name": "gem", "vers": "1.0.0", "deps": [], "features": {}, "cksum": hashlib.sha256(crate).hexdigest()}
    registry.pages["/index/config.json"] = json.dumps({"dl": f"{registry.url}/dl", "auth-required": True}).encode()
    registry.pages |= {"/index/3/g/gem": json.dumps(entry).encode(), "/dl/gem/1.0.0/download": crate}
    settings = f'source.crates-io.replace-with = "ours"\nregistries.ours.index = "sparse+{registry.url}/index/"'
    write(machine.home, {".cargo/config.toml": settings, ".cargo/credentials.toml": 'registries.ours.token = "canary"'})
    write(machine.tree, {"Cargo.toml": package.format("app") + '[dependencies]\ngem = "1"', "src/lib.rs": ""})
    install(machine, "cargo fetch")
    assert ("GET", "/dl/gem/1.0.0/download", "canary") in registry.seen


def test_go_downloads_from_a_private_proxy(machine):
    registry, module = private(machine), "module ours.test/gem\n"
    files = {
        "info": b'{"Version":"v1.0.0"}',
        "mod": module.encode(),
        "zip": zipped({"ours.test/gem@v1.0.0/go.mod": module}),
    }
    registry.pages |= {f"/ours.test/gem/@v/v1.0.0.{kind}": data for kind, data in files.items()}
    write(machine.home, {".config/go/env": f"GOPROXY=https://me:canary@{registry.address}\nGOSUMDB=off\n"})
    write(machine.tree, {"go.mod": "module app\nrequire ours.test/gem v1.0.0\n"})
    install(machine, "go mod download ours.test/gem")
    assert "ours.test/gem v1.0.0 h1:" in (machine.tree / "go.sum").read_text()


def test_maven_fetches_through_the_users_mirror(machine):
    registry = private(machine)
    project = "<project><modelVersion>4.0.0</modelVersion><packaging>pom</packaging>{}</project>"
    parent = "<groupId>us</groupId><artifactId>gem</artifactId><version>1</version>"
    registry.pages["/maven/us/gem/1/gem-1.pom"] = project.format(parent).encode()
    settings = f"""<settings xmlns="http://maven.apache.org/SETTINGS/1.0.0"><!-- caf\xe9, canary -->
        <mirrors><mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{registry.url}/maven</url></mirror></mirrors>
        <servers><server><id>ours</id><username>me</username><password>canary</password></server></servers>
        <profiles><profile><id>p</id><properties><gpg.passphrase>canary</gpg.passphrase></properties></profile></profiles>
        </settings>"""
    write(machine.home, {".m2/settings.xml": settings.encode("latin-1")})
    write(machine.tree, {"pom.xml": project.format(f"<parent>{parent}</parent><artifactId>app</artifactId>")})
    install(machine, "mvn -B -q validate")
    assert ("GET", "/maven/us/gem/1/gem-1.pom", LOGIN) in registry.seen
