"""Running untrusted commands."""
