"""One file an ecosystem. A module here that defines `ECOSYSTEM` is found by `crucible.detect`."""
