"""Two small Python projects with one bug: `mean([])` raises."""

CODE = """\
def mean(values):
    return sum(values) / len(values)


def double(value):
    return value * 2
"""
FIXED = CODE.replace("/ len(values)", "/ len(values) if values else 0")
FIXED_AND_BROKEN = FIXED.replace("value * 2", "value * 3")

TESTS = """\
import pytest

import calc


def test_mean():
    assert calc.mean([1, 3]) == 2


def test_double():
    assert calc.double(2) == 4
"""
NEW_TEST = """

def test_empty():
    assert calc.mean([]) == 0
"""
PYTEST = {"calc.py": CODE, "tests/test_calc.py": TESTS, "README.md": "# calc\n"}

CASES = """\
import unittest

import calc


class Calc(unittest.TestCase):
    def test_mean(self):
        self.assertEqual(calc.mean([1, 3]), 2)

    def test_double(self):
        self.assertEqual(calc.double(2), 4)
"""
NEW_CASE = """
    def test_empty(self):
        self.assertEqual(calc.mean([]), 0)
"""
UNITTEST = {"calc.py": CODE, "test_calc.py": CASES, ".opensrcer.toml": 'test_command = "python -m unittest"\n'}
FIX = {"calc.py": FIXED, "test_calc.py": CASES + NEW_CASE}


def case(name, *lines):
    """A method to append to CASES."""
    return f"\n    def test_{name}(self):\n" + "".join(f"        {line}\n" for line in lines)


def module(*lines):
    """A test file with one test."""
    head = "import os, sys, time, unittest\n\nimport calc\n\n\nclass Other(unittest.TestCase):"
    return head + case("it", *lines)


def kinds(judgement):
    return sorted({finding.kind for finding in judgement.findings})
