"""The GitHub stand-in's state, as the API spells it."""

import zlib

from tests.standins.github_schema import shaped
from tests.standins.github_state import Issue, Pull, Said


def user(login):
    return {"login": login, "id": zlib.crc32(login.encode())}


def _place(repo):
    names = {"id": repo.id, "full_name": repo.slug, "owner": user(repo.owner), "private": repo.private}
    return names | {"html_url": repo.url, "clone_url": f"{repo.url}.git", "default_branch": repo.default_branch}


def repository(repo, login):
    rights = {"permissions": {"push": repo.writable(login), "pull": True}} if login else {}
    rules = {"allow_forking": repo.allow_forking, "pull_request_creation_policy": repo.pull_policy}
    return shaped("FullRepository", _place(repo) | rights | rules | {"archived": repo.archived})


def commit(parents, message):
    return shaped("Commit", {"commit": {"message": message}, "parents": [{"sha": sha} for sha in parents]})


def _item(item):
    words = {"title": item.title, "body": item.body, "user": user(item.user), "html_url": item.url}
    return words | {"number": item.number, "state": item.state, "locked": item.locked, "updated_at": item.updated}


def issue(item):
    marks = {"labels": [{"name": name} for name in item.labels], "assignees": list(map(user, item.assignees))}
    kind = {"pull_request": {"html_url": item.url}} if isinstance(item, Pull) else {}
    return _item(item) | marks | kind | {"comments": len(item.comments)}


def pull(schema, item):
    head = {"ref": item.branch, "sha": item.commit, "repo": _place(item.head_repo)}
    sides = {"head": head, "base": {"ref": item.base, "repo": _place(item.repo)}}
    return shaped(schema, _item(item) | sides | {"draft": item.draft, "merged_at": item.merged})


def event(source):
    if isinstance(source, Issue):
        reference = {"event": "cross-referenced", "source": {"type": "issue", "issue": issue(source)}}
        return shaped("TimelineCrossReferencedEvent", reference)
    if isinstance(source, Said):
        return shaped("TimelineCommentEvent", {"event": "commented", "body": source.body})
    return shaped("IssueEvent", {"event": source})


def _said(item, said):
    role = "OWNER" if said.user == item.repo.owner else "COLLABORATOR" if item.repo.writable(said.user) else "NONE"
    link = f"{item.url}#{said.id}"
    return {"id": said.id, "user": user(said.user), "body": said.body, "html_url": link, "author_association": role}


def comment(item, said):
    hidden = {"minimized": {"reason": "spam"}} if said.minimized else {}
    return shaped("IssueComment", _said(item, said) | hidden | {"updated_at": said.at})


def review(item, said):
    sent = {} if said.state == "PENDING" else {"submitted_at": said.at}
    return shaped("PullRequestReview", _said(item, said) | sent | {"state": said.state})


def inline(item, said):
    place = {"path": said.path, "line": said.line, "in_reply_to_id": said.reply_to}
    times = {"updated_at": said.at, "pull_request_review_id": said.review and said.review.id}
    return shaped("PullRequestReviewComment", _said(item, said) | times | {k: v for k, v in place.items() if v})


def check_run(run):
    number, _, name, conclusion, summary, at, annotations = run
    result = {"status": "completed", "conclusion": conclusion, "completed_at": at}
    output = {"summary": summary or None, "annotations_count": len(annotations)}
    return shaped("CheckRun", {"id": number, "name": name, "output": output} | result)
