import os
import shutil
from contextlib import suppress

import pytest

from opensrcer.checkout import Checkout, local_origin
from opensrcer.code import files
from opensrcer.code.brief import brief
from opensrcer.code.paths import inside
from opensrcer.tool import ToolError
from tests.code.tooling import Tools
from tests.support import git, write

SECRET = "def canary(): return 'hunter2'\n"


def everything_shown(tools, paths):
    """What every tool says when it is aimed at the root and at each path."""
    said = [repr(brief(tools.repo))]
    for name, tool in tools.by_name.items():
        for path in ("", *paths):
            arguments = {"path": path, "name": "canary", "pattern": "canary" if name == "search" else "*"}
            with suppress(ToolError):
                said.append(tool({key: arguments[key] for key in arguments.keys() & tool.schema["properties"]}).text)
    return "\n".join(said)


@pytest.mark.parametrize(
    "path",
    ["../x", "a/../../x", "/x", "out/x", "out", ".git/config", "a/.GIT/x", "meta", "loop/../out/x", "a\0", "\ud800"],
)
def test_the_guard_refuses(tmp_path, path):
    tree = tmp_path / "tree"
    write(tmp_path, {"tree/.git/config": "", "beside/x": ""})
    for link, target in {"out": "../beside", "meta": ".git/config", "loop": "loop"}.items():
        (tree / link).symlink_to(target)
    with pytest.raises(ToolError):
        inside(tree, path)


def test_the_guard_accepts_what_stays_inside(tmp_path):
    write(tmp_path, {"real/src/a.py": ""})
    (tree := tmp_path / "tree").symlink_to("real")
    (tree / "link").symlink_to("src")
    for path in ("src/a.py", "./src/../src/a.py", "link/a.py", str(tree / "src/a.py")):
        assert inside(tree, path) == tree / "src/a.py"
    assert inside(tree, "new/.gitignore") == tree / "new/.gitignore"


def test_no_tool_shows_what_is_ignored_secret_or_outside(tools_for, tmp_path):
    tools = tools_for({".gitignore": "local/\n", "moved/a.py": "", "open.py": "def canary(): return 'public'\n"})
    hidden = ["local/a.py", ".env", "app/.env.production", "id_rsa", "deploy/server.pem", ".aws/config", ".git/a.py"]
    write(tools.tree, dict.fromkeys(hidden, SECRET))
    write(tmp_path, {"outside/a.py": SECRET})
    shutil.rmtree(tools.tree / "moved")
    links = {"moved": "../outside", "AGENTS.md": ".env", "b.py": "local/a.py", "c.py": "../outside/a.py"}
    for link, target in links.items():
        (tools.tree / link).symlink_to(target)

    shown = everything_shown(tools, [*hidden, *links, "local", "moved/a.py", "*", ":(top)*", "../outside"])

    assert "public" in shown
    assert not [word for word in ("hunter2", "server.pem", "local/a.py\n") if word in shown]
    assert files.visible(tools.repo) == [".gitignore", "AGENTS.md", "b.py", "c.py", "moved", "open.py"]


@pytest.mark.parametrize(
    "settings",
    [
        {".config/git/ignore": "notes.py\n"},
        {".gitconfig": "[core]\nexcludesFile = ~/ignored\n", "ignored": "notes.py\n"},
        {".gitconfig": "", ".config/git/config": "[core]\nexcludesFile = ~/ignored\n", "ignored": "notes.py\n"},
    ],
)
def test_what_the_user_ignores_everywhere_is_ignored(tools_for, home, settings):
    tools = tools_for({"a.py": ""})
    write(tools.tree, {"notes.py": SECRET})
    assert "hunter2" in tools("search", pattern="canary")
    write(home, settings)
    assert "hunter2" not in everything_shown(tools, ["notes.py"])


def test_a_tracked_file_is_shown_whatever_its_name(tools_for):
    tools = tools_for({"test.pem": "needle\n", "built.py": "needle\n"})
    write(tools.tree, {".gitignore": "built.py\n", ".env.example": "needle\n", "secrets.py": "needle\n"})
    found = tools.output("search", pattern="needle").shown
    assert [span.path for span in found] == [".env.example", "built.py", "secrets.py", "test.pem"]
    assert tools("read_file", path="built.py") == "1\tneedle"


def test_nothing_in_the_checkouts_settings_is_run(tools_for, tmp_path):
    tools = tools_for(
        {".gitattributes": "*.py diff=x filter=x\n", "a.py": "def canary(): ...\n", "lazy.py": "canary\n"}
    )
    write(tmp_path, {"trap": f"#!/bin/sh\ntouch {tmp_path}/sprung\n"})
    (trap := tmp_path / "trap").chmod(0o755)
    blob = git(tools.tree, "rev-parse", "HEAD:lazy.py").strip()
    git(tools.tree, "update-index", "--assume-unchanged", "lazy.py")
    os.unlink(tools.tree / ".git/objects" / blob[:2] / blob[2:])
    programs = ("core.fsmonitor", "core.pager", "diff.x.textconv", "filter.x.clean", "remote.origin.uploadpack")
    settings = {"remote.origin.url": tools.tree, "remote.origin.promisor": "true", "protocol.file.allow": "always"}
    settings |= {"color.grep": "always", "grep.patternType": "fixed", "submodule.recurse": "true"}
    for name, value in (dict.fromkeys(programs, trap) | settings).items():
        git(tools.tree, "config", name, value)

    everything_shown(tools, ["a.py", "lazy.py"])

    assert tools("search", pattern=r"def\s", path="a.py") == "a.py\n  1: def canary(): ..."
    assert not (tmp_path / "sprung").exists()


def test_a_private_checkout_shows_installed_packages_on_request(tools_for, tmp_path):
    checkout = Checkout(tmp_path / "private", local_origin(tools_for({"a.js": "run()\n"}).tree))
    write(checkout.tree, {"node_modules/x/index.js": "function run() {}\n"})
    tools = Tools(checkout.tree, checkout.git_dir)
    assert tools("read_file", path="node_modules/x/index.js") == "1\tfunction run() {}"
    assert tools("search", pattern="run") == "a.js\n  1: run()"


@pytest.mark.parametrize("name", [".mcp.json", "app/local_settings.py", "tool/settings.local.json", "pip.conf"])
def test_a_person_s_own_settings_count_as_credentials(name):
    assert files.is_credential(name)
    assert not files.is_credential(f"{name}.example")
