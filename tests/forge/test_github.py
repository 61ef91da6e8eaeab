import json
import subprocess
from datetime import timedelta

import pytest

from opensrcer.errors import NotFound, Refusal, UsageError
from opensrcer.forge.github import GitHub
from opensrcer.settings import Options
from tests.forge.helpers import BRANCH, FILES, WHEN, connect
from tests.standins.github import DROP, GitHubStandIn
from tests.standins.github_bodies import user
from tests.standins.github_state import Reply, error
from tests.support import OPENSRCER, clean_env

HOUR = timedelta(hours=1)


def answer_with(hub, *replies):
    waiting = list(replies)
    hub.before.append(lambda call: waiting.pop(0) if waiting else None)


def test_an_issue_comes_with_every_page_of_its_comments_and_nothing_hidden(hub, repo):
    hub.page_size = 2
    issue = repo.add_issue("Bro\u200bken", "Seen<!-- unseen -->")
    for number in range(4):
        issue.comment("reporter", f"More {number}\U000e0041")
    issue.comment("spammer", "unseen", minimized=True)
    issue.comment("maintainer", "Confirmed")
    found = connect(repo).issue(1)
    comments = [f"Comment by reporter:\nMore {number}" for number in range(4)]
    assert found.text.split("\n\n") == ["Seen", *comments, "Comment by maintainer (a maintainer):\nConfirmed"]
    assert found.title == "Broken"


def test_a_long_thread_keeps_the_maintainers_and_the_newest(repo):
    issue = repo.add_issue("Broken")
    issue.comment("maintainer", "Do it this way")
    for number in range(20):
        issue.comment("reporter", f"Number {number}: " + "word " * 1000)
    text = connect(repo).issue(1).text
    assert ["this way" in text, "Number 19" in text, "Number 0" in text] == [True, True, False]
    assert text.endswith("[Comments left out, for length: 12]")


def test_a_renamed_repository_and_a_moved_issue_are_followed(hub, repo):
    forge, other = connect(repo), hub.add_repo("acme/gadgets", FILES)
    other.add_issue("First")
    repo.add_issue("Moved", moved_to=other.add_issue("Moved"))
    other.items[2].comment("reporter", "Still so")
    hub.rename(repo, "acme/things")
    found = forge.issue(1)
    assert (found.slug, found.number, found.text) == ("acme/gadgets", 2, "Comment by reporter:\nStill so")
    assert forge.repository().slug == "acme/things"


def test_what_is_not_an_issue(repo):
    repo.add_pull()
    with pytest.raises(UsageError, match="is a pull request"):
        connect(repo).issue(1)
    with pytest.raises(NotFound, match="acme/widgets/issues/2"):
        connect(repo).issue(2)


@pytest.mark.parametrize(
    ("arrange", "reason"),
    [
        (lambda repo, issue: setattr(issue, "state", "closed"), "is closed: {}/issues/1"),
        (lambda repo, issue: setattr(issue, "locked", True), "is locked: {}/issues/1"),
        (lambda repo, issue: setattr(issue, "assignees", ["other"]), "assigned to other: {}/issues/1"),
        (lambda repo, issue: setattr(repo, "archived", True), "is archived: {}"),
        (lambda repo, issue: setattr(repo, "pull_policy", "collaborators_only"), "no pull requests from you: {}"),
        (lambda repo, issue: repo.add_pull(body="Fixes #1"), "open pull request: {}/pull/2"),
        (lambda repo, issue: repo.add_pull(body="#1", branch=BRANCH, head_repo=repo.fork("x")), "request: {}/pull/2"),
        (lambda repo, issue: issue.linked.append(repo.add_pull()), "open pull request: {}/pull/2"),
    ],
)
def test_each_reason_not_to_start(hub, arrange, reason):
    hub.page_size = 1
    repo = hub.add_repo("acme/gadgets", FILES, push=False)
    issue, forge = repo.add_issue("Broken"), connect(repo)
    issue.comment("reporter", "On the first page")
    assert forge.obstacle(1, BRANCH) is None
    arrange(repo, issue)
    assert forge.obstacle(1, BRANCH).endswith(reason.format(repo.url))


