"""Java: Maven and Gradle, through their JUnit reports."""

import posixpath
import re
import shlex
from collections.abc import Iterator
from pathlib import Path
from xml.etree import ElementTree

from opensrcer.crucible.ecosystems import gradle, maven, runs
from opensrcer.crucible.ecosystems.assertions import assertions
from opensrcer.crucible.ecosystems.protocol import Admitted, Case, Ecosystem, Places, Plan, Report, Selection, Shell
from opensrcer.crucible.files import Files, matches
from opensrcer.sandbox.protocol import Result

_REPORTS = r"find . \( -path '*/surefire-reports/*' -o -path '*/test-results/*' \) -name 'TEST-*.xml'"
_HOOKS = "junit-platform.properties testng*.xml META-INF/services/org.junit.* META-INF/services/org.testng.*"
_CRASH = re.compile("forked VM terminated without properly|There was an error in the forked process")
_MISSING = re.compile(
    r"java\.lang\.(NoClassDefFoundError|ClassNotFoundException|NoSuch(Method|Field)(Error|Exception))"
)


class Java(Ecosystem):
    name = "Java"
    runners = r"\b(mvn|gradle)w?\b"
    sources = "*.java *.kt"
    inputs = (
        f"pom.xml .mvn/ {gradle.SCRIPTS} gradle.properties gradle-wrapper.properties *.versions.toml gradle.lockfile"
    )
    tests = "src/test/*Test.java src/test/*Tests.java src/test/*TestCase.java src/test/*/Test*.java src/test/*Test.kt"
    fixtures = "src/test/ src/testFixtures/"
    config = f"{inputs} {_HOOKS} mvnw gradlew gradle-wrapper.jar"
    litter = "target/ build/ .gradle/ *.class"
    assertion = r"(\w+\.)?(assert\w*|fail|verify\w*|expect\w*)\b"
    skip = r"@(Disabled|Enabled)\w*|@Ignore\b|\bassum(e(True|False|That)|ingThat)\(|enabled\s*=\s*false|\(expected\s*="
    tampering = (
        r"\.(exit|halt)\(0\)|\b(TestExecution(ExceptionHandler|Listener)|InvocationInterceptor|RunListener|IHookable)\b"
        r"|\bimplements (Test|Method)Rule\b|surefire|org\.gradle\.test"
    )

    def detect(self, files: Files, root: str) -> Plan | None:
        return maven.detect(files, root) or gradle.detect(files, root)

    def override(self, plan: Plan, files: Files, setup: str, command: str) -> Plan:
        if command and "gradle" in command and plan.runner == "mvn":
            plan = gradle.detect(files, plan.root) or plan
        return super().override(plan, files, setup, re.sub(r"\./(mvn|gradle)w\b", r"\1", command))

    def shell(self, plan: Plan, files: Files, places: Places, installing: bool) -> Shell:
        env = maven.variables(places, installing) | gradle.variables(places, installing)
        return Shell(env, [f"{places.env}/bin"])

    def script(self, plan: Plan, files: Files, places: Places, only: Selection) -> str:
        command, out = plan.command, shlex.quote(places.out)
        if not plan.given and only.files and all(_stands_alone(files.text(path)) for path in only.files):
            classes = sorted({posixpath.basename(path).partition(".")[0] for path in only.files})
            chosen = maven.select(files, classes) if plan.runner == "mvn" else gradle.select(classes)
            command = f"{command} {shlex.join(chosen)}"
        return f"""\
{_REPORTS} -delete
{runs.wrapped("mvn", maven.WRAPPER, runs.wrapped("gradle", gradle.wrapper(places), f"({command})"))}
status=$?
{_REPORTS} | while IFS= read -r report; do mkdir -p {out}/"${{report%/*}}" && cp "$report" {out}/"$report"; done
exit $status"""

    def report(self, plan: Plan, files: Files, places: Places, out: Path, result: Result) -> Report:
        """Failing tests are set not to fail the build, so a build that fails has another cause."""
        where: dict[str, list[str]] = {}
        for path in files.find(self.tests, plan.root):
            where.setdefault(posixpath.basename(path).partition(".")[0], []).append(path)
        broken = result.code or _CRASH.search(result.output)
        cases, whole = [(runs.BUILD, runs.unloaded(_errors(result.output)))] if broken else [], True
        for report in sorted(out.rglob("TEST-*.xml")):
            module = re.sub(r"[^/]+/(surefire-reports|test-results)/.*", "", report.relative_to(out).as_posix())
            try:
                cases += _cases(ElementTree.parse(report).getroot(), plan.root, module, where)
            except ElementTree.ParseError:
                whole = False
        return runs.collect(cases, result, whole)

    def admit(self, path: str, old: str, new: str) -> Admitted:
        tool = maven if matches(path, "pom.xml") else gradle
        if matches(path, "*.versions.toml gradle.lockfile"):
            return Admitted(new, "changes the versions of dependencies")
        if matches(path, f"pom.xml {gradle.SCRIPTS} gradle.properties") and tool.how(old) == tool.how(new):
            return Admitted(new)
        return super().admit(path, old, new)

    def dependencies(self, path: str, text: str) -> set[str]:
        return maven.dependencies(text) if matches(path, "pom.xml") else gradle.dependencies(text)

    def checks(self, path: str, text: str) -> list[str]:
        return assertions(path, text, self.assertion) if path.endswith(".java") else super().checks(path, text)

    def is_test(self, path: str) -> bool:
        return super().is_test(path) and not matches(path, _HOOKS)


def _stands_alone(text: str) -> bool:
    """Whether a file has tests of its own, and no other class's tests can be in it."""
    return bool(re.search(r"@\w*Test\b|void test", text)) and not re.search(
        r"(?m)^(public )?(abstract|interface)", text
    )


def _errors(output: str) -> str:
    """Maven ends with a page of advice, which would crowd out the compiler's words."""
    return output.partition("-> [Help 1]")[0]


def _cases(
    suite: ElementTree.Element, root: str, module: str, where: dict[str, list[str]]
) -> Iterator[tuple[str, Case]]:
    for test in suite.iter("testcase"):
        owner = test.get("classname", "")
        outer = owner.partition("$")[0]
        paths = (path for path in where.get(outer.rpartition(".")[2], []) if path.startswith(root + module))
        file = next((path for path in paths if f"/{outer.replace('.', '/')}." in path), "")
        name = f"{module}{owner}::{test.get('name', '')}"
        if failures := [*test.findall("failure"), *test.findall("error")]:
            message = (failures[0].text or failures[0].get("message", ""))[:1500]
            yield name, Case("unloaded" if _MISSING.search(message) else "failed", file, message)
        else:
            yield name, Case("passed" if test.find("skipped") is None else "skipped", file)


ECOSYSTEM = Java()
