"""What a sandbox is. A back end that fails any of this is never chosen automatically."""

import os
import random
import shlex
import socket
import subprocess
import sys
import threading
from concurrent.futures import ThreadPoolExecutor

import psutil
import pytest

from opensrcer.sandbox.backend import SCRATCH, scratch_prefix
from opensrcer.sandbox.container import reap
from opensrcer.sandbox.process import KEPT
from opensrcer.sandbox.protocol import Mount
from tests.support import until, write

GET = """
import os, socket, sys
def get(url):
    host, port = os.environ["http_proxy"][7:].split(":")
    with socket.create_connection((host, port)) as proxy:
        proxy.sendall(f"GET {url} HTTP/1.0\\r\\n\\r\\n".encode())
        print(proxy.makefile().read())
"""


def python(code):
    return f"python3 -IS -c {shlex.quote(code)}"


class Strays:
    """Children that try to outlive a command. The time that they sleep tells them from all others."""

    def __init__(self):
        self.nap = ["sleep", f"600.{random.SystemRandom().randrange(10**9)}"]
        nap = " ".join(self.nap)
        self.script = f"nohup {nap} & setsid {nap} & ({nap} &) & (trap '' TERM HUP; {nap}) & sleep 0.1; echo started"

    def alive(self):
        return [each for each in psutil.process_iter(["cmdline"]) if each.info["cmdline"] == self.nap]


def test_a_command_gets_its_tree_variables_and_path_and_the_user_owns_its_files(box):
    write(box.tree, {"bin/greet": "#!/bin/bash\necho $WORD"})
    (box.tree / "bin/greet").chmod(0o755)
    word = "it's $(odd)"
    result = box.run("greet; pwd >&2; mkdir d; touch d/f; exit 3", env={"WORD": word}, path=["/work/tree/bin"])
    assert (result.code, result.output, result.timed_out) == (3, f"{word}\n/work/tree\n", False)
    assert {(box.tree / name).stat().st_uid for name in ("d", "d/f")} == {os.getuid()}


def test_no_file_variable_or_process_of_the_user_is_seen(box):
    write(box.home, {"notes": "canary", ".ssh/id": "canary", ".opensrcer/daemon.json": "canary"})
    box.env |= {"ANTHROPIC_API_KEY": "canary", "PIP_INDEX_URL": "http://u:canary@127.0.0.1:1/", "https_proxy": "canary"}
    (box.tree / "link").symlink_to(box.home / "notes")
    seen = box.run(f"env; cat link /proc/[0-9]*/environ /proc/[0-9]*/cmdline; grep -r '' {box.home}").output
    assert "HOME=/tmp/home" in seen
    assert "canary" not in seen and "pytest\0" not in seen


def test_only_writable_mounts_can_be_changed(box, tmp_path):
    write(tmp_path, {"git/HEAD": "ref", "cache/old": "", "opened/file": "opened", "opened-not/file": ""})
    mounts = [Mount(tmp_path / "git", "git"), Mount(tmp_path / "cache", "cache", writable=True)]
    script = f"""cat /work/git/HEAD {tmp_path}/opened/file; touch /work/cache/new; exec 2>/dev/null
        for place in /work/git/new {tmp_path}/opened/new /new /etc/new /bin/new; do touch $place && echo $place; done
        chmod 777 /work/git/HEAD && echo mode; cat {tmp_path}/opened-not/file && echo beside
        grep CapEff /proc/self/status"""
    assert box.output(script, mounts=mounts, readable=[tmp_path / "opened"]) == "refopenedCapEff:\t0000000000000000\n"
    assert (tmp_path / "cache/new").exists()


def test_our_own_state_stays_hidden_in_a_folder_that_a_person_opens(box):
    write(box.home, {"notes": "opened", ".opensrcer/daemon.json": "canary"})
    assert box.output(f"grep -rh '' {box.home}", readable=[box.home]) == "opened\n"


def test_commands_run_side_by_side_each_with_its_own_tmp_and_loopback(box):
    serve = """
import socket
server = socket.create_server(("localhost", 8000))
socket.create_connection(("localhost", 8000)).send(b"served")
print(server.accept()[0].recv(6).decode())
"""
    script = "mkdir /tmp/mine ~/mine && touch {0} && until [ -e a -a -e b ]; do sleep 0.02; done && " + python(serve)
    with ThreadPoolExecutor(1) as pool:  # the thread that chose the sandbox is gone before it is used
        pool.submit(box.choose).result()
    with ThreadPoolExecutor() as pool:
        assert list(pool.map(box.output, map(script.format, "ab"))) == ["served\n"] * 2


