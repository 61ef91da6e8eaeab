"""What the Python ecosystem reads: manifests, test code and reports."""
