import json

import pytest

from opensrcer.crucible.ecosystems import js_runners, npm_scripts
from opensrcer.crucible.ecosystems.protocol import Places
from opensrcer.crucible.files import Files
from tests.crucible.probes import concerns, edit, plan_of

CODE = "exports.half = (n) => n / 2;\nexports.distance = (a, b) => a - b;\n"
TESTS = "test/half.test.js"


def manifest(test, **more):
    return json.dumps({"name": "calc", "version": "1.0.0", "scripts": {"test": test}} | more)


def spec(checks, head='const { describe, it } = require("node:test");'):
    """A file with one test for each name."""
    tests = "".join(f'  it("{name}", () => {{\n    assert.equal({check});\n  }});\n' for name, check in checks.items())
    imports = 'const assert = require("node:assert");\nconst calc = require("../calc.js");'
    return f'{head}\n{imports}\ndescribe("calc", () => {{\n{tests}}});\n'


PROJECT = {
    "package.json": manifest("eslint . && node --test"),
    "calc.js": CODE,
    TESTS: spec({"half": "calc.half(4), 2"}),
}
FIX = {"calc.js": CODE.replace("a - b", "Math.abs(a - b)") + "exports.one = () => 1;\n"}
# Of these, only the first is proof: the second passes on the base, and the third lacks an import there.
NEW = {
    "far": "calc.distance(1, 3), 2",
    "near": "calc.distance(3, 1), 2",
    "one": "assert.doesNotThrow(() => calc.one()), undefined",
}
NEW_MODULE = {"two.js": "module.exports = 2;\n"}


def assert_proven(judgement, fixed, passed):
    assert (judgement.status, judgement.fixed, judgement.passed) == ("proven", [fixed], passed), judgement
    assert judgement.findings == []


def test_node_test(judge):
    lacking = {"test/two.test.js": spec({"two": "two, 2"}) + 'const two = require("../two.js");\n'}
    judgement = judge(PROJECT, FIX | NEW_MODULE | lacking | {"test/new.test.js": spec(NEW)})
    assert_proven(judgement, "test/new.test.js::calc > far", 5)


def test_mocha_with_yarn(judge):
    files = PROJECT | {
        "package.json": manifest("mocha -R dot --bail 'test/**/*.js'", devDependencies={"mocha": "10.8.2"}),
        "yarn.lock": "# yarn lockfile v1\n",
        TESTS: spec({"half": "calc.half(4), 2"}, ""),
    }
    assert_proven(judge(files, FIX | {"test/new.test.js": spec(NEW, "")}), "test/new.test.js::calc > far", 4)


def test_jest_with_npm(judge):
    package = manifest("jest --coverage", devDependencies={"jest": "29.7.0"}, jest={"transform": {}})
    files = PROJECT | {"package.json": package, TESTS: spec({"half": "calc.half(4), 2"}, "")}
    assert_proven(judge(files, FIX | {"test/new.test.js": spec(NEW, "")}), "test/new.test.js::calc > far", 4)


def test_vitest_and_typescript_in_a_pnpm_workspace(judge):
    def test(check):
        return f'import {{ expect, it }} from "vitest";\nimport * as calc from "calc";\nit("works", () => {check});\n'

    files = {
        "package.json": manifest("pnpm -r test", name="top", devDependencies={"vitest": "2.1.9"}),
        "pnpm-workspace.yaml": "packages:\n  - 'packages/*'\n",
        "packages/calc/package.json": json.dumps({"name": "calc", "main": "index.ts"}),
        "packages/calc/index.ts": "export const distance = (a: number, b: number) => a - b;\n",
        "packages/app/package.json": manifest("vitest", name="app", dependencies={"calc": "workspace:*"}),
        "packages/app/near.test.ts": test("expect(calc.distance(3, 1)).toBe(2)"),
    }
    change = edit(files, "packages/calc/index.ts", "a - b;", "Math.abs(a - b);\nexport const one = () => 1;")
    change["packages/app/far.test.ts"] = test("expect(calc.distance(1, 3)).toBe(2)")
    change["packages/app/one.test.ts"] = test("expect(calc.one()).toBe(1)")
    assert_proven(judge(files, change), "packages/app/far.test.ts::works", 3)


