"""The GitHub stand-in's REST API. Each route is named after its operation in GitHub's description."""

import base64
import json
import re
import subprocess
from urllib.parse import urlencode

from tests.standins import github_bodies as bodies
from tests.standins.github_schema import check_request, operation, shaped
from tests.standins.github_state import Pull, Reply, Said, error

_ROUTES = {}
_MISSING = error(404, "Not Found")


def route(name):
    return lambda handler: _ROUTES.setdefault(name, handler)


def answer(hub, call):
    """What breaks the description is a fault, which fails the test when the stand-in closes."""
    if not call.headers.get("User-Agent"):
        return error(403, "Request forbidden by administrative rules. Please make sure it has a User-Agent header")
    if not call.token and (call.method != "GET" or call.path == "/api/v3/user"):
        return error(401, "Requires authentication")
    try:
        reply = _graphql(hub, call) if call.path == "/api/graphql" else _dispatch(hub, call)
    except (AssertionError, ValueError) as fault:
        hub.faults.append(f"{call.method} {call.path}: {fault}")
        return error(400, str(fault))
    reply = reply if isinstance(reply, Reply) else Reply(200 if call.method == "GET" else 201, reply)
    classic = call.token and call.token.permissions is None
    scopes = {"X-OAuth-Scopes": ", ".join(call.token.scopes)} if classic else {}
    return Reply(reply.status, reply.body, reply.headers | scopes)


def _dispatch(hub, call):
    path = call.path.removeprefix("/api/v3")
    if numbered := re.match(r"/repositories/(\d+)", path):
        [slug] = [repo.slug for repo in hub.repos.values() if repo.id == int(numbered[1])]
        path = f"/repos/{slug}{path[numbered.end() :]}"
    for name, handler in _ROUTES.items():
        verb, pattern, *_ = operation(name)
        if verb == call.method and (found := re.fullmatch(pattern, path)):
            call.json = json.loads(call.body or "{}")
            check_request(name, call.query, call.json)
            return _in_repo(hub, call, handler, found) if found.groups() else handler(call)
    raise AssertionError("no such operation")


def _in_repo(hub, call, handler, found):
    slug = f"{found[1]}/{found[2]}".lower()
    repo = hub.repos.get(slug) or hub.renamed.get(slug)
    if not repo or not repo.readable(call.token):
        return _MISSING
    if slug not in hub.repos:
        return _moved(call, f"{hub.api}/repositories/{repo.id}{found.string[found.end(2) :]}")
    args = found.groups()[2:]
    if re.match(r"/(issues|pulls)/\d", found.string[found.end(2) :]):
        item = repo.items.get(int(args[0]))
        if not item or ("/pulls/" in call.path and not isinstance(item, Pull)):
            return _MISSING
        if item.moved_to:
            return _moved(call, f"{hub.api}/repositories/{item.moved_to.repo.id}/issues/{item.moved_to.number}")
        args = (item, *args[1:])
    return handler(call, repo, *args)


def _moved(call, url):
    url += f"?{urlencode(call.query)}" if call.query else ""
    return Reply(301 if call.method == "GET" else 307, {"message": "Moved Permanently", "url": url}, {"Location": url})


def _page(call, repo, items, body, wrap=list):
    size, number = min(int(call.query.get("per_page", 30)), repo.hub.page_size), int(call.query.get("page", 1))
    rest = re.sub(r"^/api/v3/(repos/[^/]+/[^/]+|repositories/\d+)", "", call.path)
    following = f"{repo.hub.api}/repositories/{repo.id}{rest}?{urlencode(call.query | {'page': number + 1})}"
    link = {"Link": f'<{following}>; rel="next"'} if len(items) > number * size else {}
    return Reply(200, wrap([body(item) for item in items[(number - 1) * size : number * size]]), link)


def _in_state(call, items):
    return [item for item in reversed(items) if call.query.get("state", "open") in (item.state, "all")]


def _refused(call, repo, permission):
    if repo.archived:
        return error(403, "Repository was archived so is read-only.")
    if call.token.may(permission, repo):
        return None
    if call.token.permissions is None:
        return _MISSING
    right = f"{permission}=write"
    return error(403, "Resource not accessible by personal access token", X_Accepted_GitHub_Permissions=right)


