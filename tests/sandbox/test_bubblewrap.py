"""What bubblewrap shows of the machine."""

import os
import sys
from pathlib import Path

import uv

from opensrcer.sandbox import process
from tests.support import write


def programs(home, names):
    write(home, {name: f"#!/bin/sh\necho {name}" for name in names})
    for name in names:
        (home / name).chmod(0o755)


def test_toolchains_in_home_work_but_nothing_beside_them_is_seen(machine):
    home = machine.home
    tools = [".cargo/bin/cargo", ".nvm/versions/node/v20/bin/node", "sdk/go1/bin/go", "bin/cmake", "app/bin/make"]
    programs(home, [*tools, "conda/bin/python3"])
    (home / ".local/bin").mkdir(parents=True)
    (home / ".local/bin/python3").symlink_to(home / "conda/bin/python3")
    secrets = [".cargo/credentials.toml", ".nvm/versions/node/v20/etc/npmrc", "conda/.condarc", "conda/pip.conf"]
    secrets += ["bin/deploy", "app/lib/keys", ".local/bin/backup", ".local/share/keyrings/login", ".npmrc"]
    write(home, dict.fromkeys(secrets, "canary") | {"sdk/go1/pkg/tool/x": "part of go", "conda/lib/python3/os.py": ""})
    folders = [(home / tool).parent for tool in tools] + [home / ".local/bin"]
    machine.env["PATH"] = os.pathsep.join([*map(str, folders), machine.env["PATH"]])
    assert machine.output("cargo; node; go; cmake; make; python3").split() == [*tools, "conda/bin/python3"]
    seen = machine.output(f"grep -Rh '' {home}; touch {home}/.cargo/bin/new || echo read-only")
    assert "part of go" in seen and seen.endswith("read-only\n") and "canary" not in seen


def test_a_link_in_a_seen_folder_brings_its_toolchain(machine):
    home = machine.home
    programs(home, ["opt/gradle-9/bin/gradle"])
    write(home, {"opt/gradle-9/lib/gradle-core.jar": "jar", "opt/other": "", ".cargo/bin/other": ""})
    (home / "opt/current").symlink_to("gradle-9")
    (home / ".cargo/bin/gradle").symlink_to("../../opt/current/bin/gradle")
    machine.env["PATH"] = f"{home}/.cargo/bin:{machine.env['PATH']}"
    assert (
        machine.output(f"gradle; cat {home}/opt/*/lib/*; test ! -e {home}/opt/other") == "opt/gradle-9/bin/gradle\njar"
    )


def test_our_own_environment_is_neither_on_path_nor_seen_but_its_uv_can_be_lent(machine):
    machine.env["PATH"] = f"{sys.prefix}/bin:.:{machine.env['PATH']}"
    assert not {f"{sys.prefix}/bin", "."} & set(machine.output("echo -n $PATH").split(":"))
    lent = Path(uv.find_uv_bin())
    listing, version = machine.output(f"find {sys.prefix} -type f; {lent} --version", readable=[lent]).splitlines()
    assert listing == str(lent) and version.startswith("uv ")


def test_etc_holds_no_secret_and_a_file_in_it_can_be_opened(machine):
    assert (
        machine.output("ls -d /etc/shadow /etc/ssl/private /etc/ssh /etc/apt /run/* 2>/dev/null; whoami") == "sandbox\n"
    )
    assert machine.output("cat /etc/shells", readable=[Path("/etc/shells")]) == Path("/etc/shells").read_text()


def test_the_kernels_key_store_and_virtual_machine_sockets_are_shut(machine):
    keyctl = {"x86_64": 250, "aarch64": 219}[os.uname().machine]
    calls = f"lambda: c.syscall({keyctl}, -1), lambda: c.socket(40, 1, 0)"
    code = (
        f"import ctypes; c = ctypes.CDLL(None, use_errno=True); print([(f(), ctypes.get_errno()) for f in ({calls})])"
    )
    assert machine.output(f"python3 -c '{code}'") == "[(-1, 38), (-1, 38)]\n"


def test_variables_do_not_reach_the_program_that_makes_the_sandbox(machine):
    assert machine.output("grep -c LD_ /proc/1/environ; echo $LD_BIND_NOW", env={"LD_BIND_NOW": "1"}) == "0\n1\n"


def test_a_script_may_be_longer_than_an_argument(machine):
    assert machine.output(f"echo {'x' * 300_000} | wc -c") == "300001\n"


def test_endless_output_ends_the_command(machine):
    heard = []
    result = machine.run("yes", on_output=heard.append)
    assert result.output.endswith(f"[stopped: more than {process.FLOOD_MB} MB of output]\n") and not result.timed_out
    assert len("".join(heard)) == process.KEPT
