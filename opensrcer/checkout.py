"""A private copy of a repository at one commit. Its git directory lies outside its tree."""

import os
import shutil
import tempfile
import threading
from collections.abc import Callable, Iterator
from contextlib import contextmanager
from pathlib import Path
from typing import NamedTuple

from opensrcer import git
from opensrcer.errors import Refusal, UsageError

# Files are the bytes of their blobs, whatever the repository's attributes ask for.
_ATTRIBUTES = "* -text -filter -ident -working-tree-encoding !diff !merge !eol\n"
_LITTER = "__pycache__/ *.py[co] .*_cache/ .hypothesis/ *.egg-info/ .coverage .tox/ .venv/ node_modules/ .DS_Store"
MOST_NEW_BYTES = 2**20
_WEIGHT_OF_A_FILE = 2**12
_DIFF = ("--binary", "--full-index", "--find-renames", "--no-ext-diff", "--no-textconv")


class Origin(NamedTuple):
    """A git directory that holds `commit`. It is only ever read."""

    git_dir: Path
    commit: str
    branch: str


def local_origin(path: Path, ref: str = "HEAD") -> Origin:
    if not path.is_dir():
        raise UsageError(f"{path} is not a folder. Give the path of a git checkout.")
    query = ("--path-format=absolute", "--git-common-dir", f"{ref}^{{commit}}", "--abbrev-ref", ref)
    try:
        git_dir, commit, *named = os.fsdecode(git.run("rev-parse", *query, cwd=path)).splitlines()
    except git.GitError as error:
        if "not a git repository" in str(error):
            raise UsageError(f"{path} is not a git repository. Run `git init` there, and commit.") from error
        if "unknown revision" in str(error):
            lack = "no commits. Commit something first." if ref == "HEAD" else f"no branch named {ref}."
            raise Refusal(f"{path} has {lack}") from error
        raise
    return Origin(Path(git_dir), commit, named[0] if named else ref)


class Checkout(git.Repo):
    """`folder/tree` at the origin's commit. Whatever was in `folder` is replaced."""

    git_dir: Path

    def __init__(self, folder: Path, origin: Origin) -> None:
        super().__init__(folder / "tree", folder / "git")
        self.folder = folder
        self.origin = origin
        self.base = origin.commit
        self.too_large: list[str] = []
        """The new files and folders that `stage` last left out."""
        self._sharing = threading.Lock()
        remove(folder)
        self.tree.mkdir(parents=True)
        _make_git_dir(self.git_dir, self.base)
        (self.git_dir / "objects/info/alternates").write_bytes(os.fsencode(origin.git_dir / "objects"))
        if (origin.git_dir / "shallow").exists():
            shutil.copy(origin.git_dir / "shallow", self.git_dir)
        self.git("read-tree", "--reset", "-u", self.base, config={"checkout.workers": "0"})

    def stage(self) -> bool:
        """Bring the index up to date with the tree, and say whether anything had changed.

        `git add` would run `git status` inside a nested repository, with that one's own configuration.
        """
        listed = git.names(self.git("ls-files", "-z", "-t", "--modified", "--others", "--exclude-standard"))
        self.too_large = bulky(self, [entry[2:] for entry in listed if entry[0] == "?"])
        paths = [entry[2:] for entry in listed if not entry.endswith("/") and not within(entry[2:], self.too_large)]
        # A file that has become a folder, or lies beyond a new link, leaves the index before the rest enter it.
        gone = [path for path in paths if not self._is_file(path)]
        if gone:
            self.git("update-index", "--force-remove", "-z", "--stdin", stdin=_listing(gone))
        if present := sorted(set(paths) - set(gone)):
            self.git("update-index", "--add", "--replace", "-z", "--stdin", stdin=_listing(present))
        return bool(paths)

    def _is_file(self, name: str) -> bool:
        path = self.tree / name
        direct = os.path.realpath(path.parent) == str((self.tree.resolve() / name).parent)
        return direct and (path.is_symlink() or path.is_file())

    def diff(self) -> bytes:
        """The staged change from the base, as `git apply` takes it."""
        return self.git("diff-index", "--cached", *_DIFF, self.base)

    def between(self, old: str, new: str) -> bytes:
        return self.git("diff-tree", "-r", *_DIFF, old, new)

    def tree_of(self, patch: bytes) -> str:
        """The id of the tree that is the base with an exact patch. The working tree is not touched."""
        with self._spare_index() as env:
            self.git("read-tree", self.base, env=env)
            if patch:
                self.git("apply", "--cached", "--whitespace=nowarn", stdin=patch, env=env)
            return self.git("write-tree", env=env).decode().strip()

    def restore(self, patch: bytes) -> None:
        """Make the working tree the base with `patch`. Ignored files stay."""
        self.stage()
        self.git("read-tree", "--reset", "-u", self.tree_of(patch))

    def commit(self, tree: str, *parents: str) -> str:
        """A commit for our own use. The same tree and parents always give the same one."""
        links = [word for parent in parents for word in ("-p", parent)]
        return self.git("commit-tree", tree, *links, stdin=b"Snapshot", env=git.NOBODY).decode().strip()

    def include(self, edits: bytes) -> None:
        """Make a patch part of the base."""
        self.restore(edits)
        self.base = self.commit(self.tree_of(edits), self.base)
        (self.git_dir / "HEAD").write_text(self.base + "\n")

    def snapshot(self, folder: Path, names: list[str], unchanged: Callable[[str], bool] = lambda _: False) -> str:
        """The id of a tree with these files of another folder, and the base's submodules and `unchanged` files."""
        rows = git.names(self.git("ls-tree", "-rz", self.base))
        kept = [row for row in rows if row.startswith("160000") or unchanged(row.partition("\t")[2])]
        with self._spare_index() as env:
            self.git("update-index", "-z", "--index-info", stdin=_listing(kept), env=env)
            git.Repo(folder, self.git_dir).git(
                "update-index", "--add", "--replace", "-z", "--stdin", stdin=_listing(names), env=env
            )
            return self.git("write-tree", env=env).decode().strip()

    def export(self, tree: str, folder: Path) -> None:
        """Write a commit or a tree into an empty folder."""
        folder.mkdir(parents=True, exist_ok=True)
        with self._spare_index() as env:
            self.git("read-tree", "--reset", "-u", tree, env=env | {"GIT_WORK_TREE": str(folder)})

    def shared_git_dir(self) -> Path:
        """A git directory that commands may read. It holds the base commit alone: no stash, branch or remote."""
        shared = self.folder / "shared"
        with self._sharing:
            if not (shared / "index").exists():
                _make_git_dir(shared, self.base)
                (shared / "shallow").write_text(self.base + "\n")
                objects = self.git("rev-list", "--objects", "--no-object-names", "--no-walk", self.base)
                self.git("pack-objects", "--quiet", "--window=0", shared / "objects/pack/pack", stdin=objects)
                self.git("read-tree", self.base, env={"GIT_DIR": str(shared)})
        return shared

    @contextmanager
    def _spare_index(self) -> Iterator[dict[str, str]]:
        with tempfile.TemporaryDirectory(dir=self.git_dir) as folder:
            yield {"GIT_INDEX_FILE": f"{folder}/index"}


