import json
import os
import subprocess

import pytest

from opensrcer.errors import Refusal
from opensrcer.sandbox.container import reap
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.protocol import Command, Mount
from opensrcer.sandbox.seatbelt import Seatbelt
from opensrcer.settings import Settings
from tests.support import OPENSRCER, write


@pytest.fixture
def blocked(machine):
    """bubblewrap as Ubuntu's AppArmor leaves it."""
    write(machine.home, {"bin/bwrap": "#!/bin/sh\necho 'bwrap: setting up uid map: Permission denied' >&2; exit 1"})
    (machine.home / "bin/bwrap").chmod(0o755)
    machine.env["PATH"] = f"{machine.home}/bin:{machine.env['PATH']}"
    machine.settings["sandbox"] = "auto"
    return machine


def doctor(machine, *args):
    return subprocess.run([OPENSRCER, "doctor", *args], env=machine.env, capture_output=True, text=True)


@pytest.mark.parametrize(
    ("sandbox", "words"),
    [("auto", "apt install bubblewrap"), ("docker", "docker is not installed"), ("seatbelt", "part of macOS")],
)
def test_a_missing_sandbox_is_refused_with_the_next_step(machine, sandbox, words):
    machine.env["PATH"] = str(machine.home)
    machine.settings["sandbox"] = sandbox
    with pytest.raises(Refusal, match=words):
        machine.choose()


def test_a_blocked_sandbox_is_refused_with_its_reason(blocked):
    with pytest.raises(Refusal, match=r"uid map: Permission denied.*apparmor"):
        blocked.choose()
    write(blocked.home, {"bin/bwrap": '#!/bin/sh\necho "bwrap: Can\'t mount proc on /newroot/proc" >&2; exit 1'})
    with pytest.raises(Refusal, match=r"mount proc.*container.*unmask"):
        blocked.choose()


def test_one_that_fails_its_probe_gives_way_to_the_next(blocked, podman):
    blocked.settings["sandbox_image"], places = podman
    blocked.env |= places | {"DOCKER_HOST": f"unix://{blocked.home}/no-engine"}
    assert blocked.choose().name == "podman"
    blocked.settings["sandbox_image"] = "localhost/not-there"
    with pytest.raises(Refusal, match=r"(?s)podman pull localhost/not-there.*uid map"):
        blocked.choose()


def test_one_that_reports_success_for_everything_is_refused(blocked):
    (blocked.home / "bin/bwrap").write_text("#!/bin/sh\n")
    with pytest.raises(Refusal, match="lost a command's exit code"):
        blocked.choose()


def test_a_container_needs_an_image(machine):
    machine.settings["sandbox"] = "podman"
    with pytest.raises(Refusal, match="Set sandbox_image"):
        machine.choose()


def test_the_demo_may_run_bare_with_no_key_and_through_the_proxy(blocked):
    registry = blocked.server(login="Basic dTpjYW5hcnk=")
    registry.pages["/"] = b"reached"
    blocked.env |= {"GITHUB_TOKEN": "canary", "PIP_INDEX_URL": f"http://u:canary@{registry.address}"}
    assert blocked.choose(allow_bare=True).name == "none"
    output = blocked.output(f"sleep 600 & env; curl -sf {registry.url}", install=True)
    assert f"PWD={blocked.tree}\n" in output and output.endswith("reached") and "canary" not in output


def test_reaping_ends_a_dead_runs_containers_and_no_others(machine, podman):
    image, places = podman
    machine.settings, machine.env = {"sandbox": "podman", "sandbox_image": image}, machine.env | places
    machine.choose()
    os.environ.update(machine.env)
    start = ["podman", "create", "--network=none", "--stop-timeout=0"]
    ours, other = (
        subprocess.check_output([*start, f"--label=opensrcer={label}", image, "sleep", "600"], text=True)
        for label in (machine.label, machine.label + "2")
    )
    reap(machine.label)
    left = subprocess.check_output(["podman", "ps", "-aq", "--no-trunc"], text=True)
    assert other in left and ours not in left


def test_seatbelts_profile_denies_by_default_and_lets_only_writable_mounts_be_written(machine):
    sandbox = Seatbelt(Settings(), machine.state, machine.label)
    job = Job(
        Command("", Mount(machine.home / 'a "tree"', "tree", True), [Mount(machine.home / "git", "git")]), machine.tree
    )
    rules = sandbox.wrapper(job)[-1].splitlines()
    sandbox.close()
    assert rules[1] == "(deny default)"
    assert rules[-1] == f'(allow file-write* (subpath "{machine.tree}/tmp") (subpath "{machine.home}/a \\"tree\\""))'
    assert f'"{machine.state.root}"' in rules[-3] and rules[-3].startswith("(deny")


def test_doctor_passes_a_ready_machine_and_shows_no_key(machine):
    machine.env |= {"ANTHROPIC_API_KEY": "canary", "GITHUB_TOKEN": "canary"}
    done = doctor(machine, "--json")
    checks = {check["name"]: check for check in json.loads(done.stdout)}
    assert done.returncode == 0 and "canary" not in done.stdout
    assert {checks[name]["status"] for name in ("git", "sandbox", "python", "model key", "github token")} == {"ok"}
    assert checks["daemon"]["mend"] == "opensrcer daemon start"


def test_doctor_names_the_mend_for_each_lack(machine):
    machine.env["PATH"] = str(machine.home)
    write(machine.state.root, {"config.toml": "budget = 'lots'"})
    done = doctor(machine)
    assert done.returncode == 1
    for words in ("apt install git", "apt install bubblewrap", "budget", "ANTHROPIC_API_KEY", "gh auth login"):
        assert words in done.stdout
