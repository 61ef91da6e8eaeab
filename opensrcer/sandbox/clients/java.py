"""Maven and Gradle."""

import re
from copy import deepcopy
from pathlib import Path
from xml.etree import ElementTree
from xml.etree.ElementTree import Element, SubElement

from opensrcer.sandbox.clients.found import PROXY_PORT, Found, basic

_PROXY = "<proxy><id>{0}</id><protocol>{0}</protocol><host>127.0.0.1</host><port>{1}</port></proxy>"
_PROFILE = ("id", "activation", "repositories", "pluginRepositories")
_GRADLE = """\
def mirrors = {{ handler ->
    {urls}.each {{ address -> handler.maven {{ url = address; allowInsecureProtocol = true }} }}
}}
allprojects {{ mirrors(buildscript.repositories); mirrors(repositories) }}
"""


def read(found: Found) -> None:
    found.registry("https://services.gradle.org", index=False)  # for wrappers; it redirects to a general host
    _maven(found)
    _gradle(found)


def _maven(found: Found) -> None:
    """Mirrors and repositories are kept. Servers and properties, which hold credentials, are not."""
    files = [
        found.home / ".m2/settings.xml",
        Path(found.environ.get("MAVEN_HOME") or "/usr/share/maven", "conf/settings.xml"),
    ]
    layers = [layer for file in files if (layer := found.load(file, _xml)) is not None]
    shown = Element("settings")
    for section in ("mirrors", "profiles", "activeProfiles"):
        SubElement(shown, section).extend(deepcopy(item) for layer in layers for item in layer.findall(f"{section}/*"))
    for profile in shown.findall("profiles/profile"):
        profile[:] = [part for part in profile if part.tag in _PROFILE]
    servers = {server.findtext("id"): server for layer in layers[::-1] for server in layer.findall("servers/server")}
    for entry in shown.findall(".//url/.."):
        url = entry.findall("url")[0]
        if entry.findtext("blocked") != "true":
            login = _login(found, servers.get(entry.findtext("id")))
            url.text = found.registry(found.expand(url.text or "").strip(), login, index=False)
    SubElement(shown, "proxies").extend(_xml(_PROXY.format(scheme, PROXY_PORT)) for scheme in ("http", "https"))
    found.files["$HOME/.m2/settings.xml"] = ElementTree.tostring(shown, "unicode")


def _xml(text: str) -> Element:
    root = ElementTree.fromstring(text)
    for element in root.iter():
        element.tag = element.tag.rpartition("}")[2]
    return root


def _login(found: Found, server: Element | None) -> str:
    if server is None:
        return ""
    if header := server.findtext(".//httpHeaders/property[name='Authorization']/value"):
        return found.expand(header)
    user, password = (found.expand(server.findtext(name, "").strip()) for name in ("username", "password"))
    return basic(user, password) if password else ""


def _gradle(found: Found) -> None:
    """Init scripts are programs, and may hold anything. Only the repositories that they spell out are taken."""
    folder = Path(found.environ.get("GRADLE_USER_HOME") or found.home / ".gradle")
    text = found.load(folder / "gradle.properties", str) or ""
    properties = dict(re.findall(r"(?m)^\s*([\w.]+)\s*[=:]\s*(.*\S)", text))
    urls = []
    for file in sorted([*folder.glob("init.gradle*"), *folder.glob("init.d/*.gradle*")]):
        for block in re.split(r"\bmaven\b", found.load(file, str) or "")[1:]:
            if url := re.search(r"""["'](https?://[^"'$\s\\]+)["']""", block):
                user, password = (_gradle_value(block, name, properties) for name in ("username", "password"))
                urls.append(found.registry(url[1], basic(user, password) if password else "", index=False))
    if urls:
        found.files["${GRADLE_USER_HOME:-$HOME/.gradle}/init.d/mirrors.gradle"] = _GRADLE.format(urls=urls)


def _gradle_value(block: str, name: str, properties: dict[str, str]) -> str:
    match = re.search(rf"""\b{name}\b[\s=(]*(?:[\w.]+\()?(?:["']([^"']*)|(\w+))""", block)
    value = (match[1] or match[2] or "") if match else ""
    return properties.get(value.strip("${}"), value)
