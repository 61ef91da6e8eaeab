"""Notes that outlast a dispatch. They are events in the logs of those that wrote them, and go when those logs do."""

from dispatches import catalog, log
from dispatches.journal import Journal
from opensrcer.events.conversation import Remembered
from opensrcer.events.work import Base
from opensrcer.tool import Tool, ToolError

LONGEST_NOTE = 1000
MOST_NOTES = 30


def memory_tool(journal: Journal) -> Tool:
    def memory(topic: str = "", text: str = "") -> str:
        """Notes kept for later work on this repository and branch. With no arguments, read them. Otherwise save
        `text` under `topic`; empty text removes the topic. Save only lasting facts that were hard to find."""
        if not topic and not text:
            return recalled(journal) or "There are no notes."
        if not topic or len(topic + text) > LONGEST_NOTE:
            raise ToolError(f"A note needs a `topic`, and at most {LONGEST_NOTE} characters.")
        journal.append(Remembered(*_place(journal), topic, text))
        return "Saved." if text else "Removed."

    return Tool(memory)


def recalled(journal: Journal) -> str:
    """The newest notes of this person's dispatches on this repository and branch."""
    place, folder = _place(journal), journal.path.parent
    states, _ = catalog.survey(folder)
    ids = [s.id for s in states if s.owner == journal.state.owner and s.facts.get("memory") == list(place)]
    events = (event for id in ids for event in log.read(folder / f"{id}.log") if isinstance(event, Remembered))
    notes: dict[str, str] = {}
    for event in sorted(events, key=lambda event: event.at):
        notes.pop(event.topic, None)
        if event.text and (event.repo, event.branch) == place:
            notes[event.topic] = event.text
    return "\n".join(f"- {topic}: {text}" for topic, text in list(notes.items())[-MOST_NOTES:])


def _place(journal: Journal) -> tuple[str, str]:
    """The first base, since a follow-up moves on to the pull request's own branch."""
    for base in journal.all(Base):
        return base.repo, base.branch
    raise ToolError("This dispatch has no repository to keep notes for.")
