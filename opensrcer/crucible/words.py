"""Counts and lists, as sentences need them."""

from collections.abc import Sequence


def count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(name[:200] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
