"""A small project with a bug, and the model's moves on it."""

import json

from tests.standins.model import call

ISSUE = "mean() of nothing crashes\n\nmean([]) raises ZeroDivisionError. It should give 0."
FILES = {
    ".opensrcer.toml": 'test_command = "python -m unittest"\n',
    "README.md": "# stats\n\nAverages.\n",
    "stats.py": "def mean(values):\n    return sum(values) / len(values)\n",
    "test_stats.py": (
        "import unittest\n\nfrom stats import mean\n\n\nclass MeanTest(unittest.TestCase):\n"
        "    def test_two(self):\n        self.assertEqual(mean([1, 3]), 2)\n"
    ),
}
FIXED = "test_stats.MeanTest.test_nothing"
TEST = """\
--- a/test_stats.py
+++ b/test_stats.py
@@ -7,2 +7,5 @@
     def test_two(self):
         self.assertEqual(mean([1, 3]), 2)
+
+    def test_nothing(self):
+        self.assertEqual(mean([]), 0)
"""
SOURCE = """\
--- a/stats.py
+++ b/stats.py
@@ -1,2 +1,2 @@
 def mean(values):
-    return sum(values) / len(values)
+    return sum(values) / len(values) if values else 0
"""
SUMMARY = "Give 0 for the mean of nothing\n\nmean() divided by a length of zero."
NO_FINDINGS = json.dumps({"summary": "It fits.", "findings": []})

ADD_TEST = call("apply_patch", diff=TEST)
FIX_SOURCE = call("apply_patch", diff=SOURCE)
FINISH = call("finish", summary=SUMMARY)
GOOD_FIX = [call("read_file", path="stats.py"), call("plan", text="Guard the division."), ADD_TEST, FIX_SOURCE, FINISH]
