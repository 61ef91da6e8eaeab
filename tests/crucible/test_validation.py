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


def test_a_finding_about_text_that_is_not_utf8_can_be_logged(judge):
    old = {"test_caf\udce9.py": b"# coding: latin-1\nassert 'caf\xe9'\n"}
    judgement = judge(UNITTEST | old, dict.fromkeys(old, ""))
    assert kinds(judgement) == ["weakened-test"]
    assert b"caf" in msgspec.json.encode(judgement)