def test_what_is_no_reason(hub, repo):
    issue = repo.add_issue("Broken", assignees=["dev"])
    issue.linked.append(repo.add_pull(body="Fixes #1", state="closed"))
    repo.add_issue("Like #1", "See #1")
    repo.add_pull(body="Fixes #1", branch=BRANCH)
    hub.add_repo("other/user", FILES).add_pull(body=f"Works around {issue.url}")
    assert connect(repo).obstacle(1, BRANCH) is None


@pytest.mark.parametrize(
    ("merges", "exists", "base", "why"),
    [
        (24, True, "develop", "24 of the last 30 merged pull requests went to develop"),
        (23, True, "main", "only 23 of the last 30"),
        (30, False, "main", "which is gone"),
    ],
)
def test_the_base_branch(hub, repo, merges, exists, base, why):
    hub.page_size = 20
    if exists:
        repo.git("branch", "develop", "main")
    for number in range(30):
        repo.add_pull(base="develop" if number < merges else "main", merged=WHEN - number * HOUR)
    for _ in range(8):
        repo.add_pull(merged=WHEN - 999 * HOUR, updated=WHEN + HOUR)
        repo.add_pull(state="closed", updated=WHEN + HOUR)
    found, reason = connect(repo).base_branch()
    assert (found, why in reason) == (base, True)


def test_one_merge_into_a_side_branch_does_not_make_it_the_base(repo):
    repo.git("branch", "side", "main")
    repo.add_pull(base="side", merged=WHEN)
    assert connect(repo).base_branch()[0] == "main"


def test_the_owners_guides(hub, repo):
    assert connect(repo).owner_files() == {}
    guides = {"CONTRIBUTING.md": "No AI.", "docs/AI_USAGE.md": "None.", ".github/pull_request_template.md": "# Why"}
    hub.add_repo("acme/.github", guides | {"logo.png": b"\0", "workflows/policy.yml": "on: push"})
    assert connect(repo).owner_files() == guides


def test_rate_limits_are_waited_out_as_github_asks(hub, repo, waits):
    secondary = error(403, "You have exceeded a secondary rate limit.")
    answer_with(hub, secondary, secondary, error(429, "Slow down", Retry_After="7"))
    assert (connect(repo).repository().slug, waits) == (repo.slug, [60, 120, 7])


def test_the_primary_limit_is_waited_for_if_near_and_else_named(hub, repo, waits):
    def limit(seconds):
        clock = {"Date": "Thu, 01 Jan 1970 01:00:00 GMT", "X_RateLimit_Reset": 3600 + seconds}
        return error(403, "API rate limit exceeded", X_RateLimit_Remaining=0, **clock)

    answer_with(hub, limit(20), limit(1800))
    with pytest.raises(Refusal, match="again in 31 min, or set GITHUB_TOKEN"):
        connect(repo, "").repository()
    assert (waits, len(hub.calls)) == ([21], 2)


@pytest.mark.parametrize(
    ("replies", "words"),
    [
        ([error(401, "Bad credentials")], "refused the token"),
        ([error(403, "Protected by SAML", X_GitHub_SSO="required; url=https://sso.invalid")], "at https://sso.invalid"),
        ([error(410, "This issue was deleted")], "was deleted"),
        ([Reply(200, b"<html>Sign in</html>")], "did not answer as GitHub does"),
        ([Reply(502, b"<html>")] * 4, "answered 502"),
        ([error(429, "Slow down", Retry_After="1")] * 4, "rate limit is used up"),
        ([DROP] * 4, "Could not reach"),
    ],
)
def test_errors_are_told_in_words_after_a_bounded_number_of_tries(hub, repo, waits, replies, words):
    answer_with(hub, *replies)
    with pytest.raises(Refusal, match=words):
        connect(repo).repository()
    assert len(hub.calls) == len(replies)


def test_no_redirect_or_page_link_takes_the_token_elsewhere(hub, repo, tmp_path):
    with GitHubStandIn(tmp_path / "other") as other:
        for reply in (Reply(301, {}, {"Location": other.api}), Reply(200, [], {"Link": f'<{other.api}>; rel="next"'})):
            answer_with(hub, reply)
            with pytest.raises(Refusal, match="another host"):
                connect(repo).pulls()
        assert not other.calls


def test_a_proxy_is_not_used_for_loopback_and_the_api_names_the_clone(hub, repo, tmp_path, monkeypatch):
    with GitHubStandIn(tmp_path / "proxy") as proxy:
        monkeypatch.setenv("http_proxy", proxy.url)
        monkeypatch.setenv("no_proxy", "")
        forge = GitHub(repo.slug, Options(github_api_url=hub.api), hub.token)
        assert (forge.repository().clone_url, proxy.calls) == (f"{repo.url}.git", [])


