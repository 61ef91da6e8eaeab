"""Bills, in whole cents."""


def with_tip(cents: int, percent: int) -> int:
    """The bill with its tip, rounded to the nearest cent."""
    return cents + (cents * percent + 50) // 100


def split(cents: int, people: int) -> list[int]:
    """Each person's share. No two shares differ by more than a cent."""
    if people < 1:
        raise ValueError("somebody has to pay")
    share = cents // people
    return [share] * people
