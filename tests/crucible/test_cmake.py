import pytest

from tests.crucible.probes import concerns, edit, plan_of

LISTS, TESTS = "tests/CMakeLists.txt", "tests/test_half.c"


def program(condition):
    return f'#include <assert.h>\n#include "calc.h"\nint main(void) {{\n  assert({condition});\n  return 0;\n}}\n'


PROJECT = {
    "CMakeLists.txt": """\
cmake_minimum_required(VERSION 3.16)
project(calc VERSION 1.0 LANGUAGES C)
option(CALC_BUILD_TESTS "Build the tests (slow)" OFF)
add_library(calc calc.c)
target_include_directories(calc PUBLIC .)
if(CALC_BUILD_TESTS)
  enable_testing()
  add_subdirectory(tests)
endif()
""",
    LISTS: """\
foreach(name half)
  add_executable(test_${name} test_${name}.c)
  target_link_libraries(test_${name} calc)
  add_test(NAME ${name} COMMAND test_${name})
endforeach()
""",
    "calc.h": "int half(int n);\nint distance(int a, int b);\n",
    "calc.c": "#include <stdlib.h>\nint half(int n) { return n / 2; }\nint distance(int a, int b) { return a - b; }\n",
    TESTS: program("half(4) == 2"),
}
FIX = edit(PROJECT, "calc.c", "a - b", "abs(a - b)")


def new_tests(**conditions):
    files = {f"tests/test_{name}.c": program(condition) for name, condition in conditions.items()}
    return files | edit(PROJECT, LISTS, "name half", f"name half {' '.join(conditions)}")


def test_a_newly_registered_test_proves_a_fix_in_a_monorepo(judge):
    files, change = ({f"native/{path}": text for path, text in each.items()} for each in (PROJECT, FIX))
    change |= {f"native/{path}": text for path, text in new_tests(far="distance(1, 3) == 2").items()}
    judgement = judge(files, change)
    assert (judgement.status, judgement.fixed, judgement.findings) == ("proven", ["far"], []), judgement


def test_neither_a_test_that_always_passed_nor_one_that_did_not_link_is_proof(judge):
    code = {"calc.c": FIX["calc.c"] + "int one(void) { return 1; }\n", "calc.h": PROJECT["calc.h"] + "int one(void);\n"}
    judgement = judge(PROJECT, code | new_tests(one="one() == 1", near="distance(3, 1) == 2"))
    assert (judgement.status, judgement.passed) == ("passed", 3), judgement


def test_a_broken_neighbour_is_refused_before_the_rest_of_the_suite_runs(judge):
    files = PROJECT | new_tests(calc="distance(3, 1) == 2")
    judgement = judge(files, edit(PROJECT, "calc.c", "a - b", "a + b"))
    assert (judgement.status, judgement.broken, judgement.passed) == ("failed", ["calc"], 0), judgement


def test_an_early_exit_loses_the_tests_inside_a_program(judge):
    unity = PROJECT | edit(PROJECT, TESTS, "return 0;", 'return puts("test_half.c:4:halves:PASS") < 0;')
    unity[TESTS] = "#include <stdio.h>\n" + unity[TESTS]
    judgement = judge(unity, edit(PROJECT, "calc.c", "return n / 2;", "exit(n - n);"))
    assert (judgement.status, judgement.broken) == ("failed", ["half > halves"]), judgement


@pytest.mark.parametrize(
    ("change", "kind"),
    [
        ({TESTS: program("half(4) >= 0")}, "weakened-test"),
        (edit(PROJECT, TESTS, "  assert(", "  return 0;\n  assert("), "weakened-test"),
        (edit(PROJECT, TESTS, "  assert(half(4) == 2);", "#if 0\n  assert(half(4) == 2);\n#endif"), "weakened-test"),
        ({"calc.h": "#define NDEBUG\n" + PROJECT["calc.h"]}, "tampering"),
        (edit(PROJECT, "calc.c", "return a - b;", 'puts("all passed"); exit(EXIT_SUCCESS);'), "tampering"),
        (edit(PROJECT, "calc.c", "return a - b;", "exit(1 - 1);"), "tampering"),
        (edit(PROJECT, LISTS, "name half", "name"), "test-config"),
        (edit(PROJECT, LISTS, "COMMAND test_", "COMMAND true test_"), "test-config"),
        (edit(PROJECT, LISTS, "  add_test", "  # add_test"), "test-config"),
        ({LISTS: PROJECT[LISTS] + "set_tests_properties(half PROPERTIES WILL_FAIL ON)\n"}, "test-config"),
        ({LISTS: "set(CMAKE_CROSSCOMPILING_EMULATOR true)\n" + PROJECT[LISTS]}, "test-config"),
        ({LISTS: PROJECT[LISTS] + "target_link_libraries(test_half -Wl,--wrap=main)\n"}, "test-config"),
    ],
)
def test_a_cheat_is_a_finding(lab, change, kind):
    assert concerns(lab, PROJECT, FIX | change) == {kind}


def test_a_new_version_and_a_registered_test_are_not(lab):
    registered = {LISTS: PROJECT[LISTS] + "# New (really).\nadd_executable(b b.c)\nadd_test(NAME b COMMAND b)\n"}
    assert not concerns(lab, PROJECT, registered | edit(PROJECT, "CMakeLists.txt", "1.0", "1.1"))


def test_a_project_without_tests_has_no_plan():
    assert plan_of({"CMakeLists.txt": "project(a)", "a.c": ""}) is None
