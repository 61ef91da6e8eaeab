"""Python imports this at start-up. It waits for unittest to be imported, and imports nothing before that."""

import os
import sys


class _Finder:
    def find_spec(self, name: str, path: object = None, target: object = None) -> None:
        if name == "unittest.main":
            from unittest.runner import TextTestRunner

            from opensrcer_unittest import watch  # type: ignore[import-not-found]

            watch(TextTestRunner)


if "OPENSRCER_REPORT" in os.environ:
    sys.meta_path.insert(0, _Finder())