def _invalid(message=None, field=None):
    detail = {"code": "custom", "message": message} if message else {"code": "invalid", "field": field}
    return error(422, "Validation Failed", {"resource": "PullRequest"} | detail)


def _graphql(hub, call):
    request = json.loads(call.body)
    assert "closedByPullRequestsReferences" in request["query"], "no such query"
    owner, name, number = map(request["variables"].get, ("owner", "name", "number"))
    linked = hub.repos[f"{owner}/{name}".lower()].items[number].linked
    nodes = [{"url": pull.url, "state": "OPEN"} for pull in linked if pull.state == "open"]
    return Reply(200, {"data": {"repository": {"issue": {"closedByPullRequestsReferences": {"nodes": nodes}}}}})


@route("users.get_authenticated")
def _user(call):
    return shaped("PublicUser", bodies.user(call.login) | {"name": call.login.title()})


@route("repos.get")
def _repository(call, repo):
    return bodies.repository(repo, call.login)


@route("repos.create_fork")
def _fork(call, repo):
    if not repo.allow_forking:
        return error(403, "The repository exists, but forking is disabled.")
    if refusal := _refused(call, repo, "administration"):
        return refusal
    fork = next((fork for fork in repo.forks if fork.owner == call.login), None) or repo.fork(call.login)
    return Reply(202, bodies.repository(fork, call.login))


@route("git.get_ref")
def _ref(call, repo, ref):
    if not repo.is_ready() or not repo.branches:
        return error(409, "Git Repository is empty.")
    tip = repo.tip(ref.removeprefix("heads/"))
    return shaped("GitRef", {"ref": f"refs/{ref}", "object": {"sha": tip, "type": "commit"}}) if tip else _MISSING


@route("git.get_tree")
def _tree(call, repo, name):
    if not repo.branches:
        return error(409, "Git Repository is empty.")
    lines = re.findall(r"(\d+) blob (\w+) +(\d+)\t(.*)", repo.git("ls-tree", "-r", "-l", name))
    tree = [{"mode": mode, "type": "blob", "sha": sha, "size": int(n), "path": path} for mode, sha, n, path in lines]
    return shaped("GitTree", {"tree": tree})


@route("git.get_blob")
def _blob(call, repo, sha):
    content = base64.encodebytes(repo.git("cat-file", "blob", sha).encode()).decode()
    return shaped("Blob", {"content": content, "encoding": "base64"})


@route("repos.compare_commits")
def _compare(call, repo, pair):
    """Forks share their objects with the repository, as on GitHub."""
    base, head = pair.split("...")
    for fork in repo.forks:
        repo.git("fetch", "-q", fork.path, f"+refs/heads/*:refs/forks/{fork.id}/*")
    try:
        behind, ahead = map(int, repo.git("rev-list", "--left-right", "--count", f"{base}...{head}", "--").split())
    except subprocess.CalledProcessError:
        return _MISSING
    status = [["identical", "behind"], ["ahead", "diverged"]][bool(ahead)][bool(behind)]
    return shaped("CommitComparison", {"status": status, "ahead_by": ahead, "behind_by": behind})


@route("repos.list_commits")
def _commits(call, repo):
    lines = [line.split("\t", 1) for line in repo.git("log", "-100", "--format=-%P\t%s").splitlines()]
    return _page(call, repo, lines, lambda line: bodies.commit(line[0][1:].split(), line[1]))


@route("issues.list_for_repo")
def _issues(call, repo):
    labels = set(filter(None, call.query.get("labels", "").split(",")))
    items = [item for item in _in_state(call, list(repo.items.values())) if labels <= set(item.labels)]
    items = [item for item in items if not (item.assignees and call.query.get("assignee") == "none")]
    return _page(call, repo, items, lambda item: shaped("Issue", bodies.issue(item)))


@route("issues.get")
def _issue(call, repo, item):
    return shaped("Issue", bodies.issue(item))


@route("issues.list_comments")
def _comments(call, repo, item):
    return _page(call, repo, item.comments, lambda said: bodies.comment(item, said))


