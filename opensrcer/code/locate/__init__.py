"""From an issue's text to the files and lines most likely at fault, with no index and no model."""

from opensrcer.code.locate.rank import Hit, locate

__all__ = ["Hit", "locate"]
