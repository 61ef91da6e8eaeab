import os

import pytest

from opensrcer.git import Repo
from opensrcer.patch.ladder import PatchError, apply
from tests.support import git, make_repo, write


class Tree:
    """A repository to apply diffs to."""

    def __init__(self, folder, files):
        self.folder = make_repo(folder, files)
        self.repo = Repo(self.folder)

    def apply(self, diff, **options):
        return apply(self.repo, diff, **options)

    def __getitem__(self, name):
        return (self.folder / name).read_bytes().decode(errors="surrogateescape")

    def state(self):
        paths = [path for path in self.folder.rglob("*") if ".git" not in path.parts]
        return {
            str(path.relative_to(self.folder)): (
                os.readlink(path) if path.is_symlink() else path.is_file() and path.read_bytes(),
                path.lstat().st_mode,
            )
            for path in paths
        }

    def refusal(self, diff, **options):
        """The cause, once it is known that nothing changed."""
        before = self.state()
        with pytest.raises(PatchError) as refused:
            self.apply(diff, **options)
        assert self.state() == before
        return str(refused.value)

    def diff_of(self, files, *options):
        """Git's own diff for a change, which is then undone."""
        write(self.folder, files)
        git(self.folder, "add", "-A")
        diff = self.repo.git("diff", "--cached", "--binary", *options, config={"core.quotePath": "true"})
        self.wanted = self.state()
        git(self.folder, "reset", "-q", "--hard")
        return diff


@pytest.fixture
def tree(tmp_path):
    return lambda files: Tree(tmp_path / "tree", files)
