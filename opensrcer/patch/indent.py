"""Indenting added lines as the file does, when a hunk's own indentation is off."""

from fractions import Fraction

Pairs = list[tuple[str, str]]
"""Lines as the hunk has them, each with the file's."""


def margin(line: str) -> str:
    return line[: len(line) - len(line.lstrip(" \t"))]


def width(line: str) -> int:
    return len(margin(line).expandtabs(4))


def reindented(added: list[str], near: Pairs, whole: Pairs) -> list[str] | None:
    """`near` are the lines replaced, or else the neighbours. None if no one rule takes the hunk's to the file's."""
    if all(margin(ours) == margin(theirs) for ours, theirs in near) and _same_kind(whole):
        return added
    if _only_lost_the_tag(added, near):
        return added
    if (rule := _fit(whole) or _fit(near)) is None:
        return None
    scale, shift = rule
    tabs = any("\t" in margin(theirs) for _, theirs in whole)
    result = []
    for line in added:
        depth = int(width(line) * scale + shift)
        if depth < 0 and line.strip():
            return None
        indent = "\t" * (depth // 4) + " " * (depth % 4) if tabs else " " * depth
        result.append(indent + line.lstrip(" \t") if line.strip() else line)
    return result


def _same_kind(pairs: Pairs) -> bool:
    """Whether both indent by the same characters and steps. At the left edge alone, that can't be seen."""
    rule = _fit(pairs)
    return rule is None or (rule[0] == 1 and all(("\t" in margin(a)) == ("\t" in margin(b)) for a, b in pairs))


def _only_lost_the_tag(added: list[str], near: Pairs) -> bool:
    """Models often forget the space that marks context, and still indent the `+` lines rightly."""
    lost = all(margin(theirs) in (margin(ours), " " + margin(ours)) for ours, theirs in near)
    steps = {width(theirs) % 2 for _, theirs in near}
    first = next((line for line in added if line.strip()), "")
    return lost and any(margin(a) != margin(b) for a, b in near) and steps == {width(first) % 2}


def _fit(pairs: Pairs) -> tuple[Fraction, Fraction] | None:
    """The scale and shift that give each of the file's widths from the hunk's."""
    points = sorted({(width(ours), width(theirs)) for ours, theirs in pairs})
    (low, low_to), (high, high_to) = points[0], points[-1]
    if high > low:
        scale = Fraction(high_to - low_to, high - low)
    else:
        tabs_for_spaces = low and low_to and ("\t" in margin(pairs[0][0])) != ("\t" in margin(pairs[0][1]))
        scale = Fraction(low_to, low) if tabs_for_spaces else Fraction(1)
    shift = low_to - low * scale
    return (scale, shift) if scale > 0 and all(ours * scale + shift == theirs for ours, theirs in points) else None
