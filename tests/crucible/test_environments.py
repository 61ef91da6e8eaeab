from opensrcer.crucible import folders
from tests.crucible.projects import CASES, CODE, FIX, FIXED, NEW_CASE, UNITTEST, kinds, module
from tests.support import write

STAMP = 'date +%N > "$VIRTUAL_ENV/stamp"; mkdir -p gen; echo "V = 1" > gen/version.py'
GENERATED = UNITTEST | {"calc.py": "import gen.version\n" + CODE}


def stamp(crucible):
    return crucible.shell('cat "$VIRTUAL_ENV/stamp"', timeout_s=60).output


def test_an_environment_is_made_once_and_by_what_determines_it(lab):
    first, again = (stamp(lab.open(GENERATED, setup_command=STAMP)) for _ in range(2))
    assert first == again
    assert stamp(lab.open(GENERATED, setup_command=STAMP + "; true")) != first
    assert stamp(lab.open(GENERATED | {"other.py": ""}, setup_command=STAMP)) != first


def test_what_set_up_writes_reaches_every_tree_and_not_the_patch(lab):
    crucible = lab.open(GENERATED, setup_command=STAMP)
    assert crucible.shell("python -c 'import calc' && git status --short", timeout_s=60).output == ""
    patch = lab.patch(crucible, FIX | {"calc.py": "import gen.version\n" + FIXED})
    assert b"version.py" not in patch
    assert crucible.judge(patch).status == "proven"


def test_no_command_or_test_can_poison_the_cache(lab):
    crucible = lab.open(GENERATED, setup_command=STAMP)
    before = stamp(crucible)
    assert crucible.shell('echo bad > gen/version.py; echo bad > "$VIRTUAL_ENV/stamp"', timeout_s=60).code
    poison = module("open('gen/version.py', 'a').write('V = 2')", "os.system('echo bad > $VIRTUAL_ENV/stamp')")
    assert crucible.judge(lab.patch(crucible, {"test_poison.py": poison})).status == "passed"
    later = lab.open(GENERATED, setup_command=STAMP)
    assert (stamp(later), later.shell("cat gen/version.py", timeout_s=60).output) == (before, "V = 1\n")


def test_a_changed_manifest_gets_an_environment_that_is_not_kept(lab):
    setup = 'cp requirements.txt "$VIRTUAL_ENV/"'
    project = UNITTEST | {"requirements.txt": "old\n"}
    crucible = lab.open(project, setup_command=setup)
    uses = module("assert 'new' in open(sys.prefix + '/requirements.txt').read()")
    judgement = crucible.judge(lab.patch(crucible, FIX | {"requirements.txt": "old\nnew\n", "test_uses.py": uses}))
    assert (judgement.fixed, kinds(judgement)) == (["test_calc.Calc.test_empty"], ["dependency"])
    assert {path.read_text() for path in lab.home.environments.glob("*/env/requirements.txt")} == {"old\n"}


def test_a_failed_install_is_an_obstacle_and_leaves_the_shell_working(lab):
    crucible = lab.open(UNITTEST, setup_command="echo no such package; exit 3")
    assert "failed with exit code 3" in crucible.obstacle(wait=True)
    assert crucible.shell("git log --format=%s", timeout_s=60).output == "Start\n"
    judgement = crucible.judge(lab.patch(crucible, FIX))
    assert (judgement.status, judgement.output) == ("unverified", "no such package\n")


def test_a_missing_toolchain_is_named(lab):
    crucible = lab.open(UNITTEST | {"pyproject.toml": '[project]\nname = "calc"\nrequires-python = ">=3.99"\n'})
    assert "python toolchain is missing" in crucible.obstacle(wait=True)


def test_a_repository_without_tests_says_so_at_once(lab):
    crucible = lab.open({"calc.py": CODE})
    assert crucible.plan is None
    assert "No tests" in crucible.obstacle(wait=False)
    assert crucible.shell("ls", timeout_s=60).output == "calc.py\n"
    assert crucible.judge(lab.patch(crucible, FIX)).status == "unverified"


def test_the_model_can_read_history_and_not_write_it(lab):
    crucible = lab.open(UNITTEST)
    assert "+x" in crucible.shell("echo x >> calc.py; git diff", timeout_s=60).output
    assert crucible.shell("git add calc.py", timeout_s=60).code


COPY = 'cp -r {} "$(echo "$VIRTUAL_ENV"/lib/*/site-packages)"'


def test_the_tree_goes_before_an_installed_copy(judge):
    project = {"src/calc.py": CODE, "test_calc.py": CASES}
    change = {"src/calc.py": FIXED, "test_calc.py": CASES + NEW_CASE}
    assert (
        judge(project, change, test_command="python -m unittest", setup_command=COPY.format("src/*")).status == "proven"
    )


def test_a_run_of_an_installed_copy_is_unverified(judge):
    project = {"odd/calc.py": CODE, "test_calc.py": CASES, "pyproject.toml": '[project]\nname = "calc"\n'}
    judgement = judge(
        project, {"odd/calc.py": ""}, test_command="python -m unittest", setup_command=COPY.format("odd/*")
    )
    assert judgement.status == "unverified"
    assert "installed copy" in judgement.reason


def test_no_link_in_a_tree_is_followed(tmp_path):
    write(tmp_path, {"made/gen/file": "", "outside/kept": "", "tree/other": ""})
    (tmp_path / "tree/gen").symlink_to(tmp_path / "outside")
    assert list(folders.missing(tmp_path / "made", tmp_path / "tree")) == []
    folders.keep_untracked(tmp_path / "tree", {"gen/kept"})
    folders.keep_plain(tmp_path / "tree")
    assert [path.name for path in (tmp_path / "tree").iterdir()] == ["other"]
    assert (tmp_path / "outside/kept").exists()
