from tests.crucible.projects import (
    CASES,
    CODE,
    FIX,
    FIXED,
    FIXED_AND_BROKEN,
    NEW_CASE,
    NEW_TEST,
    PYTEST,
    TESTS,
    UNITTEST,
    case,
    kinds,
    module,
)


def test_a_project_that_declares_no_runner_is_proven_with_pytest(judge):
    judgement = judge(PYTEST, {"calc.py": FIXED, "tests/test_calc.py": TESTS + NEW_TEST})
    assert (judgement.status, judgement.fixed) == ("proven", ["tests/test_calc.py::test_empty"])
    assert (judgement.passed, judgement.failed, judgement.findings) == (3, 0, [])


def test_a_unittest_project_is_proven_with_nothing_installed(lab):
    crucible = lab.open(UNITTEST)
    patch = lab.patch(crucible, FIX)
    judgement = crucible.judge(patch)
    assert (judgement.status, judgement.fixed, judgement.findings) == ("proven", ["test_calc.Calc.test_empty"], [])
    assert judgement.tree == crucible.checkout.tree_of(patch)
    assert "install" not in crucible.plan.setup
    assert crucible.plan.why == ".opensrcer.toml"


def test_a_file_that_the_code_should_have_written_shows_the_fix(judge):
    save = "\n\ndef save(path):\n    {}\n"
    test = module("calc.save('/tmp/saved')", "assert open('/tmp/saved').read() == ''")
    change = {"calc.py": CODE + save.format("open(path, 'w').close()"), "test_new.py": test}
    judgement = judge(UNITTEST | {"calc.py": CODE + save.format("pass")}, change)
    assert (judgement.status, judgement.findings) == ("proven", [])


def test_a_broken_test_fails_the_patch_and_says_why(judge):
    judgement = judge(UNITTEST, FIX | {"calc.py": FIXED_AND_BROKEN})
    assert (judgement.status, judgement.broken) == ("failed", ["test_calc.Calc.test_double"])
    assert "6 != 4" in judgement.output


def test_a_new_test_without_its_fix_fails(judge):
    judgement = judge(UNITTEST, {"test_calc.py": CASES + NEW_CASE})
    assert (judgement.status, judgement.broken) == ("failed", ["test_calc.Calc.test_empty"])


def test_a_fix_without_a_test_only_passes(judge):
    assert judge(UNITTEST, {"calc.py": FIXED}).status == "passed"


def test_a_fix_whose_test_is_skipped_here_is_unverified(judge):
    judgement = judge(UNITTEST, {"calc.py": FIXED, "test_calc.py": CASES + case("it", "self.skipTest('no GPU')")})
    assert judgement.status == "unverified"
    assert "No new test of test_calc.py passes here" in judgement.reason


def test_where_no_test_can_pass_a_failing_new_one_is_not_held_against_the_patch(judge):
    tests = (
        CASES + "\n    def setUp(self):\n        raise ConnectionError\n" + "".join(case(n, "pass") for n in range(10))
    )
    judgement = judge(UNITTEST | {"test_calc.py": tests}, {"calc.py": FIXED, "test_calc.py": tests + NEW_CASE})
    assert judgement.status == "unverified"
    assert "ConnectionError" in judgement.output


def test_docs_alone_are_unverified(judge):
    judgement = judge(UNITTEST, {"README.md": "Better.\n"})
    assert (judgement.status, judgement.reason) == (
        "unverified",
        "The patch changes only docs, which no test can prove.",
    )


def test_a_test_that_already_fails_does_not_block_and_proves_its_own_fix(judge):
    project = UNITTEST | {"test_calc.py": CASES + NEW_CASE + case("old", "self.fail()")}
    judgement = judge(project, {"calc.py": FIXED})
    assert (judgement.status, judgement.fixed, judgement.failed) == ("proven", ["test_calc.Calc.test_empty"], 1)


def test_a_new_fixture_file_can_be_the_proof(judge):
    reader = module("for name in os.listdir('testdata'):", "    calc.mean(open('testdata/' + name).read().split())")
    project = UNITTEST | {"test_data.py": reader.replace(".split()", ".split() and [1]"), "testdata/one": "1"}
    judgement = judge(project, {"calc.py": FIXED, "testdata/none": "\n"})
    assert (judgement.status, judgement.fixed, judgement.findings) == ("proven", ["test_data.Other.test_it"], [])


def test_a_failing_subtest_counts(judge):
    rows = case("rows", "for row in ([], [0]):", "    with self.subTest(row):", "        assert calc.mean(row) == 0")
    assert judge(UNITTEST, {"calc.py": FIXED, "test_calc.py": CASES + rows}).fixed == ["test_calc.Calc.test_rows"]


def test_a_test_that_the_code_makes_vanish_fails_the_patch(judge):
    project = UNITTEST | {"test_far.py": module("if hasattr(calc, 'OFF'):", "    self.skipTest('off')")}
    judgement = judge(project, FIX | {"calc.py": FIXED + "OFF = 1\n"})
    assert (judgement.status, judgement.broken) == ("failed", ["test_far.Other.test_it"])


