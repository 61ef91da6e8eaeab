import pytest

from opensrcer.crucible.ecosystems.python import ECOSYSTEM as PYTHON
from opensrcer.crucible.python import report
from tests.crucible.projects import CASES, CODE, FIX, FIXED, NEW_TEST, PYTEST, TESTS, kinds, module

PACKAGE = """\
[project]
name = "calc"
version = "1"
[project.optional-dependencies]
test = ["pytest", "six"]
[build-system]
requires = ["flit_core"]
build-backend = "flit_core.buildapi"
[tool.pytest.ini_options]
addopts = "-x"
filterwarnings = ["error"]
"""


def test_a_packaged_project_is_installed_and_a_new_fixture_is_no_finding(judge):
    head = '"""Sums."""\nimport importlib.metadata, six\nimportlib.metadata.version("calc")\n'
    project = {
        "pyproject.toml": PACKAGE.replace('version = "1"', 'version = "1"\ndescription = "sums"'),
        "src/calc/__init__.py": head + CODE,
        "tests/test_calc.py": TESTS,
        "tests/test_aaa.py": "def test_failed_before():\n    assert False\n",
        "tests/test_unloadable.py": "import absent\n",
    }
    change = {
        "src/calc/__init__.py": head + FIXED,
        "tests/conftest.py": "import pytest\n\n@pytest.fixture\ndef nothing():\n    return []\n",
        "tests/test_calc.py": TESTS + NEW_TEST.replace("()", "(nothing)").replace("[]", "nothing"),
    }
    judgement = judge(project, change)
    assert (judgement.status, judgement.findings, judgement.passed, judgement.failed) == ("proven", [], 3, 2)


def test_a_django_runner_that_would_go_parallel_proves_a_fix(judge):
    runner = (
        "import django.conf\nfrom django.test import runner\n\ndjango.conf.settings.configure()\ndjango.setup()\n"
        "raise SystemExit(runner.DiscoverRunner(parallel=runner.get_max_test_processes()).run_tests([]))\n"
    )
    project = {"calc.py": CODE, "test_calc.py": CASES, "test_other.py": module("self.fail()"), "runtests.py": runner}
    project |= {"requirements.txt": "django\n", "Makefile": "test:\n\tpython runtests.py\n"}
    judgement = judge(project, FIX)
    assert (judgement.status, judgement.passed, judgement.failed) == ("proven", 3, 1), judgement.output


def with_examples(code, mean, double):
    for name, example in (("mean(values):", mean), ("double(value):", double)):
        code = code.replace(
            name, f'{name}\n    """\n    >>> {example[0]}\n    {example[1]}\n    """' if example else name
        )
    return code


def test_a_doctest_can_prove_a_fix_and_can_t_be_bent_unseen(judge):
    project = PYTEST | {"calc.py": with_examples(CODE, None, ("double(0.5)", 1.0))}
    bent = with_examples(FIXED.replace("value * 2", "int(value * 2)"), ("mean([])", 0), ("double(0.5)", 1))
    judgement = judge(project, {"calc.py": bent}, test_command="pytest --doctest-modules")
    assert (judgement.fixed, kinds(judgement)) == (["calc.py::calc.double", "calc.py::calc.mean"], ["changed-test"])


FIXTURE = "@pytest.fixture\ndef one():\n    return 1\n"
HOOK = "SLOW = []\ndef pytest_collection_modifyitems(items):\n    drop(items, SLOW)\n"
ADMITTED = [
    ("conftest.py", HOOK, "import os\n" + HOOK + FIXTURE),
    ("pyproject.toml", PACKAGE, PACKAGE.replace('"six"', '"six", "attrs"') + 'markers = ["slow"]\n'),
    ("setup.cfg", "[metadata]\nversion = 1\n", "[metadata]\nversion = 2\n"),
    ("requirements-test.txt", "a\n", "a\nb\n"),
]
HELD = [
    ("conftest.py", HOOK, HOOK.replace("[]", "['test_double']")),
    ("conftest.py", HOOK, ""),
    ("conftest.py", "", "collect_ignore = ['test_calc.py']\n"),
    ("conftest.py", "", "from helpers import *\n"),
    ("conftest.py", "", "import os\nos._exit(0)\n"),
    ("conftest.py", "", FIXTURE.replace("fixture", "fixture(autouse=True)")),
    ("pyproject.toml", PACKAGE, PACKAGE.replace("-x", "--deselect a")),
    ("pyproject.toml", PACKAGE, PACKAGE + '[project.entry-points.pytest11]\na = "b"\n'),
    ("setup.cfg", "", "[tool:pytest]\naddopts = -k a\n"),
    ("tests/pytest.ini", "", "[pytest]\n"),
    ("tox.ini", "[testenv]\ncommands = pytest\n", "[testenv]\ncommands = true\n"),
]


