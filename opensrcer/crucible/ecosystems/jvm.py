"""What Maven and Gradle have in common: a wrapper script, which fetches the version that a repository names."""

from opensrcer.crucible.ecosystems.protocol import Plan
from opensrcer.crucible.files import Files

_HOMES = {"mvn": "$MAVEN_USER_HOME", "gradle": "$GRADLE_USER_HOME"}


def plan(files: Files, root: str, manifest: str, tool: str, install: str) -> Plan:
    """A wrapper can't start offline, so what it fetches goes first on PATH. If it fails, the user's own tool serves."""
    toolchain, home = "javac -version", _HOMES[tool]
    if f"{root}{tool}w" in files:
        link = f'find "{home}/wrapper" -path "*/bin/{tool}" -exec ln -s {{}} "{home}/../bin" ";"'
        install = f'bash {tool}w --version && mkdir -p "{home}/../bin" && {link}; {install}'
    else:
        toolchain += f' && found=$(command -v {tool} || ! echo {tool} is not on PATH >&2) && realpath "$found"'
    return Plan(root, toolchain, install, f"{tool} test", root + manifest, tool, runs_code=True)
