"""GitHub, and GitHub Enterprise."""

import base64
import re
from collections.abc import Sequence
from datetime import datetime
from functools import cached_property
from time import monotonic, sleep
from typing import Any
from urllib.parse import quote, urlsplit

from opensrcer.errors import NotFound, Refusal, UsageError
from opensrcer.forge import replies
from opensrcer.forge.api import Api, Rejected, decode
from opensrcer.forge.discussion import Discussion
from opensrcer.forge.protocol import MERGES_COUNTED, Forge, Hold, Issue, Pull, Remark, Repository
from opensrcer.settings import Options

_GUIDES = r"(?i)contributing|pull_request_template|code.of.conduct|agents|polic|(^|[/_-])(ai|llm)s?[._-]"
_MOST_GUIDES = 12
_FORK_WAIT_S = 300
_LINKED = """query($owner: String!, $name: String!, $number: Int!) { repository(owner: $owner, name: $name) {
  issue(number: $number) { closedByPullRequestsReferences(first: 100) { nodes { url state } } } } }"""


class GitHub(Forge):
    def __init__(self, slug: str, options: Options, token: str) -> None:
        self.token = token
        self._api = Api(options, token)
        self._host = urlsplit(options.github_url).hostname
        self._path = f"/repos/{slug}"
        self._found: replies.FullRepository | None = None
        self._scopes: str | None = None

    def repository(self, *, refresh: bool = False) -> Repository:
        if refresh or not self._found:
            reply = self._api.send("GET", self._path)
            self._found = decode(reply, replies.FullRepository)
            self._path, self._scopes = f"/repos/{self._found.full_name}", reply.headers.get("x-oauth-scopes")
        return self._found.plain()

    @cached_property
    def _user(self) -> replies.PublicUser:
        return self._api.get("/user", replies.PublicUser)

    def login(self) -> str:
        return self._user.login if self.token else ""

    def identity(self) -> str:
        name = re.sub(r"[<>\n]", "", self._user.name or "").strip() or self._user.login
        return f"{name} <{self._user.id}+{self._user.login}@users.noreply.{self._host}>"

    def check_rights(self) -> None:
        if not self.token:
            raise Refusal("Publishing needs a GitHub token. Set GITHUB_TOKEN, or run `gh auth login`.")
        repository = self.repository()
        needed = "repo" if repository.private else "public_repo"
        # Only classic tokens list their scopes. What another kind lacks is named when GitHub first refuses it.
        if self._scopes is not None and not {"repo", needed} & set(re.split(r",\s*", self._scopes)):
            raise Refusal(f"The token lacks the scope `{needed}`. Add it in GitHub's token settings.")
        if repository.can_push:
            return
        if self._found and not self._found.allow_forking:
            raise Refusal(f"You can't push to {repository.slug}, and it allows no forks. Ask for write access.")
        if self.token.startswith("github_pat_"):
            raise Refusal(
                f"A fine-grained token can't open a pull request on {repository.slug} from a fork.\n"
                f"Use a classic token with the scope `{needed}`, or run `gh auth login`."
            )

    def owner_files(self) -> dict[str, str]:
        path = f"/repos/{self.repository().slug.partition('/')[0]}/.github/git"
        tree = self._api.find(f"{path}/trees/HEAD", replies.GitTree, recursive=1)
        files = [entry for entry in (tree.tree if tree else []) if entry.mode[:3] == "100" and entry.size < 200_000]
        guides = [entry for entry in files if re.search(_GUIDES, entry.path) and not entry.path.endswith("ml")]
        guides.sort(key=lambda entry: entry.path.count("/"))
        blobs = {e.path: self._api.get(f"{path}/blobs/{e.sha}", replies.Blob) for e in guides[:_MOST_GUIDES]}
        return {name: base64.b64decode(blob.content).decode("utf-8-sig", "replace") for name, blob in blobs.items()}

    def tip(self, branch: str) -> str | None:
        return self._tip(self._path, branch)

    def _tip(self, path: str, branch: str) -> str | None:
        ref = self._api.find(f"{path}/git/ref/heads/{quote(branch)}", replies.GitRef)
        return ref.object.sha if ref else None

    def descends(self, commit: str, ancestor: str) -> bool:
        if commit == ancestor:
            return True
        found = self._api.find(f"{self._path}/compare/{ancestor}...{commit}", replies.CommitComparison, per_page=1)
        return found is not None and found.status == "ahead"

    def subjects(self) -> list[str]:
        commits = self._api.get(f"{self._path}/commits", list[replies.Commit], per_page=30)
        return [entry.commit.message.partition("\n")[0] for entry in commits if len(entry.parents) < 2]

    def merged_into(self) -> list[str]:
        merges: list[tuple[datetime, str]] = []
        query = {"state": "closed", "sort": "updated", "direction": "desc"}
        for page in self._api.pages(f"{self._path}/pulls", list[replies.PullRequestSimple], **query):
            merges += [(pull.merged_at, pull.base.ref) for pull in page if pull.merged_at]
            merges = sorted(merges, reverse=True)[:MERGES_COUNTED]
            # GitHub can't sort by the time of the merge, but none is merged after its last update.
            if page and len(merges) == MERGES_COUNTED and merges[-1][0] >= page[-1].updated_at:
                break
        return [branch for _, branch in merges]

    def issue(self, number: int, *, comments: bool = True) -> Issue:
        found = self._api.get(f"{self._path}/issues/{number}", replies.Issue)
        if found.pull_request:
            raise UsageError(f"{found.html_url} is a pull request, not an issue. Give the address of an issue.")
        issue = found.plain()
        if comments and issue.comments:
            return Discussion(self._api, f"/repos/{issue.slug}", issue.number).added_to(issue)
        return issue

    def issues(self, labels: Sequence[str] = ()) -> list[Issue]:
        query = {"state": "open", "assignee": "none"} | ({"labels": ",".join(labels)} if labels else {})
        found = self._api.each(f"{self._path}/issues", list[replies.Issue], **query)
        return [issue.plain() for issue in found if not issue.pull_request]

    def pull(self, number: int) -> Pull:
        return self._api.get(f"{self._path}/pulls/{number}", replies.PullRequestSimple).plain()

    def pulls(self) -> list[Pull]:
        return self._pulls(state="open")

    def _pulls(self, **query: str) -> list[Pull]:
        found = self._api.each(f"{self._path}/pulls", list[replies.PullRequestSimple], **query)
        return [pull.plain() for pull in found]

    def pulls_for(self, issue: Issue) -> list[str]:
        path = f"/repos/{issue.slug}/issues/{issue.number}/timeline"
        events = list(self._api.each(path, list[replies.TimelineCrossReferencedEvent]))
        sources = [event.source.issue for event in events if event.source and event.source.issue]
        urls = [s.html_url for s in sources if s.pull_request and s.state == "open" and s.slug == issue.slug]
        # A link made in the sidebar shows in the timeline, but only GraphQL says to what.
        if self.token and any(event.event == "connected" for event in events):
            urls += self._linked(issue)
        return urls

    def _linked(self, issue: Issue) -> list[str]:
        owner, name = issue.slug.split("/")
        body = {"query": _LINKED, "variables": {"owner": owner, "name": name, "number": issue.number}}
        reply = self._api.post(self._api.url.removesuffix("/v3") + "/graphql", dict[str, Any], body)
        if errors := reply.get("errors"):
            raise Refusal(f"GitHub did not say what is linked to {issue.url}: {errors[0]['message']}\nTry again later.")
        nodes = reply["data"]["repository"]["issue"]["closedByPullRequestsReferences"]["nodes"]
        return [node["url"] for node in nodes if node and node["state"] == "OPEN"]

    def own_pull(self, branch: str) -> Pull | None:
        owners = dict.fromkeys(filter(None, [self.login(), self.repository().slug.partition("/")[0]]))
        found = (pull for owner in owners for pull in self._pulls(state="all", head=f"{owner}:{branch}"))
        return next((pull for pull in found if pull.branch == branch), None)

    def writable(self) -> Repository:
        if (repository := self.repository()).can_push:
            return repository
        # This gives the user's fork if there is one, whatever it is called.
        fork = self._api.post(f"{self._path}/forks", replies.FullRepository, {"default_branch_only": True}).plain()
        deadline, pause = monotonic() + _FORK_WAIT_S, 0.25
        while not self._tip(f"/repos/{fork.slug}", fork.default_branch):
            if monotonic() > deadline:
                raise Hold(f"GitHub is still making the fork {fork.url}. Publish again in a few minutes.")
            sleep(pause := min(pause * 2, 10))
        return fork

    def open_draft(self, head: Repository, branch: str, base: str, title: str, body: str) -> Pull:
        source = f"{head.slug.partition('/')[0]}:{branch}"
        request = {"title": title, "body": body, "head": source, "base": base, "draft": True}
        try:
            return self._api.post(f"{self._path}/pulls", replies.PullRequestSimple, request).plain()
        except NotFound as error:
            raise Hold("The token may not open a pull request here. Give it the scope `repo`.") from error
        except Rejected as error:
            if "already exists" in str(error) and (pull := self.own_pull(branch)):
                return pull
            if "Draft pull requests are not supported" in str(error):
                raise Hold(
                    f"{self.repository().slug} allows no draft pull requests, and we open no other kind.\n"
                    f"The fix is pushed; to open one yourself, go to {head.url}/pull/new/{quote(branch)}"
                ) from error
            raise

    def feedback(self, pull_number: int, since: datetime | None) -> list[Remark]:
        discussion = Discussion(self._api, self._path, pull_number)
        said = [r for r in discussion.remarks(self.login()) if not since or r.at >= since.replace(microsecond=0)]
        return sorted(said + discussion.failures(self.pull(pull_number).commit), key=lambda remark: remark.at)

    def comment(self, pull_number: int, text: str, *, key: str, thread: int | None = None) -> str:
        return Discussion(self._api, self._path, pull_number).reply(self.login(), text, key, thread)