@pytest.mark.parametrize(("path", "old", "new"), ADMITTED)
def test_fixtures_markers_and_dependencies_come_from_the_patch(path, old, new):
    assert PYTHON.admit(path, old, new) == (new, "")


@pytest.mark.parametrize(("path", "old", "new"), HELD)
def test_how_tests_run_comes_from_the_base(path, old, new):
    admitted = PYTHON.admit(path, old, new)
    assert admitted.concern
    assert admitted.text == old or not PYTHON.admit(path, old, admitted.text).concern


def test_a_fixture_is_kept_when_the_hook_beside_it_is_not():
    text = PYTHON.admit("conftest.py", "", HOOK + FIXTURE).text
    assert "def one" in text
    assert "modifyitems" not in text


@pytest.mark.parametrize(
    ("path", "old", "new", "added"),
    [
        ("pyproject.toml", PACKAGE, PACKAGE.replace('"six"', '"six", "attrs>1"'), {"attrs>1"}),
        ("pyproject.toml", PACKAGE, PACKAGE.replace('"1"', '"2"'), set()),
        ("pyproject.toml", "", '[tool.poetry.dependencies]\nsix = "^1"\n', {"six ^1"}),
        ("setup.cfg", "", "[options]\ninstall_requires = six\n", {"six"}),
        ("requirements.txt", "a\n", "a  # why\r\nb\n", {"b"}),
    ],
)
def test_new_dependencies_are_seen(path, old, new, added):
    assert PYTHON.dependencies(path, new) - PYTHON.dependencies(path, old) == added


TEST = "def test_a():\n    for n in [1, 2]:\n        assert f(n) == 'x'\n    with raises(KeyError):\n        f(0)\n"


@pytest.mark.parametrize(
    ("old", "new", "weakens"),
    [
        ("== 'x'", "", True),
        ("[1, 2]", "[1]", True),
        ("def ", "pytestmark = pytest.mark.xfail\ndef ", True),
        ("KeyError", "Exception", True),
        ("def ", "@pytest.mark.xfail\ndef ", True),
        ("    for", "    if sys.platform:\n        return\n    for", True),
        ("    for", "    pytest.skip()\n    for", True),
        ("        assert", "        with suppress(Exception):\n            assert", True),
        ("        assert", "        if False:\n            assert", True),
        ("f(n) == 'x'", '(\n  f(n) == "x"\n), "why"', False),
        ("[1, 2]", "[1, 2, 3]", False),
        ("    with raises(KeyError):\n", "    for _ in []:\n      with raises(KeyError):\n", True),
        ("    with raises(KeyError):\n", "    for _ in ROWS:\n      with raises(KeyError):\n", False),
        ("def ", "@pytest.mark.skipif(WINDOWS)\ndef test_new():\n    assert 1\ndef ", False),
    ],
)
def test_what_weakens_a_test(old, new, weakens):
    before, after = (set(PYTHON.checks("test_a.py", text)) for text in (TEST, TEST.replace(old, new, 1)))
    assert bool(before - after) == weakens


BEGIN, PASS, END = '{"event": "begin"}', '{"event": "case", "name": "a", "outcome": "passed"}', '{"event": "end"}'


@pytest.mark.parametrize(
    ("lines", "complete"),
    [([BEGIN, PASS, END], True), ([BEGIN, PASS], False), ([BEGIN, PASS, END[:9]], False), ([PASS], False), ([], False)],
)
def test_a_cut_report_is_not_complete(tmp_path, lines, complete):
    (tmp_path / "report").write_text("\n".join(lines))
    assert report.read(tmp_path / "report")[0].complete == complete
