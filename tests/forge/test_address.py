import pytest

from opensrcer.errors import UsageError
from opensrcer.forge import address, local
from opensrcer.forge.api import api_url
from opensrcer.settings import Options
from tests.support import git, make_repo

HOME = "https://github.com"
WIDGETS = address.RepoAddress(f"{HOME}/acme/widgets.js", "acme/widgets.js")


@pytest.mark.parametrize(
    "text",
    [
        "acme/widgets.js",
        " acme/widgets.js.git/\r\n",
        "github.com/acme/widgets.js",
        "https://github.com/acme/widgets.js/",
        "<https://github.com/acme/widgets.js.git>",
        "HTTP://WWW.GitHub.com/acme/widgets.js?tab=readme#install",
        "https://me:ghp_secret@github.com/acme/widgets.js.git",
        "https://github.com/acme/widgets.js/issues",
        "git@github.com:acme/widgets.js.git",
        "ssh://git@ssh.github.com:443/acme/widgets.js.git",
        "git://github.com/acme/widgets.js",
    ],
)
def test_pasted_forms_of_a_repository(text):
    assert address.repo(text, HOME) == WIDGETS


@pytest.mark.parametrize(
    ("rest", "branch"),
    [("tree/release/1.x/", "release/1.x"), ("blob/main/a.py#L3", "main/a.py"), ("tree/a%2Bb/my%20docs/x", "a+b")],
)
def test_a_branch_in_the_address(rest, branch):
    assert address.repo(f"{WIDGETS.url}/{rest}", HOME) == WIDGETS._replace(branch=branch)


@pytest.mark.parametrize(
    "text",
    [
        *("", "widgets", "--upload-pack=x/y", "-x/y", "acme/..", "../a/b", "acme/wid gets", "acme/w;ls", "acme/$(id)"),
        *("ext::sh -c id", "file:///etc/a", "git@-oProxy:a/b", "acme/w\u0456dgets", "a/b\nc/d", "a/b/tree/--x"),
        *("https://github.com/acme", "https://ghp_secret@github.com/", "https://example.com/a/../b", "a/b/tree/x%0Ay"),
    ],
)
def test_anything_else_is_refused_without_repeating_a_secret(text):
    with pytest.raises(UsageError) as refusal:
        address.repo(text, HOME)
    assert "secret" not in str(refusal.value)


@pytest.mark.parametrize("site", ["github.com.example.com", "github.com@example.com", "github.com:8443"])
def test_another_host_is_not_github(site):
    assert address.repo(f"https://{site}/acme/widgets", HOME).slug == ""


@pytest.mark.parametrize(
    "text", ["acme/widgets.js#12", f"{WIDGETS.url}/issues/12/", f"{WIDGETS.url}/issues/12?x=1#issuecomment-99"]
)
def test_pasted_forms_of_an_issue(text):
    assert address.issue(text, HOME) == (WIDGETS, 12)


@pytest.mark.parametrize(
    ("text", "cause"),
    [
        (f"{WIDGETS.url}/pull/12/files", "is a pull request"),
        ("https://example.com/a/b/issues/1", "set github_url"),
        *((text, "not an issue's address") for text in ("12", "a/b", "a/b#0", "a/b#1x", f"{HOME}/a/b/issues/new")),
    ],
)
def test_what_is_not_an_issue_is_named(text, cause):
    with pytest.raises(UsageError, match=cause):
        address.issue(text, HOME)


@pytest.mark.parametrize(
    ("site", "api"),
    [
        (HOME, "https://api.github.com"),
        ("https://acme.ghe.com", "https://api.acme.ghe.com"),
        ("https://git.example.com:8443/", "https://git.example.com:8443/api/v3"),
    ],
)
def test_enterprise_hosts(site, api):
    assert api_url(Options(github_url=site)) == api
    assert address.issue("a/b#1", site).repo.url == f"{site.rstrip('/')}/a/b"


def test_a_local_checkout_belongs_to_its_upstream_and_then_its_origin(tmp_path):
    folder = make_repo(tmp_path / "mine", {})
    git(folder, "remote", "add", "backup", "some/folder")
    git(folder, "remote", "add", "mirror", "https://example.com/a/b.git")
    assert local.remote(folder / ".git", HOME) is None
    git(folder, "remote", "add", "origin", "https://me:ghp_secret@github.com/me/widgets.git")
    assert local.remote(folder / ".git", HOME).url == f"{HOME}/me/widgets"
    git(folder, "remote", "add", "upstream", "git@github.com:acme/widgets.js.git")
    assert local.remote(folder / ".git", HOME) == WIDGETS
