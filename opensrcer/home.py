"""Where everything lives. One variable, `OPENSRCER_HOME`, moves it all."""

import os
from pathlib import Path


class Home:
    def __init__(self, root: Path | None = None) -> None:
        self.root = root or Path(os.environ.get("OPENSRCER_HOME") or "~/.opensrcer").expanduser().absolute()
        self.logs = self.root / ".dispatches"
        self.settings = self.root / "config.toml"
        self.daemon = self.root / "daemon.json"
        # These may be deleted at any time.
        self.clones = self.root / "cache" / "clones"
        self.environments = self.root / "cache" / "environments"
        self.trees = self.root / "trees"

    def prepare(self) -> None:
        for folder in (self.root, self.logs):
            folder.mkdir(mode=0o700, parents=True, exist_ok=True)
            folder.chmod(0o700)
