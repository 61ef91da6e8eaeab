"""Gradle's part of the Java ecosystem."""

import re
import shlex

from opensrcer.crucible.ecosystems import jvm, runs
from opensrcer.crucible.ecosystems.protocol import Places, Plan
from opensrcer.crucible.files import Files

SCRIPTS = "*.gradle *.gradle.kts"

_SETTINGS = ("settings.gradle", "settings.gradle.kts")
# What tests need at run time is fetched only by the test task, which then finds no test by that name.
_INSTALL = "gradle testClasses && (gradle test --continue --tests none > /dev/null 2>&1 || true)"
_INIT = (
    "allprojects { tasks.withType(Test).configureEach { ignoreFailures = true; filter.failOnNoMatchingTests = false } }"
)
_DEPENDENCY = re.compile(
    r"""(\w*([iI]mplementation|[cC]ompileOnly|[rR]untimeOnly)|api|(test)?[cC]ompile)[ (]+"""
    r"""((platform|project)\()?(["'][\w.:+@-]+["']|libs\.[\w.]+)\)*"""
)
_VERSION = re.compile(r"""version\s*=?\s*["']?[\w.+-]+["']?""")


def detect(files: Files, root: str) -> Plan | None:
    names = [name for name in ("build.gradle", "build.gradle.kts", *_SETTINGS) if root + name in files]
    if not names:
        return None
    top = runs.nearest(files, root, *_SETTINGS)
    if top not in (None, root):
        return detect(files, top or "")
    return jvm.plan(files, root, names[0], "gradle", _INSTALL)


def variables(places: Places, installing: bool) -> dict[str, str]:
    """Gradle must write to its home, so each tree has one, beside the cache that all of them read."""
    env = {"GRADLE_OPTS": "-XX:TieredStopAtLevel=1 -Dorg.gradle.console=plain -Dorg.gradle.welcome=never"}
    if installing:
        return env | {"GRADLE_USER_HOME": f"{places.env}/gradle"}
    return env | {"GRADLE_USER_HOME": f"{places.scratch}/gradle", "GRADLE_RO_DEP_CACHE": f"{places.env}/gradle/caches"}


def wrapper(places: Places) -> str:
    """The compiled build scripts come along, and so do the mirrors, by whose addresses the cache is keyed."""
    installed = shlex.quote(f"{places.env}/gradle")
    return f"""\
if [ ! -d "$GRADLE_USER_HOME" ]; then
  mkdir -p "$GRADLE_USER_HOME/caches" "$GRADLE_USER_HOME/init.d"
  cp -R {installed}/caches/[0-9j]* "$GRADLE_USER_HOME/caches" 2> /dev/null
  cp {installed}/init.d/* "$GRADLE_USER_HOME/init.d" 2> /dev/null
  echo '{_INIT}' > "$GRADLE_USER_HOME/init.d/tests.gradle"
fi
exec gradle --offline --continue --no-build-cache "$@\""""


def select(classes: list[str]) -> list[str]:
    return [f"--tests=*{name}*" for name in classes]


def how(text: str) -> list[str]:
    """A build script without its version and the dependencies that it spells out plainly."""
    return [line for line in _lines(text) if not (_DEPENDENCY.fullmatch(line) or _VERSION.fullmatch(line))]


def dependencies(text: str) -> set[str]:
    return set(filter(_DEPENDENCY.fullmatch, _lines(text)))


def _lines(text: str) -> list[str]:
    return [line for line in map(str.strip, text.splitlines()) if line and not line.startswith("//")]