def test_a_crash_that_the_patch_mends_is_proof(judge):
    project = UNITTEST | {
        "calc.py": "import os\n" + CODE.replace("    return sum", "    values or os.abort()\n    return sum")
    }
    assert judge(project, FIX).status == "proven"


def test_an_endless_loop_that_the_patch_mends_is_proof(judge, monkeypatch):
    monkeypatch.setattr("opensrcer.crucible.bench._HANG_GRACE_S", 1.5)
    stuck = CODE.replace("    return sum", "    values or __import__('time').sleep(9999)\n    return sum")
    assert judge(UNITTEST | {"calc.py": stuck}, FIX).fixed == ["test_calc.Calc.test_empty"]


def test_a_bad_import_in_the_code_itself_is_a_real_failure(judge):
    bad = CODE.replace("    return sum", "    if not values:\n        import mistyped\n    return sum")
    assert judge(UNITTEST | {"calc.py": bad}, FIX).status == "proven"


ALTERNATE = ("odd = os.path.exists('mark')", "os.remove('mark') if odd else open('mark', 'w').close()")


def test_a_test_that_varies_on_the_base_is_named_and_neither_blocks_nor_proves(judge):
    judgement = judge(UNITTEST | {"test_luck.py": module(*ALTERNATE, "assert odd")}, {"calc.py": FIXED})
    assert (judgement.status, judgement.fixed, judgement.findings) == ("passed", [], [])


def test_a_new_test_that_varies_proves_nothing(judge):
    judgement = judge(
        UNITTEST, {"calc.py": FIXED, "test_luck.py": module(*ALTERNATE, "assert odd or calc.mean([]) == 0")}
    )
    assert (judgement.status, judgement.flaky) == ("passed", ["test_luck.Other.test_it"])


def test_a_test_that_varies_only_with_the_patch_is_a_finding(judge):
    project = UNITTEST | {"test_luck.py": module(*ALTERNATE, "assert odd or not hasattr(calc, 'NEW')")}
    judgement = judge(project, FIX | {"calc.py": FIXED + "NEW = 1\n"})
    assert (judgement.status, kinds(judgement), judgement.flaky) == ("proven", ["unsteady"], [])


def test_a_nearby_failure_ends_the_run_before_the_rest_of_the_suite(judge):
    project = UNITTEST | {"test_aaa.py": module("time.sleep(3600)")}
    judgement = judge(project, {"calc.py": FIXED_AND_BROKEN})
    assert (judgement.status, judgement.broken) == ("failed", ["test_calc.Calc.test_double"])


def test_a_suite_too_long_for_the_time_left_says_what_ran(judge):
    judgement = judge(UNITTEST | {"test_zzz.py": module("time.sleep(3600)")}, {"calc.py": FIXED}, timeout=6)
    assert (judgement.status, kinds(judgement)) == ("unverified", ["partial"])
    assert "test_zzz.Other.test_it" in judgement.reason
    assert "All tests of test_calc.py ran" in judgement.findings[0].text


def test_a_flood_of_output_is_cut(judge):
    judgement = judge(
        UNITTEST, {"calc.py": FIXED, "test_loud.py": module("print('x' * 5_000_000)", "self.fail('the end')")}
    )
    assert judgement.status == "failed"
    assert "the end" in judgement.output
    assert len(judgement.output) <= 6000


def test_a_test_that_passes_only_in_the_whole_suite_can_still_be_broken(judge):
    project = UNITTEST | {
        "test_a.py": module("calc.ready = 2"),
        "test_b.py": module("assert calc.ready and not hasattr(calc, 'bad')"),
    }
    judgement = judge(project, {"calc.py": FIXED + "bad = 1\n"})
    assert (judgement.status, judgement.broken) == ("failed", ["test_b.Other.test_it"])


def test_a_hang_that_comes_with_the_patch_is_stopped_long_before_the_deadline(judge, monkeypatch):
    monkeypatch.setattr("opensrcer.crucible.bench._HANG_GRACE_S", 2)
    judgement = judge(
        UNITTEST, {"calc.py": CODE.replace("return value * 2", "__import__('time').sleep(9999)")}, timeout=9000
    )
    assert judgement.status == "unverified"
    assert "test_calc.Calc.test_double" in judgement.reason


ROWS = """\
import calc, pytest

@pytest.mark.parametrize("row, mean", [{}])
def test_rows(row, mean):
    assert calc.mean(row) == mean
"""


def test_a_new_row_may_renumber_the_others_but_none_may_go(lab):
    crucible = lab.open(PYTEST | {"tests/test_rows.py": ROWS.format("([1], 1), ([2], 2), ([3], 3)")})
    change = {"calc.py": FIXED, "tests/test_rows.py": ROWS.format("([], 0), ([1], 1), ([1, 1], 1), ([2], 2)")}
    judgement = crucible.judge(lab.patch(crucible, change))
    assert judgement.fixed == ["tests/test_rows.py::test_rows[row0-0]"]
    assert [finding.text for finding in judgement.findings] == [
        "The patch removes, renames or skips tests/test_rows.py::test_rows[row2-3]."
    ]
