"""The container back end."""

from opensrcer.checkout import remove
from opensrcer.sandbox.backend import SCRATCH, scratch_prefix


def reap(label: str) -> None:
    """Clear away what a dead run has left."""
    for scratch in SCRATCH.glob(scratch_prefix(label) + "*"):
        remove(scratch)
