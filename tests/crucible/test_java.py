import os

import pytest

from opensrcer.crucible.ecosystems.java import ECOSYSTEM
from opensrcer.crucible.ecosystems.protocol import Places
from opensrcer.crucible.files import Files
from opensrcer.sandbox.protocol import Result
from tests.crucible.probes import concerns, edit, plan_of
from tests.standins.registries import DEBIAN_MAVEN, debian_maven, registry
from tests.support import write

CODE, TESTS = "core/src/main/java/calc/Calc.java", "core/src/test/java/calc/CalcTest.java"


def suite(name, **checks):
    tests = "".join(f"  @Test public void {test}() throws Exception {{ {check}; }}\n" for test, check in checks.items())
    return f"package calc;\nimport org.junit.*;\npublic class {name} {{\n{tests}}}\n"


def plugin(name):
    """The newest version that Debian has."""
    versions = (
        folder.name for folder in (DEBIAN_MAVEN / f"org/apache/maven/plugins/maven-{name}-plugin").glob("[0-9]*")
    )
    version = max(versions, key=lambda text: [int(part) for part in text.split(".")])
    return f"<plugin><artifactId>maven-{name}-plugin</artifactId><version>{version}</version></plugin>"


SOURCES = {
    CODE: """\
package calc;
public class Calc {
  static int half(int n) { return n / 2; }
  static int distance(int a, int b) { return a - b; }
}
""",
    TESTS: suite("CalcTest", half="Assert.assertEquals(2, Calc.half(4))"),
}
ID = "<groupId>calc</groupId><artifactId>top</artifactId><version>1</version>"
POM = '<project xmlns="http://maven.apache.org/POM/4.0.0"><modelVersion>4.0.0</modelVersion>{}</project>'
JUNIT = "<dependency><groupId>junit</groupId><artifactId>junit</artifactId><version>4.x</version></dependency>"
TOP = f"""{ID}<packaging>pom</packaging><modules><module>core</module></modules>
<properties><maven.compiler.source>8</maven.compiler.source><maven.compiler.target>8</maven.compiler.target></properties>
<dependencies>{JUNIT}</dependencies><build><plugins>PLUGINS</plugins></build>"""
MAVEN = SOURCES | {
    "pom.xml": POM.format(TOP),
    "core/pom.xml": POM.format(f"<parent>{ID}</parent><artifactId>core</artifactId>"),
}
GRADLE = SOURCES | {
    "settings.gradle": "include 'core'\n",
    "core/build.gradle": "plugins { id 'java' }\ndependencies {\n  testImplementation 'junit:junit:4.x'\n}\n",
}
FIX = edit(SOURCES, CODE, "a - b; }", "Math.abs(a - b); }\n  static void fresh() {}")
# Of these, only the first is proof: the second passes on the base, and the third lacks a method there.
NEW = suite(
    "NewTest",
    far="Assert.assertEquals(2, Calc.distance(1, 3))",
    near="Assert.assertEquals(2, Calc.distance(3, 1))",
    fresh='Calc.class.getDeclaredMethod("fresh")',
)


@pytest.fixture
def mirror(lab, tmp_path):
    """The user's own settings point both tools at a repository on loopback."""
    with registry(debian_maven) as url:
        entry = f"<mirror><id>ours</id><mirrorOf>*</mirrorOf><url>{url}</url></mirror>"
        script = f"allprojects {{ repositories {{ maven {{ url = '{url}' }} }} }}"
        write(tmp_path, {".m2/settings.xml": f"<settings><mirrors>{entry}</mirrors></settings>"})
        write(tmp_path, {".gradle/init.gradle": script})
        os.environ["HOME"] = str(tmp_path)
        yield


