"""The product's own events. Importing this package makes log readers know them all."""

from opensrcer.events import conversation, evidence, work

__all__ = ["conversation", "evidence", "work"]