@route("issues.create_comment")
def _comment(call, repo, item):
    return _refused(call, repo, "pull_requests") or bodies.comment(item, item.comment(call.login, call.json["body"]))


@route("issues.list_events_for_timeline")
def _timeline(call, repo, issue):
    def refers(item):
        name = f"(?:{repo.slug})" + "?" * (item.repo is repo)
        return re.search(rf"(?<![\w/])(?:{name}#{issue.number}|{issue.url})\b", item.body or "")

    sources = [item for other in repo.hub.repos.values() for item in other.items.values() if refers(item)]
    return _page(call, repo, [*issue.comments, *sources, *["connected"] * len(issue.linked)], bodies.event)


@route("pulls.list")
def _pulls(call, repo):
    pulls = _in_state(call, repo.pulls)
    if ":" in (head := call.query.get("head", "")):
        pulls = [pull for pull in pulls if f"{pull.head_repo.owner}:{pull.branch}" == head]
    if call.query.get("sort") == "updated":
        pulls.sort(key=lambda pull: pull.updated, reverse=call.query.get("direction") == "desc")
    return _page(call, repo, pulls, lambda pull: bodies.pull("PullRequestSimple", pull))


@route("pulls.get")
def _pull(call, repo, pull):
    return bodies.pull("PullRequest", pull)


@route("pulls.create")
def _open(call, repo):
    asked, (owner, _, branch) = call.json, call.json["head"].rpartition(":")
    head = next((other for other in (repo, *repo.forks) if other.owner == (owner or repo.owner)), None)
    if refusal := _refused(call, repo, "pull_requests"):
        return refusal
    if not head or not head.tip(branch) or not repo.tip(asked["base"]):
        return _invalid(field="head" if repo.tip(asked["base"]) else "base")
    if any((pull.head_repo, pull.branch, pull.state) == (head, branch, "open") for pull in repo.pulls):
        return _invalid(f"A pull request already exists for {head.owner}:{branch}.")
    if head.tip(branch) == repo.tip(asked["base"]):
        return _invalid(f"No commits between {asked['base']} and {branch}")
    if asked.get("draft") and not repo.drafts:
        return _invalid("Draft pull requests are not supported in this repository.")
    if not 0 < len(asked.get("title", "")) <= 256 or len(asked.get("body", "")) > 65536:
        return _invalid("title or body is missing or too long")
    traits = {"head_repo": head, "branch": branch, "base": asked["base"], "draft": asked.get("draft", False)}
    return bodies.pull("PullRequest", repo.add_pull(asked["title"], asked.get("body"), user=call.login, **traits))


@route("pulls.list_reviews")
def _reviews(call, repo, pull):
    return _page(call, repo, pull.reviews, lambda said: bodies.review(pull, said))


@route("pulls.list_review_comments")
def _inline(call, repo, pull):
    return _page(call, repo, pull.inline, lambda said: bodies.inline(pull, said))


@route("pulls.create_reply_for_review_comment")
def _reply(call, repo, pull, number):
    first = next((said for said in pull.inline if said.id == int(number) and not said.reply_to), None)
    if not first:
        return _MISSING
    pull.inline.append(Said(user=call.login, body=call.json["body"], path=first.path, reply_to=first.id))
    return bodies.inline(pull, pull.inline[-1])


@route("checks.list_for_ref")
def _checks(call, repo, commit):
    runs = [run for run in repo.checks if run[1] == commit]
    return _page(call, repo, runs, bodies.check_run, lambda page: {"total_count": len(runs), "check_runs": page})


@route("checks.list_annotations")
def _annotations(call, repo, number):
    [notes] = [run[-1] for run in repo.checks if run[0] == int(number)]
    names = ("path", "start_line", "message")
    return _page(call, repo, notes, lambda note: shaped("CheckAnnotation", dict(zip(names, note, strict=True))))


@route("repos.get_combined_status_for_ref")
def _statuses(call, repo, commit):
    def body(status):
        number, _, name, state, description, at = status
        return {"id": number, "context": name, "state": state, "description": description, "updated_at": at}

    found = [status for status in repo.statuses if status[1] == commit]
    return _page(call, repo, found, body, lambda page: shaped("CombinedCommitStatus", {"statuses": page}))