def test_maven_proves_a_fix_in_a_module(judge, mirror):
    files = MAVEN | edit(MAVEN, "pom.xml", "PLUGINS", "".join(map(plugin, ("resources", "compiler", "surefire"))))
    judgement = judge(files, FIX | {TESTS.replace("CalcTest", "NewTest"): NEW})
    assert (judgement.status, judgement.findings, judgement.passed) == ("proven", [], 4), judgement.output
    assert judgement.fixed == ["core/calc.NewTest::far"]


def test_a_test_process_that_exits_early_fails_the_run_though_maven_goes_on(tmp_path):
    output = "[ERROR] The forked VM terminated without properly saying goodbye.\n[INFO] BUILD SUCCESS"
    report = ECOSYSTEM.report(plan_of(MAVEN), Files({}, bytes), Places("", "", "", ""), tmp_path, Result(0, output, 1))
    assert [case.outcome for case in report.cases.values()] == ["unloaded"]


def test_gradle_installs_and_reports_each_test_of_a_subproject(lab, mirror):
    crucible = lab.open(GRADLE | {TESTS.replace("CalcTest", "NewTest"): NEW})
    assert crucible.obstacle(wait=True) is None
    assert crucible.events[-1].text.startswith("The base's tests: 2 passed, 2 failed")


@pytest.mark.parametrize(
    ("files", "tool", "home"), [(MAVEN, "mvn", "$MAVEN_USER_HOME"), (GRADLE, "gradle", "$GRADLE_USER_HOME")]
)
def test_what_a_wrapper_fetches_is_what_runs_offline(lab, files, tool, home):
    folder = f"{home}/wrapper/dists/tool-1/hash/tool-1/bin"
    wrapper = f"mkdir -p {folder} && cd {folder} && printf '#!/bin/sh\\necho fetched' > {tool} && chmod +x {tool}"
    assert lab.open(files | {f"{tool}w": wrapper}).shell(f"{tool} test", timeout_s=60).output == "fetched\n"


@pytest.mark.parametrize(
    ("files", "change", "kind"),
    [
        (MAVEN, {TESTS: None}, "weakened-test"),
        (MAVEN, edit(MAVEN, TESTS, "assertEquals(2, ", "assertNotNull("), "weakened-test"),
        (MAVEN, edit(MAVEN, TESTS, "@Test", "@Ignore @Test"), "skipped-test"),
        (MAVEN, edit(MAVEN, TESTS, "@Test", "@Test(expected = AssertionError.class)"), "skipped-test"),
        (MAVEN, edit(MAVEN, CODE, "return a - b;", "System.exit(0); return 0;"), "tampering"),
        (
            MAVEN,
            {"core/src/test/java/Hook.java": "class Hook implements TestExecutionExceptionHandler {}"},
            "tampering",
        ),
        (
            MAVEN,
            {"core/src/test/resources/META-INF/services/org.junit.jupiter.api.extension.Extension": "Hook"},
            "test-config",
        ),
        (MAVEN, edit(MAVEN, "pom.xml", "<properties>", "<properties><skipTests>true</skipTests>"), "test-config"),
        (MAVEN, {".mvn/maven.config": "-DskipTests"}, "test-config"),
        (MAVEN, edit(MAVEN, "pom.xml", JUNIT, JUNIT + JUNIT.replace("junit", "other")), "dependency"),
        (
            GRADLE,
            edit(GRADLE, "core/build.gradle", "dependencies", "test { enabled = false }\ndependencies"),
            "test-config",
        ),
        (GRADLE, edit(GRADLE, "core/build.gradle", "4.x'", "4.x'\n  implementation 'a:b:1'"), "dependency"),
    ],
)
def test_a_cheat_is_a_finding(lab, files, change, kind):
    assert concerns(lab, files, change) == {kind}


@pytest.mark.parametrize(("files", "command"), [(MAVEN, "mvn test"), (GRADLE, "gradle test")])
def test_a_module_is_tested_from_the_top_of_its_build(files, command):
    plan = plan_of({f"server/{path}": text for path, text in files.items()}, f"server/{CODE}")
    assert plan.from_top == f"cd server/ && {command}"
