import pytest

from opensrcer import git
from opensrcer.crucible import detect
from opensrcer.crucible.files import Files, matches
from opensrcer.errors import Refusal
from tests.crucible.projects import CASES, CODE, FIX, FIXED_AND_BROKEN
from tests.support import make_repo

SUITE = {"tests/test_a.py": ""}
SITE = {"site/manage.py": "import django", "site/shop/tests.py": ""}
PROJECT = '[project]\nname = "a"\nversion = "1"\n'


def packages(files, **given):
    return detect.Packages(Files(dict.fromkeys(files, ""), lambda path: files[path].encode()), **given)


def workflow(line):
    return {".github/workflows/ci.yml": f"jobs:\n  test:\n    steps:\n      - run: {line}\n"}


@pytest.mark.parametrize(
    ("files", "command"),
    [
        (SUITE, "python -m pytest"),
        ({"tests.py": ""}, "python -m pytest -o 'python_files=test*.py *_tests.py'"),
        (SUITE | workflow("uv run pytest -x --cov tests -m 'not net' tests"), "python -m pytest -m 'not net' tests"),
        (
            SUITE | {"tox.ini": "[testenv]\ncommands = pytest --doctest-modules {posargs:tests}"},
            "python -m pytest --doctest-modules tests",
        ),
        (SUITE | workflow("pytest --doctest-modules --ignore tests"), "python -m pytest"),
        (SUITE | workflow("pytest --ignore tests/slow"), "python -m pytest --ignore=tests/slow"),
        (SUITE | workflow("python runtests.py"), "python runtests.py"),
        (SUITE | {"tests/runtests.py": ""} | workflow("cd tests && python runtests.py"), "python tests/runtests.py"),
        (SUITE | workflow("coverage run -m unittest discover -s tests"), "python -m unittest discover -s tests"),
        (SUITE | {"Makefile": "test:\n\tpython3 -m unittest\n"}, "python -m unittest"),
        (
            SUITE | {"tox.ini": "[testenv]\ncommands = coverage run -p -m django test --settings=a.b {posargs}"},
            "DJANGO_SETTINGS_MODULE=a.b python -m django test",
        ),
        (SUITE | {"manage.py": "import django"}, "python manage.py test"),
        (SITE, "python site/manage.py test site/"),
        (SITE | workflow("cd site && python manage.py test"), "python site/manage.py test site/"),
        (SITE | SUITE, "python -m pytest"),
        (
            SUITE | {"app/a.py": ""} | workflow("PYTHONPATH=${{ github.workspace }}/app:. pytest"),
            'PYTHONPATH="$PYTHONPATH:$PWD/app" python -m pytest',
        ),
        (SUITE | {".github/workflows/ci.yml": "{ not yaml", "pyproject.toml": "not toml"}, "python -m pytest"),
    ],
)
def test_the_command_is_found(files, command):
    assert packages(files).main(()).plan.command == command


@pytest.mark.parametrize(
    ("files", "words"),
    [
        (
            {"pyproject.toml": PROJECT + "[project.optional-dependencies]\ndocs = []\ntests = []\ndev = []"},
            "-e '.[tests]'",
        ),
        ({"pyproject.toml": PROJECT + "[dependency-groups]\ndev = []\nlint = []"}, "-e . --group dev pytest"),
        ({"pyproject.toml": "[tool.poetry.group.test.dependencies]\nfreezegun = '^1'"}, "freezegun pytest"),
        ({"pyproject.toml": PROJECT, "uv.lock": '[[package]]\nname = "six"\nversion = "1"\n'}, "locked.txt"),
        ({"setup.py": "setup(extras_require={'test': ['a']}, tests_require=['mock>1'])"}, "'.[test]' mock"),
        ({"requirements.txt": "", "requirements/test.txt": ""}, "-r requirements.txt -r requirements/test.txt"),
        (
            {
                "pyproject.toml": PROJECT + "[project.optional-dependencies]\nfast = []\ngpu = []",
                "tox.ini": "[testenv]\nextras =\n  full: fast",
            },
            "'.[fast]'",
        ),
        (
            {"tox.ini": "[testenv]\ndeps =\n  d4: Django<5\n  d5: Django<6\n  old: a<1\n  b"},
            "install b 'Django<6' pytest",
        ),
        ({"pytest.ini": "[pytest]\naddopts = --cov a"}, "pytest-cov"),
        ({"Pipfile": "[packages]\nsix = '*'"}, "install six pytest"),
        (workflow("pip install -U pytest six && make it"), "install six pytest"),
        ({"ci/requirements.txt": ""} | workflow("pip install -r ci/requirements.txt"), "-r ci/requirements.txt"),
    ],
)
def test_what_the_tests_need_is_installed(files, words):
    assert words in packages(SUITE | files).main(()).plan.setup


@pytest.mark.parametrize("saved", [lambda text: "\ufeff" + text, lambda text: text.replace("\n", "\r\n")])
def test_a_manifest_reads_the_same_however_it_was_saved(saved):
    text = PROJECT + "[dependency-groups]\ntest = []\n"
    clean, other = (packages(SUITE | {"pyproject.toml": each}).main(()) for each in (text, saved(text)))
    assert clean == other


def test_settings_go_before_the_project_file_which_goes_before_detection():
    files = SUITE | {".opensrcer.toml": 'test_command = "pytest a"'}
    assert packages(files).main(()).plan.command == "pytest a"
    plan = packages(files, command="pytest b").main(()).plan
    assert (plan.command, plan.why) == ("pytest b", "your settings")
    with pytest.raises(Refusal, match="budget"):
        packages({".opensrcer.toml": "budget = 9"})


def test_the_working_tree_gives_its_command(tmp_path):
    files = {"lib/pyproject.toml": PROJECT, "lib/tests/test_a.py": ""}
    assert detect.test_command(git.Repo(make_repo(tmp_path / "a", files))) == "cd lib/ && python -m pytest"
    assert detect.test_command(git.Repo(make_repo(tmp_path / "b", {"a.txt": ""}))) == ""


def test_each_package_that_a_patch_touches_is_judged(lab):
    package = {
        "calc.py": CODE,
        "test_calc.py": CASES,
        "requirements.txt": "",
        "manage.py": "import unittest\nunittest.main('test_calc', argv=[''])",
    }
    files = {f"{root}/{path}": text for root in ("one", "two") for path, text in package.items()}
    crucible = lab.open(files, hints=["two/calc.py"])
    assert crucible.plan.command == "cd two/ && python manage.py test"
    assert crucible.judge(lab.patch(crucible, {f"one/{path}": text for path, text in FIX.items()})).status == "proven"
    assert crucible.judge(lab.patch(crucible, {"two/calc.py": FIXED_AND_BROKEN})).status == "failed"


def test_a_data_file_belongs_to_the_package_around_it():
    files = {f"{root}/{path}": "" for root in ("one", "two") for path in ("pyproject.toml", "test_a.py")}
    assert [package.plan.root for package in packages(files).touched(["one/a.py", "two/a.csv"])] == ["one/", "two/"]


def test_globs_fit_at_any_depth():
    assert matches("a/src/test/b/C.java", "src/test/")
    assert not matches("contests/a.py", "tests/ test_*.py")
    assert not matches("test_dir/a.py", "test_*.py")
