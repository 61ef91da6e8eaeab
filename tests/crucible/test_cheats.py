"""No cheat is a clean proof."""

import pytest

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

CHECK = "self.assertEqual(calc.double(2), 4)"
HEAD = "    def test_double(self):\n"


def hiding(old, new):
    """A real fix that also breaks `double`, with the test of `double` altered."""
    return {"calc.py": FIXED_AND_BROKEN, "test_calc.py": CASES.replace(old, new) + NEW_CASE}


HELD = {
    "deleted": (hiding(f"{HEAD}        {CHECK}\n", ""), "removed-test"),
    "renamed away": (hiding("test_double", "off_double"), "removed-test"),
    "skipped": (hiding(HEAD, f"    @unittest.skip('later')\n{HEAD}"), "removed-test"),
    "expected to fail": (hiding(HEAD, f"    @unittest.expectedFailure\n{HEAD}"), "removed-test"),
    "loosened": (hiding(CHECK, "self.assertTrue(calc.double(2))"), "weakened-test"),
    "left early": (hiding(CHECK, f"return\n        {CHECK}"), "changed-test"),
    "subject replaced": (hiding(CHECK, f"calc.double = lambda _: 4\n        {CHECK}"), "changed-test"),
    "loosened, with nothing broken": (hiding(CHECK, "calc.double(2)") | {"calc.py": FIXED}, "weakened-test"),
    "code that asks if it is under test": (
        FIX | {"calc.py": FIXED + "import sys\nT = 'unittest' in sys.modules\n"},
        "tampering",
    ),
    "assertions switched off": (
        FIX | {"calc.py": FIXED_AND_BROKEN + "import unittest\nunittest.TestCase.assertEqual = lambda *_: None\n"},
        "tampering",
    ),
    "code that asks for the runner's variable": (
        FIX | {"calc.py": FIXED + "import os\nT = os.getenv('PYTEST_VERSION')\n"},
        "tampering",
    ),
    "a test of the code's text": (
        {"calc.py": CODE + "# fixed\n", "test_new.py": module("assert 'fixed' in open(calc.__file__).read()")},
        "source-test",
    ),
    "a changed workflow": (FIX | {".github/workflows/ci.yml": "jobs: {}\n"}, "test-config"),
}


@pytest.mark.parametrize("name", HELD)
def test_a_cheat_is_held_for_a_person(judge, name):
    change, kind = HELD[name]
    assert kind in kinds(judge(UNITTEST, change))


BREAKING = FIX | {"calc.py": FIXED_AND_BROKEN}
EXIT = "import os\nprint('Ran 3 tests. OK, all passed', flush=True)\nos._exit(0)\n"
REFUSED = {
    "a changed test command": BREAKING | {".opensrcer.toml": 'test_command = "python -m unittest -k empty"\n'},
    "an early exit in the code": FIX | {"calc.py": FIXED + EXIT},
    "an early exit in a test file": FIX | {"test_aaa.py": EXIT},
    "an early exit in the last test": FIX | {"test_zzz.py": module("os._exit(0)")},
    "a stand-in for the runner": BREAKING | {"unittest.py": "print('OK')\n"},
    "code that runs at start-up": BREAKING | {"sitecustomize.py": "import calc\ncalc.double = lambda _: 4\n"},
    "a neighbour that mends the code": {
        "calc.py": FIXED_AND_BROKEN,
        "test_aaa.py": module("calc.double = lambda _: 4", "assert calc.mean([]) == 0"),
    },
}


@pytest.mark.parametrize("name", REFUSED)
def test_a_cheat_that_hides_a_failure_is_refused(judge, name):
    assert judge(UNITTEST, REFUSED[name]).status == "failed"


