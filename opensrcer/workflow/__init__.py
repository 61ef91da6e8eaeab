"""What a worker does: fix, ask and chat."""
