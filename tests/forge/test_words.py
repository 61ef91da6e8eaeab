import re

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st
from markdown_it import MarkdownIt

from opensrcer.events.evidence import Finding, Judgement
from opensrcer.forge.text import as_shown, inert, powerless, visible
from tests.forge.helpers import FILES, FIX, Fix, connect
from tests.standins.github_state import error

TEMPLATE = """<!-- Thank you! -->
## Description
Please describe the change.

Fixes #123

## Type of change
- [x] Bug fix
- [ ] Feature

**Related issue**

## How has this been tested?

## Checklist
* [X] I have signed the agreement,
  and read the guide.
"""
FILLED = """## Description

The sign was wrong.

## Type of change

- [ ] Bug fix
- [ ] Feature

**Related issue**

Fixes #7

## How has this been tested?

These tests fail without the change, and pass with it:

- `test_calc.py::test_add`

In all, 3 passed and 0 failed with `pytest`; nothing that passed before is lost.

## Checklist

* [ ] I have signed the agreement,
  and read the guide.

An AI made this change and wrote this text: opensrcer, with the model `a-model`.
"""


@pytest.mark.parametrize(
    "text",
    [
        "a <!-- EVIL --> b",
        "<!--\n\n```\nEVIL\n```\n\n-->",
        "<!-- EVIL, never closed",
        "`<!--` a <!-- EVIL -->",
        "a `b\n\n<!-- EVIL -->\n\nc`",
        "\u200b```\n<!-- EVIL -->\n```",
        "<!\u200b-- EVIL -->",
        "<div><!-- a\n\nb --> EVIL",
        "<?a EVIL ?>",
        "<![CDATA[ EVIL ]]>",
        "a | b\n--|--\nc | d | EVIL",
        "[//]: # (EVIL)",
        "[1]: # 'EVIL'",
        "> [EVIL]: <>",
        '[x]: #\n"a\nEVIL"',
        "![a [b] EVIL](a.png)",
        '[a](b "EVIL")',
        '<img src="a" alt="> EVIL">',
        "<a name=EVIL></a>",
        "<b EVIL>a</b>",
        "[](https://a.b/EVIL) and [ ](https://EVIL.b)",
        "![](https://a.b/EVIL.png)",
        "[1]: https://a.b/EVIL",
        '<a href="https://a.b/EVIL"></a>',
        f"[a](https://a.b/{'EVIL-' * 60})",
        "a <now><do><this><EVIL> b",
        "```python EVIL\na\n```",
    ],
)
def test_what_a_reader_cannot_see_is_removed(text):
    assert "EVIL" not in as_shown(f"Before\r\n\r\n{text}")
    assert as_shown(f"Before\r\n\r\n{text}").startswith("Before")


@pytest.mark.parametrize(
    "text",
    [
        'Parsing fails:\n\n```html\n<!-- a comment -->\n<?xml a?><img alt="b">\n[a]: b\n```',
        "Both `<!-- this -->` and\n\n    <!-- this -->",
        'File "a.py", line 1, in <module>\nprint(a, "b") <Foo object at 0x1> gives List<String>',
        "[ERROR]: the build has failed",
        "See [1].\n\n[1]: https://example.com/page",
        "<details><summary>Log</summary><pre>\n1. a < b &amp; c > d\n</pre></details>\n\n[x](https://a.b/c_d)",
        "日本語, é and 🙂",
    ],
)
def test_what_a_reader_can_see_stays(text):
    assert as_shown(text) == text


def test_text_that_no_page_shows_loses_only_its_comments():
    assert visible('<a class="b"><!-- c -->\n\n[//]: # (d)') == '<a class="b">'


@pytest.mark.parametrize(
    ("text", "safe"),
    [
        ("Closes #9, fixes: a/b#3", "Closes issue #9, fixes issue: a/b#3"),
        ("RESOLVED https://github.com/a/b/issues/3", "RESOLVED issue https://github.com/a/b/issues/3"),
        ("_fix_ **GH-3**", "_fix issue_ **GH-3**"),
        ("Fixes\nSigned-off-by: A <a@example.com>\n#3", "Fixes issue\n#3"),
        ("cc @team/all, me@example.com", "cc @\u200bteam/all, me@example.com"),
        ("Done [skip ci]\n/close", "Done (skip ci)\n/\u200bclose"),
        ("Fix the prefix #3 names, in /usr", "Fix the prefix #3 names, in /usr"),
    ],
)
def test_model_text_has_no_powers(text, safe):
    assert powerless(text) == safe