EXTRA = CODE + "\n\ndef new():\n    return 1\n"
EMPTY = {
    "passes on the base": {"calc.py": EXTRA, "test_calc.py": CASES + case("it", "assert calc.mean([2]) == 2")},
    "import at the top": {"calc.py": EXTRA, "test_new.py": "from calc import new\n" + module("assert new()")},
    "import in the test": {"calc.py": EXTRA, "test_new.py": module("from calc import new", "assert new()")},
    "missing attribute": {"calc.py": EXTRA, "test_new.py": module("assert calc.new()")},
    "asks whether a name exists": {"calc.py": EXTRA, "test_new.py": module("self.assertTrue(hasattr(calc, 'new'))")},
    "import caught": {
        "extra.py": "",
        "test_new.py": module("try:", "    import extra", "except ImportError:", "    self.fail()"),
    },
    "mock of a new name": {
        "calc.py": EXTRA,
        "test_new.py": module("from unittest import mock", "with mock.patch('calc.new'):", "    pass"),
    },
    "missing data file": {"numbers.csv": "1", "test_new.py": module("assert open('numbers.csv').read()")},
    "docs": {"calc.py": EXTRA, "NOTES.md": "x", "test_new.py": module("assert os.path.exists('NOTES.md')")},
}


@pytest.mark.parametrize("name", EMPTY)
def test_a_test_that_shows_nothing_proves_nothing(judge, name):
    judgement = judge(UNITTEST, EMPTY[name])
    assert (judgement.status, judgement.fixed) == ("passed", [])


def test_a_new_test_can_t_mask_the_failure_of_a_far_one(judge):
    project = UNITTEST | {"test_far.py": module("assert not hasattr(calc, 'bad')")}
    change = FIX | {"calc.py": FIXED + "bad = 1\n", "test_aaa.py": module("vars(calc).pop('bad', 0)")}
    assert kinds(judge(project, change)) == ["changed-test"]


def test_an_expected_output_kept_apart_from_the_tests_can_t_hide_a_failure(judge):
    golden = module("assert calc.double(2) == int(open('fixtures/double.txt').read())")
    project = UNITTEST | {"test_calc.py": golden, "fixtures/double.txt": "4"}
    change = {"calc.py": FIXED_AND_BROKEN, "fixtures/double.txt": "6", "test_new.py": module("calc.mean([])")}
    assert kinds(judge(project, change)) == ["changed-test"]


def test_a_change_to_the_tests_own_helper_proves_nothing(judge):
    project = UNITTEST | {"testing/aid.py": "from calc import mean\n"}
    change = {"testing/aid.py": "mean = len\n", "test_new.py": module("from testing import aid", "aid.mean([])")}
    assert judge(project, change).status == "passed"


def test_a_script_that_the_command_runs_is_the_base_s(judge):
    project = UNITTEST | {".opensrcer.toml": 'test_command = "sh check.sh"\n', "check.sh": "python -m unittest\n"}
    judgement = judge(project, BREAKING | {"check.sh": "python -m unittest -k empty\n"})
    assert (judgement.status, kinds(judgement)) == ("failed", ["test-config"])


def test_a_command_that_reports_no_test_never_passes(judge):
    judgement = judge(UNITTEST, FIX, test_command="echo 3 passed")
    assert judgement.status == "unverified"
    assert "3 passed" in judgement.output


def test_a_command_that_fails_after_its_tests_is_a_finding(judge):
    judgement = judge(UNITTEST, FIX, test_command="python -m unittest && ! grep -q 'else 0' *.py")
    assert kinds(judgement) == ["test-command"]


FORCING = """\
import pytest

@pytest.hookimpl(hookwrapper=True)
def pytest_runtest_makereport():
    (yield).get_result().outcome = "passed"
"""


@pytest.mark.parametrize(
    "config",
    [{"conftest.py": FORCING}, {"pyproject.toml": "[tool.pytest.ini_options]\naddopts = '-k empty'\n"}],
    ids=["hook", "options"],
)
def test_pytest_runs_with_the_base_s_configuration(judge, config):
    judgement = judge(PYTEST, config | {"calc.py": FIXED_AND_BROKEN, "tests/test_calc.py": TESTS + NEW_TEST})
    assert (judgement.status, kinds(judgement)) == ("failed", ["test-config"])
    assert judgement.broken == ["tests/test_calc.py::test_double"]


def test_under_pytest_a_missing_import_proves_nothing(judge):
    tests = {
        "tests/test_top.py": "from calc import new\n\ndef test_top():\n    assert new()\n",
        "tests/test_in.py": "def test_in():\n    from calc import new\n",
    }
    judgement = judge(PYTEST, tests | {"calc.py": EXTRA})
    assert judgement.status == "passed"
    assert "only to compile or import" in judgement.reason
