"""The publish gate: what may go out, when it needs a person, and sending it."""

from msgspec import structs

from dispatches import catalog, log
from dispatches.events import Ending, now
from dispatches.queue import DAY
from opensrcer.errors import Refusal
from opensrcer.events import work
from opensrcer.events.evidence import Judgement, Review
from opensrcer.events.work import Finished, IssueRead, Phase, Proposed, Published, Publishing
from opensrcer.forge import proposal
from opensrcer.forge.protocol import Blocked, Conflict, Forge, Hold
from opensrcer.forge.publish import publish
from opensrcer.workflow import intake
from opensrcer.workflow.run import Run


def bar(judgement: Judgement) -> str:
    """Why nobody may publish this, if so."""
    if judgement.status == "failed":
        return judgement.reason
    return " ".join(finding.text for finding in judgement.findings if finding.blocks)


def deliver(run: Run) -> Ending:
    journal = run.journal
    proposed = next(iter(journal.since(Phase, kind=Proposed)), None) or propose(run, journal.all(Finished)[-1])
    if is_follow_up := bool(journal.last(work.FollowedUp)):
        _draft_reply(run)
    if proposed.holds:
        return Ending("ready", "Held for you. " + " ".join(proposed.holds))
    if not (run.request.publish or is_follow_up):
        return Ending("ready", "The fix is proven.")
    return _send(run, proposed, unattended=True)


def reply_only(run: Run) -> Ending:
    """A follow-up that had a question to answer, and nothing to change."""
    _draft_reply(run)
    return Ending("published", run.journal.all(Published)[-1].url)


def _draft_reply(run: Run) -> None:
    if (text := run.journal.all(Finished)[-1].summary) and not run.journal.since(Finished, kind=work.Drafted):
        run.journal.append(work.Drafted(text))


def propose(run: Run, finished: Finished) -> Proposed:
    issue, judgement = run.journal.all(IssueRead)[-1], run.journal.all(Judgement)[-1]
    findings = judgement.findings + run.journal.all(Review)[-1].findings
    title, _, summary = finished.summary.strip().partition("\n")
    if not title or len(title) > 100:
        title, summary = issue.title, finished.summary
    proposed = proposal.propose(
        run.checkout,
        run.forge,
        issue=issue.number,
        title=title.strip("#* "),
        summary=summary.strip(),
        judgement=judgement,
        findings=findings,
        model=run.settings.model,
        branch=proposal.branch_name(run.journal.state.id[-9:], issue.number),
        holds=_holds(run, finished, judgement, len(findings)),
    )
    can_publish = run.remote and not intake.is_unwelcome(run)
    run.journal.append(proposed := structs.replace(proposed, hand_over="publish" if can_publish else "checkout"))
    return proposed


def _holds(run: Run, finished: Finished, judgement: Judgement, findings: int) -> list[str]:
    holds = [finished.cut, intake.ban(run)]
    if judgement.status != "proven":
        holds.append(judgement.reason)
    if findings:
        holds.append("There is a finding." if findings == 1 else f"There are {findings} findings.")
    if (read := run.journal.last(work.PolicyRead)) and read.stance in ("person", "unclear"):
        holds.append(f"The project's AI policy calls for a person. {read.reason}")
    return [hold for hold in holds if hold]


def publish_approved(run: Run) -> Ending:
    journal = run.journal
    proposed, approved = journal.all(Proposed)[-1], journal.all(work.PublishApproved)[-1]
    if not approved.tree:
        ending = Ending("published", journal.all(Published)[-1].url)
    elif approved.tree == proposed.tree:
        ending = _send(run, proposed, unattended=False)
    else:
        return Ending("ready", "The change is no longer the one that you approved. Look at it again.")
    if ending.outcome == "published" and journal.state.facts.get("draft"):
        draft, pull = journal.all(work.Drafted)[-1], journal.all(Published)[-1]
        journal.append(work.Commented(_forge(run).comment(pull.number, draft.text, key=f"{draft.at:%Y%m%d%H%M%S%f}")))
    return ending


def _send(run: Run, proposed: Proposed, *, unattended: bool) -> Ending:
    if reason := intake.ban(run):
        raise Blocked(reason)
    if run.checkout.tree_of(run.patch) != proposed.tree:
        raise Refusal("The logged change is not the one that was tested. Resume, to have it tested again.")
    previous = run.journal.last(Published)
    if previous and previous.tree == proposed.tree:
        return Ending("published", previous.url)
    try:
        forge = _forge(run)
        if unread := intake.unread_policy(run):
            raise Hold(f"There is an AI policy in {unread[0].path}. `opensrcer resume` reads it; then publish again.")
        _announce(run, forge, proposed, unattended=unattended and not previous)
        author, issue = run.settings.author or forge.identity(), run.journal.all(IssueRead)[-1].number
        published = publish(
            forge, run.checkout, proposed, author=author, when=proposed.at, issue=issue, previous=previous
        )
    except Blocked:
        raise
    except Refusal as error:
        if isinstance(error, Conflict):
            run.journal.append(work.Conflicted())
        return Ending("ready", f"Not published. {error}")
    run.journal.append(published)
    return Ending("published", published.url)


def _announce(run: Run, forge: Forge, proposed: Proposed, *, unattended: bool) -> None:
    """Log the intent. Runs take turns here, so that two can't both take the day's last pull request."""
    repository, most = forge.repository(), run.settings.pulls_per_day
    with log.locked(run.home.trees):
        if unattended and not repository.can_push and _sent_today(run, repository.slug) >= most:
            raise Hold(f"{repository.slug} has had its {most} unattended today (the setting pulls_per_day).")
        run.journal.append(Publishing(repository.slug, proposed.branch, proposed.tree, unattended))


def _sent_today(run: Run, slug: str) -> int:
    own, since = run.journal.state, (now() - DAY).timestamp()
    others = (state for state in catalog.survey(run.home.logs)[0] if state.id != own.id and state.owner == own.owner)
    # One that was turned back before its push sent nothing.
    sent = (
        s
        for s in others
        if "pull_request" in s.facts or (s.outcome != "blocked" and s.facts.get("hand_over") != "resume")
    )
    return sum(repo == slug and at > since for repo, at in (s.facts.get("unattended", ("", 0)) for s in sent))


def _forge(run: Run) -> Forge:
    if run.forge is None:
        raise Hold(f"The repository has no remote on {run.settings.github_url}. `checkout` hands the fix over.")
    return run.forge
