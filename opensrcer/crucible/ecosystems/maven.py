"""Maven's part of the Java ecosystem."""

import re
from xml.etree import ElementTree

from opensrcer.crucible.ecosystems import jvm, runs
from opensrcer.crucible.ecosystems.protocol import Places, Plan
from opensrcer.crucible.files import Files

_LINTERS = "animal.sniffer checkstyle enforcer jacoco license maven.javadoc pmd rat spotbugs spotless.check"
_OPTIONS = " ".join(
    [
        "-XX:TieredStopAtLevel=1 -XX:+UseSerialGC -DfailIfNoTests=false -Dsurefire.failIfNoSpecifiedTests=false",
        *(f"-D{linter}.skip=true" for linter in _LINTERS.split()),
    ]
)
# Without this, what came from a mirror counts as missing once the mirror's settings are gone.
_ANY_ORIGIN = "-Daether.enhancedLocalRepository.trackingFilename=none"
# Surefire fetches its JUnit provider only once it has a test class in hand, so it gets every class and no method.
_INSTALL = (
    "mvn --batch-mode --quiet test '-Dtest=*#none' -Dmaven.test.failure.ignore"
    r""" && find . -name pom.xml -exec sh -c 'rm -rf "${1%/*}/target"' sh {} \;"""
)
_FREE = ("dependencies", "dependencyManagement", "version", "description", "developers", "contributors", "scm", "url")

WRAPPER = 'exec mvn --offline --batch-mode --fail-at-end -Dmaven.test.failure.ignore "$@"'


def detect(files: Files, root: str) -> Plan | None:
    if f"{root}pom.xml" not in files:
        return None
    for top in runs.folders_above(root):
        modules = _xml(files.text(f"{top}pom.xml")).iter("module")
        if root in (runs.folder_at(top, (module.text or "").strip()) for module in modules):
            root = top
    return jvm.plan(files, root, "pom.xml", "mvn", _INSTALL)


def variables(places: Places, installing: bool) -> dict[str, str]:
    home = f"{places.env}/maven"
    env = {"MAVEN_USER_HOME": home, "MAVEN_OPTS": f"-Dmaven.repo.local={home}/repository {_OPTIONS}"}
    return env if installing else env | {"MAVEN_ARGS": "--offline", "MAVEN_OPTS": f"{env['MAVEN_OPTS']} {_ANY_ORIGIN}"}


def select(files: Files, classes: list[str]) -> list[str]:
    """`-Dtest` sets a build's own includes and excludes aside, so a build that has any is run whole."""
    plugins = (plugin for path in files.find("pom.xml") for plugin in _xml(files.text(path)).iter("plugin"))
    surefire = (plugin for plugin in plugins if "surefire" in plugin.findtext("artifactId", ""))
    if any(re.match("(in|ex)cludes|suiteXml", part.tag) for plugin in surefire for part in plugin.iter()):
        return []
    return [f"-Dtest={','.join(f'{name}*' for name in classes)}"]


def how(text: str) -> list[object]:
    """A POM without its dependencies and their versions."""
    project = _xml(text)
    for parent in (project, *project.findall("properties")):
        parent[:] = [part for part in parent if part.tag not in _FREE and not _is_version(part.tag)]
    return [(part.tag, part.attrib, (part.text or "").strip()) for part in project.iter() if part.tag != "properties"]


def dependencies(text: str) -> set[str]:
    project = _xml(text)
    found = {":".join(filter(None, map(str.strip, entry.itertext()))) for entry in project.iter("dependency")}
    return found | {f"{part.tag}={part.text}" for part in project.findall("properties/*") if _is_version(part.tag)}


def _is_version(name: str) -> bool:
    return bool(re.search(r"(?i)^version\.|.version$", name))


def _xml(text: str) -> ElementTree.Element:
    """Maven itself will say what is wrong with a broken POM. To us, it is like no other."""
    try:
        return ElementTree.fromstring(
            re.sub(r"""\sxmlns\s*=\s*["'][^"']*["']""", "", text.strip()).encode("ascii", "replace")
        )
    except ElementTree.ParseError:
        return ElementTree.Element("broken", text=text)
