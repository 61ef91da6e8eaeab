"""The HTTP daemon, which alone starts work."""
