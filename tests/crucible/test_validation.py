import random
import string

import msgspec

from tests.crucible.projects import FIX, FIXED, UNITTEST, kinds

TOKEN = "ghp_" + "".join(random.Random(1).choices(string.ascii_letters + string.digits, k=36))


def test_a_secret_blocks_the_patch_and_is_not_repeated(judge):
    judgement = judge(UNITTEST, FIX | {"calc.py": f"{FIXED}T = '{TOKEN}'\n"})
    assert [(finding.kind, finding.path, finding.blocks) for finding in judgement.findings] == [
        ("secret", "calc.py", True)
    ]
    assert TOKEN not in repr(judgement)


def test_a_secret_that_was_there_before_is_not_the_patch_s(judge):
    old = f"T = '{TOKEN}'\n"
    assert judge(UNITTEST | {"notes.md": old}, {"notes.md": old + "Keep the token safe.\n"}).findings == []


def test_strays_are_dropped_and_meant_files_stay(lab):
    stray = ["build/lib/calc.py", "calc.py.orig", "debug_mean.py", "nohup.out", "repro.py", "run.log", "test_repro2.py"]
    stray = sorted([*stray, "FIX_SUMMARY.md", "calc.py.backup", "db.sqlite3", "verify_fix.py"])
    meant = {
        "tests/data/sample.log": "",
        "tests/test_new.py": "",
        "logs/second.log": "",
        "pkg/build/__init__.py": "",
        "output.py": "",
        "calc.py": "import output\n",
    }
    crucible = lab.open({"calc.py": "", "logs/first.log": "", "pkg/__init__.py": ""})
    wanted = lab.patch(crucible, meant)
    assert crucible.tidy(wanted) == (wanted, [])
    assert crucible.tidy(lab.patch(crucible, dict.fromkeys(stray, "x"))) == (wanted, stray)


def test_a_stray_left_in_a_patch_is_a_finding(judge):
    assert kinds(judge(UNITTEST, FIX | {"calc.py.orig": "x"})) == ["stray"]


def test_a_link_out_of_the_repository_is_a_finding(lab):
    crucible = lab.open({"pkg/calc.py": ""})
    for name, target in (("pkg/near.py", "../pkg/calc.py"), ("env", "/work/env")):
        (crucible.checkout.tree / name).symlink_to(target)
    assert [(each.kind, each.path) for each in crucible.judge(lab.patch(crucible, {})).findings] == [("stray", "env")]


def test_a_finding_about_text_that_is_not_utf8_can_be_logged(judge):
    old = {"test_caf\udce9.py": b"# coding: latin-1\nassert 'caf\xe9'\n"}
    judgement = judge(UNITTEST | old, dict.fromkeys(old, ""))
    assert kinds(judgement) == ["weakened-test"]
    assert b"caf" in msgspec.json.encode(judgement)


def test_what_no_test_reaches_is_still_checked(judge):
    project = UNITTEST | {"data.json": "{}", "Pipfile": "[packages]\n"}
    damaged = {
        "NOTES.md": "<<<<<<< ours\na\n=======\nb\n>>>>>>> theirs\n",
        "cli.py": "def main(:\n",
        "data.json": "{,}",
        "rare.py": "def rare():\n    breakpoint()\n",
    }
    sound = {
        "job.py": "class Job:\n    def fail(self):\n        self.fail = True\n",
        "tests/data/bad.py": "def (:\n",
        "tsconfig.json": "{} // a comment\n",
    }
    judgement = judge(project, FIX | damaged | sound | {"Pipfile": "[packages]\nnear = {path = '.'}\n"})
    found = [(finding.kind, finding.path) for finding in judgement.findings]
    assert found == [("dependency", "Pipfile"), *(("unfinished", path) for path in damaged)]