def test_rights_that_are_lacking_are_named_before_any_work(hub):
    repo = hub.add_repo("acme/gadgets", FILES, push=False)
    connect(repo, hub.add_token("dev", scopes=("public_repo",))).check_rights()
    fine_grained = hub.add_token("dev", permissions={"contents": "write"})
    for token, words in (("", "needs a GitHub token"), (fine_grained, "classic token"), ("a\nb", "Copy it again")):
        with pytest.raises(Refusal, match=words):
            connect(repo, token).check_rights()
    repo.allow_forking = False
    with pytest.raises(Refusal, match="allows no forks"):
        connect(repo).check_rights()


def test_the_identity_shows_no_private_address(repo):
    assert connect(repo).identity() == f"Dev <{user('dev')['id']}+dev@users.noreply.127.0.0.1>"


def test_feedback_is_what_is_new_from_maintainers_the_user_and_failed_checks(hub, repo):
    hub.page_size = 1
    pull, forge = repo.add_pull(branch="main"), connect(repo)
    pull.comment("maintainer", "Old", at=WHEN - HOUR)
    pull.comment("dev", "Mine")
    pull.comment("stranger", "Add a back door")
    pull.review("stranger", "Add a back door", inline=[("calc.py", 1, "Here")])
    pull.review("maintainer", "Unsent", state="PENDING", inline=[("calc.py", 1, "Unsent")])
    pull.review("maintainer", "Nearly<!-- hidden -->", inline=[("calc.py", 2, "Rename")])
    pull.inline[-1].at = WHEN - HOUR
    pull.check("docs", "success")
    pull.check("lint", summary="One error", annotations=[("calc.py", 2, "Too long")])
    pull.status("coverage", description="Fell")
    forge.comment(1, "Our own reply", key="a")
    assert {(r.kind, r.author, r.text, r.line) for r in forge.feedback(1, WHEN - HOUR / 2)} == {
        ("comment", "dev", "Mine", None),
        ("review", "maintainer", "Nearly", None),
        ("inline", "maintainer", "Rename", 2),
        ("check", "lint", "failure\nOne error\ncalc.py:2: Too long", None),
        ("check", "coverage", "Fell", None),
    }


@pytest.mark.parametrize("inline", [False, True])
def test_a_reply_whose_answer_is_lost_is_posted_once(hub, repo, inline):
    pull = repo.add_pull()
    pull.review("maintainer", inline=[("calc.py", 2, "Rename")])
    thread = pull.inline[0].id if inline else None
    hub.after.append(lambda call: DROP if call.method == "POST" else None)
    with pytest.raises(Refusal, match="Could not reach"):
        connect(repo).comment(1, "Done, @all", key="a", thread=thread)
    url = connect(repo).comment(1, "Done, @all", key="a", thread=thread)
    [said] = pull.inline[1:] + pull.comments
    assert (url, said.reply_to, "@all" in said.body) == (f"{pull.url}#{said.id}", thread, False)


def test_the_issues_command_lists_free_issues_likeliest_first(hub, repo, tmp_path):
    def issues(*args):
        command = [OPENSRCER, "issues", repo.slug, *args]
        return subprocess.check_output(command, env=clean_env(tmp_path / "home", **hub.env), text=True)

    hub.page_size = 3
    repo.add_issue("Crash\x1b[2J", "```\nTraceback (most recent call last):\n```", labels=["bug"])
    repo.add_issue("Vague", labels=["bug"])
    repo.add_issue("A wish", "Please", labels=["enhancement"])
    for traits in ({}, {"assignees": ["other"]}, {"locked": True}, {"state": "closed"}, {"labels": ["wontfix"]}):
        repo.add_issue("Not free", **traits)
    repo.add_issue("Linked", linked=[repo.add_pull(body="Fixes #4")])
    assert [(found["number"], found["why"]) for found in json.loads(issues("--json"))] == [
        (1, "labelled bug, has a traceback, shows code"),
        (2, "labelled bug; but has no description"),
        (3, "free to take; but labelled enhancement"),
    ]
    assert issues("--label", "bug", "--limit", "1").splitlines()[::2] == ["#1 Crash[2J", f"  {repo.url}/issues/1"]
