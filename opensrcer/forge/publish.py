"""Push the tested tree, and open one draft. Each step first looks at what is there, so all can be run again."""

import re
from datetime import datetime

from opensrcer.checkout import Checkout
from opensrcer.errors import Refusal
from opensrcer.events.work import Proposed, Published
from opensrcer.forge.proposal import TRAILER
from opensrcer.forge.protocol import Blocked, Conflict, Forge, Hold, Pull
from opensrcer.forge.remote import Remote
from opensrcer.git import GitError

_ALL_HISTORY = 2**31 - 1


def publish(
    forge: Forge,
    checkout: Checkout,
    proposed: Proposed,
    *,
    author: str,
    when: datetime,
    issue: int | None,
    previous: Published | None,
) -> Published:
    """The checkout must hold `proposed.tree`. Whatever goes wrong, short of `Blocked`, is a `Hold`."""
    try:
        return _Publisher(forge, checkout, proposed, _signature(author, when), previous).run(issue)
    except (Hold, Blocked):
        raise
    except Refusal as error:
        raise Hold(str(error)) from error


def _signature(author: str, when: datetime) -> dict[str, str]:
    if not (found := re.fullmatch(r"([^<>\n]+?)\s*<([^<>\s]+)>", author.strip())):
        raise Hold(f"{author!r} can't be a commit's author. Set author to `Name <address>`.")
    fields = {"NAME": found[1], "EMAIL": found[2], "DATE": f"@{when.timestamp():.0f} +0000"}
    return {f"GIT_{role}_{name}": value for role in ("AUTHOR", "COMMITTER") for name, value in fields.items()}


class _Publisher:
    def __init__(
        self,
        forge: Forge,
        checkout: Checkout,
        proposed: Proposed,
        signature: dict[str, str],
        previous: Published | None,
    ) -> None:
        self.forge, self.checkout, self.proposed = forge, checkout, proposed
        self.signature, self.previous = signature, previous
        self.branch = previous.branch if previous else proposed.branch

    def run(self, issue: int | None) -> Published:
        self.forge.check_rights()
        pull = self.forge.pull(self.previous.number) if self.previous else self.forge.own_pull(self.branch)
        if pull:
            commit = self._update(pull)
        else:
            if obstacle := self.forge.obstacle(issue, self.branch):
                raise Blocked(obstacle)
            base = self._aim()
            head = self.forge.writable()
            remote = self._remote(head.clone_url)
            commit = self._push(remote, remote.tip(self.branch))
            pull = self.forge.open_draft(head, self.branch, base, self.proposed.title, self.proposed.body)
        return Published(pull.url, pull.number, pull.head_repo, self.branch, commit, self.proposed.tree)

    def _update(self, pull: Pull) -> str:
        # The pull request's own idea of its head lags behind a push, so git is asked.
        remote = self._remote(pull.clone_url)
        tip = remote.tip(self.branch) if pull.clone_url else None
        if tip and pull.open:
            return self._push(remote, tip)
        if self._tree(self._remote(self.forge.repository().clone_url), pull.commit) == self.proposed.tree:
            return pull.commit
        raise Blocked(f"The pull request is closed: {pull.url}")

    def _aim(self) -> str:
        """The branch to aim at. It must hold the base, and still take the change."""
        repository, base, name = self.forge.repository(), self.checkout.base, self.checkout.origin.branch
        upstream = self._remote(repository.clone_url)
        # A local checkout may be on a branch of its own, or on none.
        if not (tip := upstream.tip(name)):
            name = self.forge.base_branch()[0]
            tip = upstream.tip(name)
        if not tip or not self.forge.descends(tip, base):
            raise Hold(
                f"The fix starts from commit {base[:12]}, which is not on {name} of {repository.slug}.\n"
                "Push that commit first, or run the fix again from one that is there."
            )
        if tip != base:
            upstream.fetch(tip)
            self._check_merge(name, tip)
        return name

    def _check_merge(self, name: str, tip: str) -> None:
        index = {"GIT_INDEX_FILE": str(self.checkout.git_dir / "merge-index")}
        patch = self.checkout.between(self.checkout.base, self.proposed.tree)
        self.checkout.git("read-tree", tip, env=index)
        try:
            self.checkout.git("apply", "--cached", "--3way", "--whitespace=nowarn", stdin=patch, env=index)
        except GitError as error:
            raise Conflict(f"{name} has moved, and the fix now conflicts with it. Resume to resolve that.") from error
        if not self.checkout.git("diff-index", "--cached", "--name-only", tip, env=index):
            raise Blocked(f"{name} already has this change: {self.forge.repository().url}/commit/{tip}")

    def _push(self, remote: Remote, tip: str | None) -> str:
        if tip and self._tree(remote, tip) == self.proposed.tree and self.forge.descends(tip, self.checkout.base):
            return tip
        parents = [argument for parent in self._parents(tip) for argument in ("-p", parent)]
        message = self.proposed.message.encode()
        made = self.checkout.git("commit-tree", self.proposed.tree, *parents, stdin=message, env=self.signature)
        commit = made.decode().strip()
        try:
            self._send(remote, commit)
        except GitError as error:
            # The push may have landed, and only its answer been lost.
            if remote.tip(self.branch) != commit:
                raise Hold(_why_refused(str(error), remote.url)) from error
        return commit

    def _send(self, remote: Remote, commit: str) -> None:
        try:
            remote.push(commit, self.branch)
        except GitError as error:
            if "shallow update not allowed" not in str(error):
                raise
            # An old fork lacks the commits between its own and the base.
            self._remote(self.forge.repository().clone_url).fetch(self.checkout.base, depth=_ALL_HISTORY)
            remote.push(commit, self.branch)

    def _parents(self, tip: str | None) -> list[str]:
        """The tested tree replaces the tip's, so the tip may hold no work that the tree has not seen."""
        base = self.checkout.base
        if not tip or tip == base:
            return [base]
        if not (tip == self.previous.commit if self.previous else self._is_first_try(tip)):
            raise Hold(f"Someone else has pushed to {self.branch}. Run follow-up, to test the fix with their work.")
        return [tip] if self.forge.descends(tip, base) else [tip, base]

    def _is_first_try(self, tip: str) -> bool:
        """Whether an earlier try pushed this, and it has not been amended since."""
        commit = self.checkout.text("cat-file", "commit", tip)
        author, committer = re.findall(r"(?m)^(?:author|committer) (.*)", commit)[:2]
        return author == committer and f"\n{TRAILER} " in commit

    def _tree(self, remote: Remote, commit: str) -> str:
        if commit != self.checkout.base:
            remote.fetch(commit)
        return self.checkout.text("rev-parse", f"{commit}^{{tree}}")

    def _remote(self, url: str) -> Remote:
        return Remote(self.checkout.git_dir, url, self.forge.token)


def _why_refused(said: str, url: str) -> str:
    if re.search(r"without `workflows?`", said):
        return "The fix changes a workflow file, and the token lacks the scope `workflow`. Add it, and publish again."
    if re.search(r"returned error: 403|Authentication failed", said):
        return f"The token may not push to {url}. Give it the permission contents=write, or the scope `repo`."
    if re.search(r"fetch first|non-fast-forward", said):
        return "Someone else has just pushed to the branch. Run follow-up, to test the fix with their work."
    lines = [line.strip() for line in said.splitlines() if not line.startswith(("To ", "error: failed to push"))]
    return f"The push to {url} failed: {' '.join(lines)[:500]}\nMend that, and publish again."
