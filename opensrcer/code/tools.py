"""Every tool that reads a repository, for the agent and the MCP server alike."""

from opensrcer import git
from opensrcer.code.reading import Reading
from opensrcer.tool import Tool


def reading_tools(repo: git.Repo) -> list[Tool]:
    """They keep no state, so they see the tree as it is now, and any thread may call them."""
    reading = Reading(repo)
    return [Tool(reading.read_file), Tool(reading.search)]
