"""npm, pnpm and Yarn: which one a package uses, and how it installs."""

import re
from typing import NamedTuple

from opensrcer.crucible.ecosystems import npm_scripts, runs
from opensrcer.crucible.ecosystems.protocol import Places
from opensrcer.crucible.files import Files

LOCKS = {"pnpm-lock.yaml": "pnpm", "package-lock.json": "npm", "npm-shrinkwrap.json": "npm", "yarn.lock": "yarn"}

_PNPM_FOR_LOCK = {"5.3": "6", "5.4": "7", "6.0": "8", "6.1": "8"}
# A dependency's install script often wants a host that is out of reach, for something that tests don't need.
_REBUILD = "({} || true)"
_NPM = "npm install --no-save --ignore-scripts"


class Manager(NamedTuple):
    name: str
    setup: str
    everywhere: str
    """Runs the script `{}` in every package of a workspace."""


def manager(files: Files, root: str) -> Manager:
    """pnpm and Yarn come from the npm registry, in the version that the repository asks for."""
    name, _, version = str(npm_scripts.package(files, root).get("packageManager", "")).partition("@")
    version = found[0] if (found := re.match(r"\d[\w.-]*", version)) else ""
    if name not in LOCKS.values():
        by_file = LOCKS | {"pnpm-workspace.yaml": "pnpm"}
        name, version = next((tool for file, tool in by_file.items() if root + file in files), "npm"), ""
    if name == "pnpm":
        return _pnpm(version, files.text(f"{root}pnpm-lock.yaml"))
    if name == "yarn":
        return _yarn(version or ("4" if "\n__metadata:" in files.text(f"{root}yarn.lock") else "1"))
    setup = f"({_NPM} || {_NPM} --legacy-peer-deps) && {_REBUILD.format('npm rebuild')}"
    return Manager("npm", setup, "npm run {} --workspaces --if-present")


def variables(places: Places, installing: bool) -> dict[str, str]:
    env = {"CI": "true", "NO_COLOR": "1", "HUSKY": "0", "YARN_NODE_LINKER": "node-modules"}
    env |= {f"npm_config_{name}": "false" for name in ("audit", "fund", "update_notifier", "verify_deps_before_run")}
    env |= {"npm_config_prefix": f"{places.env}/npm", "npm_config_cache": f"{places.scratch}/npm"}
    env |= {"XDG_CACHE_HOME": f"{places.scratch}/cache", "XDG_DATA_HOME": f"{places.scratch}/data"}
    return env if installing else env | {"npm_config_offline": "true"}


def workspace(files: Files, folder: str) -> str:
    """The top of the workspace that a package belongs to, or else its own folder."""
    return next((top for top in runs.folders_above(folder)[1:] if folder in npm_scripts.members(files, top)), folder)


def _pnpm(version: str, lock: str) -> Manager:
    form = re.search(r"lockfileVersion: '?([\d.]+)", lock)
    version = version or _PNPM_FOR_LOCK.get(form[1] if form else "", "10")
    install = f"pnpm install --no-frozen-lockfile --ignore-scripts && {_REBUILD.format('pnpm rebuild --pending')}"
    return Manager("pnpm", f"npm install --global pnpm@{version} && {install}", "pnpm -r run {}")


def _yarn(version: str) -> Manager:
    if version.startswith("1"):
        install = f"yarn install --pure-lockfile --ignore-scripts --ignore-engines && {_REBUILD.format('npm rebuild')}"
        return Manager("yarn", f"npm install --global yarn@{version} && {install}", "yarn workspaces run {}")
    install = f"yarn install --no-immutable --mode=skip-build && {_REBUILD.format('yarn rebuild')}"
    setup = f"npm install --global @yarnpkg/cli-dist@{version} && {install}"
    return Manager("yarn", setup, "yarn workspaces foreach -At run {}")
