"""What is said on one issue or pull request of GitHub, by people and by checks."""

import hashlib
from collections.abc import Iterator
from typing import Literal

from msgspec.structs import replace

from dispatches.events import now
from opensrcer.forge import replies
from opensrcer.forge.api import Api
from opensrcer.forge.protocol import Issue, Remark
from opensrcer.forge.text import as_shown, inert, shorten, visible

_MARK = "<!-- opensrcer:"
_THREAD_CHARS = 40_000
_REMARK_CHARS = 8_000


class Discussion:
    def __init__(self, api: Api, repository: str, number: int) -> None:
        self._api, self._repository = api, repository
        self._issue, self._pull = f"{repository}/issues/{number}", f"{repository}/pulls/{number}"

    def added_to(self, issue: Issue) -> Issue:
        """The issue with its comments. Of too long a thread, maintainers' comments are kept first, then the newest."""
        comments = [comment for comment in self._comments() if not comment.minimized]
        kept, room = {}, _THREAD_CHARS
        for comment in sorted(comments, key=lambda comment: (comment.by_maintainer, comment.id), reverse=True):
            if room > 0 and (text := shorten(as_shown(comment.body), _REMARK_CHARS)):
                role = " (a maintainer)" if comment.by_maintainer else ""
                kept[comment.id] = f"Comment by {comment.author}{role}:\n{text}"
                room -= len(text)
        gap = f"[Comments left out, for length: {len(comments) - len(kept)}]" if room <= 0 else ""
        return replace(issue, text="\n\n".join(filter(None, [issue.text, *map(kept.get, sorted(kept)), gap])))

    def remarks(self, user: str) -> Iterator[Remark]:
        """By the user and the maintainers alone. What we posted in the user's name is not among them."""
        for said, remark in self._everything():
            if remark.text and (said.by_maintainer or said.author == user) and _MARK not in said.body:
                yield remark

    def _everything(self) -> Iterator[tuple[replies.Said, Remark]]:
        listed = self._api.each(f"{self._pull}/reviews", list[replies.PullRequestReview])
        reviews = {review.id: review for review in listed}
        for review in reviews.values():
            if review.submitted_at and review.state != "DISMISSED":
                yield review, Remark(*_common("review", review), review.submitted_at)
        for note in self._inline():
            # An inline comment is dated when it is typed, but can be read only once its review is sent.
            holder = reviews.get(note.pull_request_review_id or 0)
            if sent := holder.submitted_at if holder else note.updated_at:
                place = (note.path, note.line or note.original_line, note.in_reply_to_id or note.id)
                yield note, Remark(*_common("inline", note), max(sent, note.updated_at), *place)
        for comment in self._comments():
            if not comment.minimized:
                yield comment, Remark(*_common("comment", comment), comment.updated_at)

    def failures(self, commit: str) -> list[Remark]:
        path = f"{self._repository}/commits/{commit}"
        runs = self._api.pages(f"{path}/check-runs", replies.ReposOwnerRepoCommitsRefCheckRunsGetResponse200)
        found = [self._failure(r) for page in runs for r in page.check_runs if r.conclusion in ("failure", "timed_out")]
        for page in self._api.pages(f"{path}/status", replies.CombinedCommitStatus):
            for status in (status for status in page.statuses if status.state in ("failure", "error")):
                name, text = visible(status.context, markdown=False), as_shown(status.description or status.state)
                found.append(Remark("check", status.id, name, text, status.target_url or "", status.updated_at))
        return found

    def _failure(self, run: replies.CheckRun) -> Remark:
        parts = [run.output.title or run.conclusion, run.output.summary, run.output.text]
        if run.output.annotations_count:
            notes = self._api.each(f"{self._repository}/check-runs/{run.id}/annotations", list[replies.CheckAnnotation])
            parts += [f"{note.path}:{note.start_line}: {note.message}" for note in notes]
        text = shorten("\n".join(as_shown(part) for part in parts if part), _REMARK_CHARS)
        name = visible(run.name, markdown=False)
        return Remark("check", run.id, name, text, run.html_url or "", run.completed_at or now())

    def reply(self, user: str, text: str, key: str, thread: int | None) -> str:
        """GitHub takes the same comment twice, so ours carries a mark by which a second try finds the first."""
        mark = f"{_MARK}{hashlib.sha256(key.encode()).hexdigest()[:16]} -->"
        earlier: Iterator[replies.Said] = self._inline() if thread else self._comments()
        if first := next((said for said in earlier if mark in said.body and said.author == user), None):
            return first.html_url
        path = f"{self._pull}/comments/{thread}/replies" if thread else f"{self._issue}/comments"
        body = f"{inert(shorten(text, _REMARK_CHARS))}\n\n_Drafted by an AI._\n\n{mark}"
        return self._api.post(path, replies.Said, {"body": body}, repeatable=False).html_url

    def _comments(self) -> Iterator[replies.IssueComment]:
        return self._api.each(f"{self._issue}/comments", list[replies.IssueComment])

    def _inline(self) -> Iterator[replies.PullRequestReviewComment]:
        return self._api.each(f"{self._pull}/comments", list[replies.PullRequestReviewComment])


_Kind = Literal["review", "inline", "comment"]


def _common(kind: _Kind, said: replies.Said) -> tuple[_Kind, int, str, str, str]:
    return kind, said.id, said.author, shorten(as_shown(said.body), _REMARK_CHARS), said.html_url
