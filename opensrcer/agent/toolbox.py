"""Every tool of a dispatch that may change code. The order is fixed, since it is part of the cached prefix."""

from collections.abc import Iterator
from contextlib import contextmanager

from dispatches.journal import Journal
from opensrcer.agent.tools.git import git_tool
from opensrcer.agent.tools.memory import memory_tool
from opensrcer.agent.tools.notes import note_tools
from opensrcer.agent.tools.project import github_tool, project_tools
from opensrcer.agent.tools.shell import Shell
from opensrcer.agent.tools.web import Web
from opensrcer.checkout import Checkout
from opensrcer.code.tools import reading_tools
from opensrcer.crucible.crucible import Crucible
from opensrcer.forge.protocol import Forge
from opensrcer.patch.objects import Fetch
from opensrcer.patch.tools import editing_tools
from opensrcer.settings import Settings
from opensrcer.tool import Tool


@contextmanager
def working_tools(
    journal: Journal,
    checkout: Checkout,
    crucible: Crucible,
    settings: Settings,
    forge: Forge | None,
    fetch: Fetch | None = None,
) -> Iterator[list[Tool]]:
    # Someone who has signed in answers their own approvals, so nothing of this machine's is theirs to ask for.
    operator = not journal.state.owner
    tools = [
        *reading_tools(checkout),
        *editing_tools(checkout, fetch),
        Shell(journal, crucible).tool(may_widen=operator and settings.approval == "on-failure"),
        git_tool(journal, checkout, fetch),
        *project_tools(checkout, crucible),
        *([github_tool(forge)] if forge else []),
        *Web(settings).tools(),
        memory_tool(journal),
        *note_tools(journal),
    ]
    if not (operator and settings.mcp_servers):
        yield tools
        return
    from opensrcer.agent.tools.mcp_client import server_tools

    with server_tools(journal, settings) as remote:
        yield tools + remote
