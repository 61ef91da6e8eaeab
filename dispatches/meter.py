"""Cost is reserved before a call, and settled after it."""

from dispatches.events import Reserved, Settled, Tokens
from dispatches.journal import Journal


class OverBudget(Exception):
    """The call's worst case doesn't fit in what is left."""


class Meter:
    def __init__(self, journal: Journal) -> None:
        self._journal = journal

    @property
    def room_usd(self) -> float:
        state = self._journal.state
        return max(0.0, round(state.ceiling_usd - state.charged_usd, 9))

    def reserve(self, usd: float, model: str = "", purpose: str = "") -> str:
        """Put the worst case on disk, and return the name to settle it by."""
        journal, usd = self._journal, round(usd, 9)
        with journal.lock:
            if not 0 <= usd <= self.room_usd:
                raise OverBudget(f"the next call could cost ${usd:.4f}, and ${self.room_usd:.4f} is left")
            call = f"{journal.state.runs}.{len(journal.events)}"
            journal.append(Reserved(call, usd, journal.state.cost_usd, model, purpose))
        return call

    def settle(self, call: str, usd: float, tokens: Tokens | None = None, *, estimate: bool = False) -> None:
        journal, usd = self._journal, round(usd, 9)
        with journal.lock:
            journal.append(Settled(call, usd, round(journal.state.cost_usd + usd, 9), tokens or Tokens(), estimate))