@pytest.mark.parametrize("install", [False, True])
def test_the_machines_sockets_are_out_of_reach(box, install):
    server = box.server()
    with socket.socket(socket.AF_UNIX) as abstract:
        abstract.bind(f"\0{box.label}")
        abstract.listen()
        code = f"""
import socket
print(socket.socket().connect_ex({server.server_address}), socket.socket(socket.AF_UNIX).connect_ex("\\x00{box.label}"))
print([line.split(":")[0].strip() for line in open("/proc/net/dev") if ":" in line and " lo:" in line])
print(len(open("/proc/net/route").readlines()[1:]))
"""
        assert box.output(python(code), install=install) == "111 111\n['lo']\n0\n"


def test_an_install_reaches_the_users_registry_and_no_other_host(box):
    registry, other = box.server(login="Basic dTpjYW5hcnk="), box.server()
    registry.pages["/simple/a/"] = b"<p>the index"
    box.env["PIP_INDEX_URL"] = f"http://u:canary@{registry.address}/simple"
    write(box.tree, {"pip.conf": f"[global]\nindex-url={other.url}", ".npmrc": f"registry={other.url}"})
    script = python(f"{GET}\nget('{registry.url}/simple/a/'); get('{other.url}/')")
    result = box.run(f"{script}; env; grep -r '' ~ /work/.sandbox; exit 1", install=True)
    assert "the index" in result.output and f"[{other.address} is closed" in result.output
    assert "canary" not in result.output and "dTpjYW5hcnk" not in result.output
    assert other.seen == []


def test_a_host_that_a_person_opens_is_open_to_that_command_alone(box):
    server, registry = box.server(), box.server()
    server.pages["/"] = b"opened"
    box.env["PIP_INDEX_URL"] = registry.url
    script = python(f"{GET}\nget('{server.url}/'); get('{registry.url}/')")
    assert "opened" in box.output(script, hosts=[server.address])
    assert registry.seen == []
    box.output(script, install=True)
    assert len(server.seen) == 1


def test_a_finished_command_returns_though_its_children_hold_the_pipe_and_none_is_left(box):
    strays = Strays()
    result = box.run(strays.script)
    assert (result.code, result.output, strays.alive()) == (0, "started\n", [])


def test_a_timeout_keeps_the_output_and_leaves_nothing(box):
    strays = Strays()
    for seconds in (0.01, 1, 4, 16):  # the first ends it while it is being set up
        result = box.run(f"{strays.script}; wait", timeout_s=seconds)
        assert result.timed_out and result.code and strays.alive() == []
        if "started" in result.output:
            break
    assert result.output.startswith("started\n") and "still running after" in result.output


def test_output_is_heard_as_it_comes_and_cancelling_leaves_nothing(box):
    strays, cancel = Strays(), threading.Event()

    def hear(_):
        until(lambda: cancel.is_set() or len(strays.alive()) == 4)
        cancel.set()

    result = box.run(f"{strays.script}; wait", on_output=hear, cancel=cancel)
    assert result.code and not result.timed_out and strays.alive() == []


def test_nothing_outlives_a_killed_owner(box):
    strays = Strays()
    owner = f"""
from pathlib import Path
from opensrcer.home import Home
from opensrcer.sandbox.choose import Command, Mount, Settings, choose
sandbox = choose(Settings(**{box.settings}), Home(), "{box.label}")
sandbox.run(Command({strays.script + "; wait"!r}, Mount(Path("{box.tree}"), "t")))
"""
    with subprocess.Popen([sys.executable, "-c", owner], env=box.env) as process:
        until(lambda: len(strays.alive()) == 4)
        process.kill()
    until(lambda: not strays.alive())
    os.environ.update(box.env)
    reap(box.label)
    assert not list(SCRATCH.glob(scratch_prefix(box.label) + "*"))


def test_there_is_no_terminal_and_no_input_and_bad_bytes_are_replaced(box):
    script = r"read line; echo $?; (: </dev/tty) 2>/dev/null || echo none; "
    script += r"printf '\xff\xf0\x9f'; sleep 0.1; printf '\x98\x80'"
    assert box.output(script) == "1\nnone\n\ufffd😀"


def test_of_a_flood_the_ends_are_kept(box):
    output = box.output("echo first; yes 😀 | head -n 1000000; echo last")
    assert output.startswith("first\n😀") and output.endswith("😀\nlast\n") and "\ufffd" not in output
    assert "1000011 characters left out" in output and len(output) < 2 * KEPT + 100


@pytest.mark.parametrize(
    "script",
    [python("import time; held = b'x' * (100 << 20); time.sleep(60)"), "head -c 100M /dev/zero >/tmp/big; sleep 60"],
    ids=["held", "in tmp"],
)
def test_memory_is_bounded(box, script):
    box.settings["sandbox_memory_mb"] = 64
    result = box.run(script)
    assert result.code and "more than 64 MB of memory" in result.output


def test_processes_are_bounded(box):
    box.settings["sandbox_processes"] = 20
    result = box.run("for _ in {1..100}; do sleep 60 & done; wait")
    assert result.code and "more than 20 processes" in result.output