def bulky(repo: git.Repo, new: list[str]) -> list[str]:
    """The untracked files and folders that weigh more than any written by hand. Each step would log them again."""
    weights = {name: (repo.tree / name).lstat().st_size + _WEIGHT_OF_A_FILE for name in new}
    if sum(weights.values()) <= MOST_NEW_BYTES:
        return []
    tops = git.names(repo.git("ls-files", "-z", "--others", "--directory", "--exclude-standard"))
    folders = [top for top in tops if top.endswith("/")]
    heavy = [f for f in folders if sum(w for name, w in weights.items() if name.startswith(f)) > MOST_NEW_BYTES]
    return heavy + [name for name, weight in weights.items() if weight > MOST_NEW_BYTES and not within(name, heavy)]


def within(name: str, places: list[str]) -> bool:
    return any(name == place or (place.endswith("/") and name.startswith(place)) for place in places)


def object_format(commit: str) -> str:
    return "sha1" if len(commit) == 40 else "sha256"


def _listing(names: list[str]) -> bytes:
    return b"".join(os.fsencode(name) + b"\0" for name in names)


def _make_git_dir(folder: Path, head: str) -> None:
    for name in ("objects/info", "objects/pack", "refs", "info"):
        (folder / name).mkdir(parents=True, exist_ok=True)
    (folder / "HEAD").write_text(head + "\n")
    if object_format(head) != "sha1":
        (folder / "config").write_text("[core]\nrepositoryformatversion = 1\n[extensions]\nobjectformat = sha256\n")
    (folder / "info/attributes").write_text(_ATTRIBUTES)
    (folder / "info/exclude").write_text(_LITTER.replace(" ", "\n"))


def remove(folder: Path) -> None:
    """Delete a folder that commands have written, read-only parts too. No link is followed."""
    shutil.rmtree(folder, ignore_errors=True)
    if folder.exists():
        for parent, children, _ in os.walk(folder):
            for child in (Path(parent, name) for name in children):
                if not child.is_symlink():
                    child.chmod(0o700)
        shutil.rmtree(folder, ignore_errors=True)
