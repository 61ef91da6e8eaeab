"""Seeded: a spoiled diff gives the true result or a refusal, and never anything else."""

import difflib
import random
import re

import pytest

from opensrcer.git import Repo
from opensrcer.patch.ladder import PatchError, apply
from tests.support import write

COMMON = ["", "", "}", "    return x", "    x += 1", "if x:"]


def case(rng):
    """A file full of repeated lines and blocks, and an edited one."""
    old = [rng.choice(COMMON) if rng.random() < 0.5 else f"    step({n})" for n in range(rng.randint(5, 60))]
    if rng.random() < 0.4:
        start = rng.randrange(len(old))
        old += old[start : start + 10]
    new = list(old)
    for number in range(rng.randint(1, 4)):
        at = rng.randrange(len(new) + 1)
        new[at : at + rng.randint(0, 2)] = [f"    new({number}, {n})" for n in range(rng.randint(0, 3))]
    return old, new


def intact(rng, diff):
    return diff


def headers(rng, diff):
    def spoiled(found):
        numbers = [max(int(number or 1) + rng.choice([0, rng.randint(-9, 30)]), 0) for number in found.groups()]
        return rng.choice(["@@", "@@ ... @@", *["@@ -{},{} +{},{} @@".format(*numbers)] * 4])

    return re.sub(r"@@ -(\d+),?(\d*) \+(\d+),?(\d*) @@", spoiled, diff)


def whitespace(rng, diff):
    diff = re.sub(r"(?m)^ $", "", diff)
    return headers(rng, re.sub(r"(?m)^[ -] .*", lambda found: found[0] + " " * rng.randint(0, 1), diff))


def context(rng, diff):
    return headers(rng, re.sub(r"(?m)^ +step.*", lambda found: found[0] + " # drift" * (rng.random() < 0.2), diff))


def noise(rng, diff):
    pieces = re.split(r"(\W)", diff)
    for _ in range(rng.randint(1, 6)):
        pieces[rng.randrange(len(pieces))] = rng.choice(["", "\n", "\r", "\\ x", "@@", "\n--- ", "\0", '"', "/", "-"])
    return "".join(pieces)


def outcomes(root, spoil, rounds):
    """For each case its seed, what was wanted, and the result; None for a refusal."""
    for seed in range(rounds):
        rng = random.Random(seed)
        old, new = ("".join(line + "\n" for line in lines) for lines in case(rng))
        if old == new:
            continue
        folder = root / str(seed)
        write(folder, {"f.txt": old})
        diff = "".join(difflib.unified_diff(old.splitlines(True), new.splitlines(True), "a/f.txt", "b/f.txt"))
        try:
            apply(Repo(folder), spoil(rng, diff))
        except PatchError:
            assert (folder / "f.txt").read_text() == old
            yield seed, new, None
        else:
            yield seed, new, (folder / "f.txt").is_file() and (folder / "f.txt").read_text()


@pytest.mark.parametrize(("spoil", "share"), [(intact, 1), (headers, 0.85), (whitespace, 0.85), (context, 0.55)])
def test_the_true_result_or_a_refusal(tmp_path, spoil, share):
    results = list(outcomes(tmp_path, spoil, 500))
    assert [seed for seed, wanted, result in results if result not in (wanted, None)] == []
    assert sum(result is not None for _, _, result in results) >= share * len(results)


def test_noise_is_applied_or_refused_and_never_crashes(tmp_path):
    assert {result is None for _, _, result in outcomes(tmp_path, noise, 800)} == {True, False}
