"""Before a fix spends anything: what it needs, where it starts, and whether the project would want it."""

from msgspec import structs

from opensrcer.code import policy
from opensrcer.errors import Refusal
from opensrcer.events.work import IssueRead, Note, PolicyRead, Published
from opensrcer.forge import address
from opensrcer.forge.github import GitHub
from opensrcer.forge.protocol import Blocked
from opensrcer.workflow import opinions
from opensrcer.workflow.run import Run

_LONGEST_ISSUE = 60_000
_OVERRULED = "The work goes on, as --local asks. It can't be published while this holds."


def start(run: Run) -> IssueRead:
    """Read the issue, and check out the base."""
    issue, request = _read_issue(run), run.request
    if request.publish:
        if run.forge is None:
            raise Refusal(f"{request.repo} has no remote on {run.settings.github_url}. Leave out --publish.")
        run.forge.check_rights()
    if request.is_path or request.base or run.forge is None:
        run.start()
    else:
        run.start(*run.forge.base_branch())
    return issue


def _read_issue(run: Run) -> IssueRead:
    if run.request.issue is None or run.forge is None:
        title, _, rest = run.request.text.partition("\n")
        is_title = len(title) <= 200
        return IssueRead(title.lstrip("# ")[:200], rest.strip() if is_title else run.request.text)
    issue = run.forge.issue(run.request.issue)
    if issue.slug != run.forge.repository().slug:
        run.note(f"The issue has moved to {issue.url}")
        run.forge = GitHub(issue.slug, run.settings, run.token)
    run.remote = address.repo(issue.slug, run.settings.github_url)
    cut = "\n[The rest is left out.]" if len(issue.text) > _LONGEST_ISSUE else ""
    return IssueRead(issue.title, issue.text[:_LONGEST_ISSUE] + cut, issue.url, issue.number)


def check_welcome(run: Run, issue: IssueRead) -> None:
    """Raise `Blocked`; or, with `--local`, only warn."""
    if run.forge and (obstacle := run.forge.obstacle(issue.number)):
        _object(run, obstacle)
    read_policy(run)
    if reason := ban(run):
        _object(run, reason)


def read_policy(run: Run) -> None:
    unread = unread_policy(run)
    if unread or not run.journal.last(PolicyRead):
        read = opinions.read_policy(run, run.brief.ai_policy + unread)
        run.journal.append(structs.replace(read, whole=run.forge is not None))


def unread_policy(run: Run) -> list[policy.Passage]:
    """What the owner says of AI for all its repositories, unless that has been read."""
    read = run.journal.last(PolicyRead)
    if run.forge is None or (read and read.whole):
        return []
    passages = policy.passages(run.forge.owner_files())
    return [policy.Passage(f"the owner's .github/{found.path}", found.line, found.text) for found in passages]


def ban(run: Run) -> str:
    read = run.journal.last(PolicyRead)
    if read is None or read.stance != "ban":
        return ""
    link = f" {run.remote.url}" if run.remote else ""
    return f"The project does not accept work made by AI. {read.reason}{link}"


def is_unwelcome(run: Run) -> bool:
    """Whether, as far as the log knows, publishing would be refused."""
    overruled = any(note.text.endswith(_OVERRULED) for note in run.journal.all(Note))
    return bool(ban(run)) or (overruled and not run.journal.last(Published))


def _object(run: Run, reason: str) -> None:
    if not run.request.local:
        raise Blocked(f"{reason}\nTo work on it without publishing, add --local.")
    run.note(f"{reason}\n{_OVERRULED}", warning=True)
