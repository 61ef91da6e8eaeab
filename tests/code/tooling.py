"""Calling the reading tools by name."""

from opensrcer import git
from opensrcer.code.tools import reading_tools


class Tools:
    def __init__(self, tree, git_dir=None):
        self.tree = tree
        self.repo = git.Repo(tree, git_dir)
        self.by_name = {tool.name: tool for tool in reading_tools(self.repo)}

    def output(self, tool, **arguments):
        return self.by_name[tool](arguments)

    def __call__(self, tool, **arguments):
        return self.output(tool, **arguments).text
