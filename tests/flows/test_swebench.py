import json
import subprocess
import sys

import pytest

from scripts import swebench
from tests import sample


def test_predictions_are_made_at_the_base_commit_under_one_total(me, serve, hub, tmp_path):
    me.env |= hub.env
    model, repo = serve(me), hub.add_repo("acme/stats", sample.FILES)
    base = repo.tip("main")
    repo.commit({"stats.py": "LATER = 1\n"})
    instance = {"repo": "acme/stats", "base_commit": base, "problem_statement": sample.ISSUE, "patch": "THE ANSWER"}
    (tmp_path / "in").write_text("".join(json.dumps(instance | {"instance_id": f"s-{n}"}) + "\n" for n in range(2)))
    command = [sys.executable, swebench.__file__, tmp_path / "in", tmp_path / "out", "--budget", "0.5", "--total"]

    assert subprocess.run([*command, "0.501"], env=me.env).returncode == 1
    assert len(swebench.rows(tmp_path / "out")) == 1
    subprocess.run([*command, "1", "--", "--effort", "low"], env=me.env, check=True)
    made = swebench.rows(tmp_path / "out")
    assert [(row["instance_id"], row["verdict"]) for row in made] == [("s-0", "proven"), ("s-1", "proven")]
    assert "if values else 0" in made[0]["model_patch"]
    assert made[0]["model_name_or_path"]
    assert sum(row["cost_usd"] for row in made) == pytest.approx(model.bill)
    assert not any("THE ANSWER" in request.text for request in model.requests)
