"""A whole judgement on each back end: set-up, clean trees and reports."""

import os
from unittest.mock import patch

from tests.crucible.conftest import Lab
from tests.crucible.projects import FIX, UNITTEST


def test_crucible_proves_a_fix(box, tmp_path):
    lab = Lab(tmp_path)
    with patch.dict(os.environ, box.env, clear=True), lab.stack:
        crucible = lab.open(UNITTEST, **box.settings)
        judgement = crucible.judge(lab.patch(crucible, FIX))
    assert (judgement.status, judgement.findings) == ("proven", []), judgement.output
