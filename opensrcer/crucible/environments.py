"""Set-up, and the cache of what it makes.

Only a repository's own committed code ever writes a cached environment, and only for that repository. A patch that
changes what set-up reads gets an environment that ends with its dispatch.
"""

import fcntl
import hashlib
import os
import threading
import time
from collections.abc import Iterator
from contextlib import contextmanager
from dataclasses import replace
from pathlib import Path

from opensrcer.checkout import remove
from opensrcer.crucible import folders
from opensrcer.crucible.detect import Package
from opensrcer.crucible.files import Files
from opensrcer.crucible.site import Site, Unverified, Workshop
from opensrcer.sandbox.protocol import Result


class Environments:
    """An environment is a folder: `env` is mounted read-only, and `made` holds what set-up wrote into the tree."""

    def __init__(self, shop: Workshop, package: Package, base: Files, closing: threading.Event) -> None:
        self.shop = shop
        self.package = package
        self.base = base
        self.closing = closing

    def shared(self) -> Path:
        """The base's environment, from the cache if it is there."""
        checkout, plan = self.shop.checkout, self.package.plan
        source = self.base.entries if plan.runs_code else self.inputs(self.base)
        key = _digest(checkout.origin.git_dir, self.shop.sandbox.name, self._toolchain(), plan.root, plan.setup, source)
        folder = self.shop.cache / f"{self.package.ecosystem.name}-{key}"
        with self._locked(folder):
            self._build(folder, checkout.base, self.base)
        os.utime(folder)
        return folder

    def private(self, tree: str, files: Files) -> Path:
        """The environment of a tree whose manifests are not the base's."""
        folder = self.shop.folder / f"env-{_digest(self.package.plan, self.inputs(files))}"
        self._build(folder, tree, files)
        return folder

    def inputs(self, files: Files) -> dict[str, str]:
        return {path: files.entries[path] for path in files.find(self.package.ecosystem.inputs)}

    def _toolchain(self) -> str:
        with self._site(None, self.shop.checkout.base, self.base) as site:
            result = self._run(site, self.package.plan.toolchain, install=False)
        if result.code:
            name = self.package.ecosystem.name
            reason = f"The {name} toolchain is missing or does not fit. `opensrcer doctor` says how to install it."
            raise Unverified(reason, result.output)
        return result.output

    def _build(self, folder: Path, tree: str, files: Files) -> None:
        if (folder / "made").is_dir():
            return
        remove(folder)
        with self._site(folder / "env", tree, files) as site:
            result = self._run(site, self.package.plan.setup or "true", install=True)
            if result.code or result.timed_out:
                remove(folder)
                how = "did not end in the time left" if result.timed_out else f"failed with exit code {result.code}"
                raise Unverified(f"The install {how}. Mend it, or name another with --setup-command.", result.output)
            folders.keep_untracked(site.tree, files.entries)
            site.tree.rename(folder / "made")

    @contextmanager
    def _site(self, env: Path | None, tree: str, files: Files) -> Iterator[Site]:
        own = self.shop.new_folder()
        folder = (env.parent if env else own) / "tree"
        self.shop.checkout.export(tree, folder)
        try:
            yield Site(self.shop.sandbox, self.package, files, folder, env or own / "env", own, installing=True)
        finally:
            remove(own)

    def _run(self, site: Site, script: str, *, install: bool) -> Result:
        left = max(self.shop.deadline - time.monotonic(), 0.1)
        command = replace(site.in_package(script), install=install, timeout_s=left, cancel=self.closing)
        result = self.shop.sandbox.run(command)
        return replace(result, timed_out=True) if self.closing.is_set() else result

    @contextmanager
    def _locked(self, folder: Path) -> Iterator[None]:
        folder.parent.mkdir(parents=True, exist_ok=True)
        with folder.with_suffix(".lock").open("w") as lock:
            while True:
                try:
                    fcntl.flock(lock, fcntl.LOCK_EX | fcntl.LOCK_NB)
                    break
                except BlockingIOError:
                    if self.closing.wait(0.05) or time.monotonic() > self.shop.deadline:
                        raise Unverified("Another dispatch's install of this repository took all the time.") from None
            yield


def _digest(*parts: object) -> str:
    return hashlib.sha256(ascii(parts).encode()).hexdigest()[:24]
