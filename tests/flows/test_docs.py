"""The manual is true: its commands run, its links lead somewhere, and its generated pages are current."""

import re
import subprocess
from pathlib import Path

import pytest

from dispatches.events import Damaged, Event
from opensrcer.cli import parser
from scripts import reference
from tests import sample
from tests.support import OPENSRCER, write

ROOT = reference.DOCS.parent
PAGES = [*ROOT.glob("*.md"), *reference.DOCS.glob("*.md")]


def shell_lines(name):
    return "".join(re.findall(r"(?ms)^```sh\n(.*?)^```", (reference.DOCS / name).read_text())).splitlines()


def test_the_commands_of_the_guides_run(user, serve, hub, repo):
    serve(user, lambda request: sample.GOOD_FIX[request.turn] if "shell" in request.tools else "It divides.")
    user.env |= hub.env | {"PATH": f"{Path(OPENSRCER).parent}:{user.env['PATH']}"}
    upstream = hub.add_repo("owner/repo", repo)
    for _ in range(2):
        upstream.add_issue(*sample.ISSUE.split("\n\n"), labels=["bug"])
    write(repo, {"tonight.txt": "owner/repo#2\n"})
    id = ""
    for line in shell_lines("using.md") + shell_lines("overnight.md") + shell_lines("log-format.md"):
        command = ["bash", "-o", "pipefail", "-c", re.sub(r"\bID\b", id, line)]
        done = subprocess.run(command, env=user.env, cwd=repo, capture_output=True, text=True, input="")
        assert done.returncode == 0, f"{line}\n{done.stdout}\n{done.stderr}"
        id = id or user.json("ls")[0]["id"]
    assert len(upstream.pulls) == 1
    assert "else 0" in (repo / "stats.py").read_text()


@pytest.mark.parametrize("page", PAGES, ids=lambda page: page.name)
def test_every_command_flag_and_link_that_a_page_names_exists(page):
    text = page.read_text()
    for name, rest in re.findall(r"(?m)(?:`|^|^\$ )opensrcer ([a-z-]+)([^`|#\n]*)(?=[`|#]|$)", text):
        if name in parser.COMMANDS or f"`opensrcer {name}" in text:
            flags = {flag for flag, _ in parser.COMMANDS[name].arguments} if name != "--version" else set()
            assert set(re.findall(r"--[a-z-]+", rest)) <= flags | {"--json", "--help"}, f"{name}{rest}"
    for target in re.findall(r"\]\((?!https?:)([^)#]+)", text):
        assert (page.parent / target).exists(), target


@pytest.mark.parametrize("name", reference.PAGES)
def test_a_generated_page_is_current(name):
    assert (reference.DOCS / name).read_text() == reference.PAGES[name](), "run `python -m scripts.reference`"


def test_the_log_format_names_every_event():
    text = (reference.DOCS / "log-format.md").read_text()
    tags = [kind.__struct_config__.tag for kind in Event.kinds if kind is not Damaged]
    assert [tag for tag in tags if f"`{tag}`" not in text] == []


def test_version_help_and_completion(user):
    assert re.fullmatch(r"opensrcer \d+\.\d+\.\d+\n", user.run("--version", code=0).stdout)
    assert "example: opensrcer fix" in user.run("fix", "--help", code=0).stdout
    script = user.run("completion", "bash", code=0).stdout
    script += (
        '\nCOMP_LINE="opensrcer fix --bu" COMP_POINT=18 COMP_TYPE=9; _python_argcomplete "$0"; echo "${COMPREPLY[@]}"'
    )
    done = subprocess.run(["bash", "-c", script, OPENSRCER], env=user.env, capture_output=True, text=True)
    assert done.stdout.split() == ["--budget"]