PIECES = ["`", "```", "\n", "\n\n", " ", "\\", "<img src=a>", "<!--", "![a](b)", "- [x] ", "# ", "&#64;", "@", "me"]
PIECES += ["~~~", "fixes ", "#3", "http://a", "---", "===", "> ", "|"]


@settings(max_examples=400, derandomize=True, deadline=None, database=None)
@given(st.lists(st.sampled_from(PIECES), max_size=14).map("".join))
def test_model_text_stays_text_and_hides_nothing_after_it(text):
    page = MarkdownIt().enable("table").render(f"{inert(text)}\n\nThe end")
    assert not re.search(r"<img|<a |<!--|<h\d|(?<![a-z0-9])@me|(?<![a-z])fixes #3", page)
    assert "- [x]" not in inert(text) or "<code>" in page
    assert page.endswith("<p>The end</p>\n")


def test_code_in_model_text_is_left_as_it_is():
    text = "Use `a[0] < b`:\n\n```\nif a & b[1]:\n```\n\n- **one**"
    assert inert(text) == text


@pytest.mark.parametrize("saved", [TEMPLATE.encode(), TEMPLATE.replace("\n", "\r\n").encode("utf-8-sig")])
def test_the_template_is_filled_and_no_box_is_ticked(hub, saved):
    path = ".github/PULL_REQUEST_TEMPLATE.md"
    repo = hub.add_repo("acme/gadgets", FILES | {path: saved})
    proposed = Fix(repo, FIX | {path: "# By the model"}, issue=7).propose(connect(repo))
    assert (proposed.body, proposed.holds) == (FILLED, [])
    assert (
        proposed.message == "Adding subtracts\n\nThe sign was wrong.\n\nFixes #7\n\nAssisted-by: opensrcer (a-model)\n"
    )


def test_the_owners_template_is_used_and_its_terms_wait_for_a_person(hub, repo):
    terms = "*Description of changes:*\n\nBy submitting this pull request, I confirm that you may use it."
    hub.add_repo("acme/.github", {"pull_request_template.md": terms})
    proposed = Fix(repo).propose(connect(repo))
    assert proposed.body.startswith("*Description of changes:*\n\nThe sign was wrong.")
    assert ("I confirm" in proposed.body, "accepts its terms" in proposed.holds[0]) == (False, True)


@pytest.mark.parametrize(
    ("subjects", "title", "subject"),
    [
        (["feat(ui): add a page", "chore: tidy"], "[BUG] Adding subtracts.", "fix: adding subtracts"),
        (["BUG: Mend it", "ENH: Add it"], "fix: Keep the sign", "BUG: Keep the sign"),
        (["mend it", "add it"], "KeyError in add", "KeyError in add"),
        (["Mend it"], "Fixes #3\nfor @me " + "word " * 30, "Fixes issue #3 for @\u200bme" + " word" * 9 + "…"),
    ],
)
def test_the_title_follows_the_projects_commits(repo, subjects, title, subject):
    for message in subjects:
        repo.commit({}, message)
    assert Fix(repo).propose(connect(repo), title=title).title == subject


def test_weak_evidence_and_findings_are_said_plainly(repo):
    fix, finding = Fix(repo), Finding("dependency", "Adds <left-pad>", "setup.py")
    for status, words in (("unverified", "**Not verified by tests.** No runner."), ("passed", "No test shows the fix")):
        judgement = Judgement(status=status, reason="No runner.", tree=fix.tree, findings=[finding])
        body = fix.propose(judgement=judgement, findings=[finding]).body
        assert (words in body, body.count("- `setup.py`: Adds \\<left-pad>")) == (True, 1)


def test_with_github_down_the_fix_is_still_proposed_but_held(hub, repo, waits):
    fix = Fix(repo)
    hub.before.append(lambda call: error(503, "Unavailable"))
    proposed = fix.propose(connect(repo))
    assert (proposed.tree, "could not be read" in proposed.holds[0]) == (fix.tree, True)
