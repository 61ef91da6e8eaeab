"""Every tool that reads a repository, for the agent and the MCP server alike."""

from opensrcer import git
from opensrcer.code.listing import Listing
from opensrcer.code.reading import Reading
from opensrcer.code.structure import Structure
from opensrcer.tool import Tool


def reading_tools(repo: git.Repo) -> list[Tool]:
    """They keep no state, so they see the tree as it is now, and any thread may call them."""
    reading, listing, structure = Reading(repo), Listing(repo), Structure(repo)
    return [
        Tool(reading.read_file),
        Tool(reading.search),
        Tool(listing.glob),
        Tool(listing.list_directory),
        Tool(listing.file_tree),
        Tool(structure.find_definition),
        Tool(structure.find_references),
        Tool(structure.outline),
        Tool(structure.read_symbol),
    ]
