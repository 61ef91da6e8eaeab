"""The one guard between a path that a model or a diff names and the file system."""

import os
from pathlib import Path

from opensrcer.tool import ToolError

_MAX_LENGTH = 4096


def inside(tree: Path, path: str) -> Path:
    """Where `path` really leads, as a path under `tree`. It need not exist."""
    if len(path) > _MAX_LENGTH:
        raise ToolError("That is too long to be a path.")
    try:
        real = Path(os.path.realpath(tree / path)).relative_to(os.path.realpath(tree))
    except ValueError as error:
        raise ToolError(f"{path!r} is outside the repository. Give a path relative to its root.") from error
    # `realpath` gives up at a loop, and leaves the links after it unresolved.
    if any(os.path.islink(tree / step) for step in (real, *real.parents) if step.parts):
        raise ToolError(f"{path!r} leads through a link that can't be followed.")
    asked = Path(os.path.relpath(tree / path, tree))
    if any(part.casefold() == ".git" for part in (*real.parts, *asked.parts)):
        raise ToolError(f"{path!r} is in .git, which is off limits.")
    return tree / real
