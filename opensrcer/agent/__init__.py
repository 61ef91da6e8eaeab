"""The model's loop, providers and tools."""
