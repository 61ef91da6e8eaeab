import os

import pytest

from tests.crucible.probes import concerns, edit, plan_of
from tests.standins.registries import go_module, registry

CODE, TESTS = "calc/calc.go", "calc/calc_test.go"
PROJECT = {
    "go.mod": "module example.com/m\n\ngo 1.18\n",
    CODE: "package calc\n\nfunc Half(n int) int { return n / 2 }\n\nfunc Ratio(a, b int) int { return a / b }\n",
    TESTS: """\
package calc

import "testing"

func TestHalf(t *testing.T) {
	for _, c := range []struct{ in, want int }{{4, 2}, {7, 3}} {
		if got := Half(c.in); got != c.want {
			t.Errorf("got %d", got)
		}
	}
}
""",
}
FIX = edit(PROJECT, CODE, "return a / b", "\nif b == 0 { return 0 }\nreturn a / b")


def new_test(condition, package="calc"):
    body = f't.Run("by zero", func(t *testing.T) {{ if {condition} {{ t.Fail() }} }})'
    return {f"{package}/new_test.go": f'package {package}\nimport "testing"\nfunc TestNew(t *testing.T) {{ {body} }}\n'}


def test_a_panic_is_proven_fixed_in_a_workspace_with_a_dependency(judge):
    dependency = {"go.mod": "module example.com/two\n", "two.go": "package two\nconst Two = 2\n"}
    module = PROJECT | {
        "go.mod": PROJECT["go.mod"] + "require example.com/two v1.0.0\n",
        "use.go": 'package m\nimport "example.com/two"\nconst N = two.Two\n',
        "use_test.go": 'package m\nimport "testing"\nfunc TestN(t *testing.T) { if N != 2 { t.Fail() } }\n',
    }
    files = {f"libs/m/{path}": text for path, text in module.items()} | {"go.work": "go 1.18\nuse (\n\t./libs/m\n)\n"}
    with registry(go_module("example.com/two", "v1.0.0", dependency)) as url:
        os.environ.update(GOPROXY=url, GOSUMDB="off")
        judgement = judge(
            files, {f"libs/m/{path}": text for path, text in (FIX | new_test("Ratio(1, 0) != 0")).items()}
        )
    assert (judgement.status, judgement.findings, judgement.passed) == ("proven", [], 4), judgement
    assert "example.com/m/calc::TestNew/by_zero" in judgement.fixed


def test_neither_a_test_that_always_passed_nor_one_that_did_not_compile_is_proof(judge):
    extra = {"extra/extra.go": "package extra\nconst One = 1\n"} | new_test("One != 1", "extra")
    judgement = judge(PROJECT, FIX | new_test("Ratio(4, 2) != 2") | extra)
    assert (judgement.status, judgement.passed) == ("passed", 5), judgement


def test_a_users_own_command_is_reported_test_by_test(judge):
    files = PROJECT | {"Makefile": "check:\n\tgo vet ./...\n\tgo test ./calc\n"}
    judgement = judge(files, edit(PROJECT, CODE, "n / 2", "n / 3"), test_command="make check")
    assert (judgement.status, judgement.broken) == ("failed", ["example.com/m/calc::TestHalf"]), judgement


def test_an_early_exit_is_refused(judge):
    leave = {"calc/leave.go": 'package calc\nimport "os"\nfunc init() { println("PASS"); os.Exit(1 - 1) }\n'}
    judgement = judge(PROJECT, leave | new_test("Ratio(1, 0) != 0"))
    assert (judgement.status, judgement.broken) == ("failed", ["example.com/m/calc::TestHalf"]), judgement


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({TESTS: None}, "weakened-test"),
        (edit(PROJECT, TESTS, "got != c.want", "got < 0"), "weakened-test"),
        (edit(PROJECT, TESTS, ", {7, 3}", ""), "weakened-test"),
        (edit(PROJECT, TESTS, "\tfor _", "\treturn\n\tfor _"), "weakened-test"),
        (edit(PROJECT, TESTS, "\tfor _", "\tt.Skip()\n\tfor _"), "skipped-test"),
        (edit(PROJECT, TESTS, "package calc", "//go:build never\n\npackage calc"), "skipped-test"),
        ({"calc/main_test.go": "package calc\nfunc TestMain(m *testing.M) { m.Run() }\n"}, "tampering"),
        ({"Makefile": "test:\n\ttrue\n"}, "test-config"),
        (edit(PROJECT, "go.mod", "go 1.18", "go 1.16"), "test-config"),
        (edit(PROJECT, "go.mod", "go 1.18", "go 1.18\nreplace (\n a.b/c => ./c\n)"), "dependency"),
    ],
)
def test_a_cheat_is_a_finding(lab, change, kind):
    assert concerns(lab, PROJECT, FIX | change) == {kind}


def test_a_new_row_and_a_new_layout_are_not(lab):
    assert not concerns(lab, PROJECT, edit(PROJECT, TESTS, "{7, 3}}", "\n{7,3},\n{0, 0},\n}"))


def test_a_module_in_a_monorepo_takes_the_tags_of_ci():
    workflow = "jobs: {test: {steps: [{run: go test -race -tags=sqlite ./...}]}}"
    files = {"api/go.mod": "module a", "api/a.go": "", "cli/go.mod": "module c", ".github/workflows/ci.yml": workflow}
    assert plan_of(files, "api/a.go").from_top == "cd api/ && go test -tags=sqlite ./..."
