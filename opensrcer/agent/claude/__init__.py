"""Claude Code as the engine."""
