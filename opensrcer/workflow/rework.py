"""Taking a finished fix up again: for reviewers' feedback, or because its base has moved."""

import re

from dispatches.events import Ending, Queued
from dispatches.journal import Journal
from opensrcer.errors import Refusal
from opensrcer.events.conversation import Prompt
from opensrcer.events.work import Base, Conflicted, Drafted, FollowedUp, PhaseName, Proposed, Published, Rebased
from opensrcer.forge import clones
from opensrcer.forge.protocol import Forge, Remark
from opensrcer.patch import ladder
from opensrcer.workflow import phases, prompts
from opensrcer.workflow.run import Run


def take_up(run: Run) -> PhaseName | Ending | None:
    """Where a run that a person has asked for starts, if not where the last one stopped."""
    journal = run.journal
    if journal.state.task == "follow-up":
        return _follow_up(run)
    if journal.since(Rebased, kind=Conflicted):
        _rebase(run)
    if phases.current(journal) != "commit_pr":
        return None
    return "implementation" if unsaid(journal) else "verification"


def unsaid(journal: Journal) -> str:
    """What the model has yet to be told of this."""
    told = [prompts.feedback(event.text) for event in journal.since(Prompt, kind=FollowedUp)]
    told += [prompts.moved(event.left_out) for event in journal.since(Prompt, kind=Rebased)[-1:] if event.left_out]
    return "\n\n".join(told)


def _rebase(run: Run) -> None:
    """Move to the branch's newest commit, and carry over each file of the change that still applies."""
    patch = run.patch_at(run.journal.all(Conflicted)[-1])
    base, forge = run.journal.all(Base)[-1], _forge(run)
    branch = base.branch if forge.tip(base.branch) else forge.base_branch()[0]
    _move(run, forge.repository().clone_url, branch, branch, "the branch had moved into conflict")
    left_out = b""
    for part in filter(None, re.split(rb"(?m)^(?=diff --git )", patch)):
        try:
            ladder.apply(run.checkout, part, whole=True, syntax=False)
        except ladder.PatchError:
            left_out += part
    run.record_change()
    run.journal.append(Rebased(left_out.decode(errors="replace")))


def _follow_up(run: Run) -> PhaseName | Ending | None:
    journal, forge = run.journal, _forge(run)
    if journal.since(Queued, kind=FollowedUp):
        return "implementation"
    published = journal.all(Published)[-1]
    pull = forge.pull(published.number)
    if not pull.open:
        return Ending("published", f"The pull request is closed: {pull.url}")
    seen = {name for event in journal.all(FollowedUp) for name in event.seen}
    remarks = [remark for remark in forge.feedback(pull.number, None) if _name(remark) not in seen]
    is_sent = journal.all(Proposed)[-1].tree == published.tree
    overtaken = pull.commit not in (published.commit, journal.all(Base)[-1].commit)
    if not remarks and phases.current(journal) != "commit_pr" and journal.since(Drafted, kind=FollowedUp):
        return None  # The last round was cut short.
    if not remarks and (is_sent or not overtaken):
        return Ending("published" if is_sent else "ready", f"Nothing new has been said on {pull.url}")
    if overtaken:
        _move(run, pull.clone_url, pull.branch, pull.base, "someone else has pushed to the pull request")
    unsent = [] if is_sent or not overtaken else [journal.all(FollowedUp)[-1].text]
    moved = ["Someone else has pushed. The tree is now their last commit; keep their work."] if overtaken else []
    journal.append(FollowedUp("\n\n".join([*moved, *unsent, *map(_quoted, remarks)]), list(map(_name, remarks))))
    return "implementation"


def _move(run: Run, url: str, branch: str, aim: str, why: str) -> None:
    size = run.settings.max_repo_mb
    origin = clones.fetch(run.home.clones, url, token=run.token, branch=branch, refresh=True, max_mb=size)
    run.set_patch(b"")
    run.base_on(origin._replace(branch=aim), url, why)


def _name(remark: Remark) -> str:
    return f"{remark.kind}-{remark.id}"


def _quoted(remark: Remark) -> str:
    place = f" on {remark.path}:{remark.line or 1}" if remark.path else ""
    return f"{'A failed check' if remark.kind == 'check' else remark.author}{place}:\n{remark.text[:6000]}"


def _forge(run: Run) -> Forge:
    if run.forge is None:
        raise Refusal("This needs GitHub. Set GITHUB_TOKEN, or run `gh auth login`.")
    return run.forge
