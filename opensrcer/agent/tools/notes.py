"""What the model writes down about its own work."""

from dispatches.journal import Journal
from opensrcer.events.conversation import Plan, Task, Todo
from opensrcer.tool import Tool, ToolError


def note_tools(journal: Journal) -> list[Tool]:
    def plan(text: str) -> str:
        """Record the cause of the bug, the test that will show it, and the fix."""
        journal.append(Plan(text))
        return "The plan is recorded."

    def todo(open: list[str], done: tuple[str, ...] = ()) -> str:
        """Replace your to-do list. For work of many steps."""
        journal.append(Todo([*(Task(text, done=True) for text in done), *map(Task, open)]))
        return f"{len(done)} done, {len(open)} to go."

    def finish(summary: str) -> str:
        """End your work. The summary tells a maintainer what was wrong and what you changed, or why you could not."""
        if not summary.strip():
            raise ToolError("The summary is empty. Say what was wrong and what you changed.")
        return "Your work has been handed in."

    return [Tool(plan), Tool(todo), Tool(finish)]