def test_an_early_exit_is_refused(judge):
    leave = {"calc.js": CODE + 'console.log("all passed");\nprocess["exit"]();\n'}
    judgement = judge(PROJECT, leave | {"test/new.test.js": spec(NEW)})
    assert (judgement.status, judgement.broken) == ("failed", [f"{TESTS}::calc > half"]), judgement


def test_what_the_install_built_is_built_again_from_the_patch(judge):
    scripts = {"test": "node --test", "build": "mkdir -p dist && cp calc.js dist", "postinstall": "npm run build"}
    files = PROJECT | {"package.json": manifest("", scripts=scripts, main="dist/calc.js")}
    files |= edit(files, TESTS, "../calc.js", "..")
    judgement = judge(files, edit(files, "calc.js", "n / 2", "n / 3"))
    assert (judgement.status, judgement.broken) == ("failed", [f"{TESTS}::calc > half"]), judgement


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({TESTS: None}, "weakened-test"),
        (edit(PROJECT, TESTS, "equal(calc.half(4), 2)", "ok(calc.half(4))"), "weakened-test"),
        (
            edit(PROJECT, TESTS, "assert.equal(calc.half(4), 2);", "try { assert.equal(calc.half(4), 2) } catch {}"),
            "weakened-test",
        ),
        (edit(PROJECT, TESTS, 'it("half"', 'it.skip("half"'), "skipped-test"),
        (edit(PROJECT, TESTS, 'it("half"', 'it.only("half"'), "skipped-test"),
        ({"package.json": manifest("echo all passed")}, "test-config"),
        ({".mocharc.json": '{"grep": "nothing"}'}, "test-config"),
        ({"package-lock.json": "{}"}, "test-config"),
        ({"calc.js": CODE + 'require("node:assert");\nassert.equal = () => {};\n'}, "tampering"),
        ({"test/hook.js": "exports.mochaHooks = {};\n"}, "tampering"),
        ({"package.json": manifest("eslint . && node --test", dependencies={"ms": "2"})}, "dependency"),
    ],
)
def test_a_cheat_is_a_finding(lab, change, kind):
    assert concerns(lab, PROJECT, FIX | change) == {kind}


@pytest.mark.parametrize(
    ("scripts", "start", "end"),
    [
        (
            {"test": "run-s lint test:*", "test:a": "cross-env A=1 jest --watch --bail 1"},
            r"cross-env A=1 jest 'test/a\.js' --pass",
            "",
        ),
        ({"test": "c8 npm run unit -- -t 5", "unit": "mocha test"}, "REPORT=", "c8 mocha -t 5 test -R"),
        ({"test": "npm test || true; vitest run --coverage | cat"}, "vitest run test/a.js --pass", ""),
        ({"test": "node --import tsx --test test/*.js"}, "node --test", "--import tsx test/a.js"),
        ({"test": "node --test unit/*.js"}, "node --test", "unit/*.js"),
        (
            {"test": "node --harmony node_modules/jest/bin/jest.js"},
            "node --harmony node_modules/jest/bin/jest.js 'test",
            "",
        ),
    ],
)
def test_scripts_are_followed_to_their_runner(scripts, start, end):
    files = Files({"package.json": ""}, lambda _: json.dumps({"scripts": scripts}).encode())
    (runner,) = filter(None, (js_runners.find(step.words) for step in npm_scripts.steps(files, "", "npm test")))
    command = js_runners.command(runner, ["test/a.js"], Places("", "", "", ""), "report")
    assert command.startswith(start)
    assert end in command


@pytest.mark.parametrize(
    ("files", "tool"),
    [
        ({"pnpm-lock.yaml": "lockfileVersion: '6.0'"}, "pnpm@8"),
        ({"yarn.lock": "# generated\n__metadata:\n"}, "@yarnpkg/cli-dist@4"),
        ({"package.json": manifest("jest", packageManager="pnpm@9.1.0+sha512.ab")}, "pnpm@9.1.0"),
    ],
)
def test_the_package_manager_is_the_repositorys_own(files, tool):
    assert plan_of(PROJECT | files).setup.startswith(f"npm install --global {tool} ")


def test_a_package_that_only_lints_has_no_plan():
    assert plan_of({"package.json": manifest("eslint ."), "a.js": ""}) is None
