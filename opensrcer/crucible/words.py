"""Counts and lists, as sentences need them."""

from collections.abc import Sequence


def count(number: int, one: str, many: str) -> str:
    return f"{number} {one if number == 1 else many}"


def legible(text: str) -> str:
    """With each byte that was not UTF-8 spelled out, so that a log can hold it."""
    return text.encode(errors="backslashreplace").decode()


def listed(names: Sequence[str], most: int = 5) -> str:
    shown = ", ".join(name[:200] for name in names[:most])
    return shown if len(names) <= most else f"{shown} and {len(names) - most} more"
