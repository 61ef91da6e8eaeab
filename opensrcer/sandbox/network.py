"""Giving a command its way out: a proxy, and package clients that are set up to use it."""

import re
import shlex
import socket
from collections.abc import Mapping, Sequence
from contextlib import suppress

from opensrcer.errors import Refusal
from opensrcer.sandbox import certificates
from opensrcer.sandbox.address import Origin
from opensrcer.sandbox.clients import cargo, go, java, node, python
from opensrcer.sandbox.clients.found import PROXY_PORT, Found
from opensrcer.sandbox.gate import PUBLIC, Gate, matches
from opensrcer.sandbox.job import Job
from opensrcer.sandbox.proxy import Proxy
from opensrcer.sandbox.upstream import Upstream

_PORT = 18128
# Runs in the sandbox. It listens on the sandbox's own loopback, hands the sockets to the proxy, and is gone.
_HAND_OVER = """\
import socket, sys
with socket.socket(socket.AF_UNIX) as door:
    door.connect(sys.argv[1])
    for address in sys.argv[2:]:
        host, _, port = address.rpartition(":")
        listener = socket.create_server((host, int(port)), backlog=256)
        door.sendmsg([b"."], [(socket.SOL_SOCKET, socket.SCM_RIGHTS, listener.fileno().to_bytes(4, sys.byteorder))])
        door.recv(1)
"""


class Network:
    """What the commands of one run share."""

    def __init__(self, environ: Mapping[str, str], install_hosts: Sequence[str]) -> None:
        self._found = found = Found(environ)
        for client in (python, node, cargo, go, java):
            try:
                client.read(found)
            except (AttributeError, TypeError, ValueError) as error:
                whose = (client.__doc__ or "").partition(".")[0]
                raise Refusal(f"A value in your settings for {whose} is of the wrong kind. Mend it.") from error
        self._hosts = [*PUBLIC, *install_hosts]
        self._registries = [each for each in found.registries if each.authorization or not matches(each.origin, PUBLIC)]
        self._named: set[str] = set()
        self._authority = certificates.Authority()
        trusted = certificates.trusted(environ, found.authorities)
        self._bundle = trusted + self._authority.certificate
        self._java_store = certificates.java_store(self._bundle)
        self._upstream = Upstream(found, trusted)

    def open(self, job: Job, control: str, python: str | None) -> Proxy:
        """`control` is the job's folder as the command sees it. `python` runs there, if it has a network of its own."""
        hosts = job.command.hosts
        if job.command.install:
            gate = Gate([*self._hosts, *hosts], self._registries, self._named)
        else:
            gate = Gate(hosts, [], set())
        proxy = Proxy(gate, self._upstream, self._authority)
        local = _on_loopback(gate)
        port = (
            _listen_inside(proxy, job, f"{python} -IS -c {shlex.quote(_HAND_OVER)} {control}", local)
            if python
            else _listen(proxy)
        )
        job.proxy_port = port
        self._point_at_proxy(job, control, "" if local else "localhost,127.0.0.1,::1")
        if job.command.install:
            self._set_up_clients(job, control)
        return proxy

    def close(self) -> None:
        self._upstream.close()

    def _point_at_proxy(self, job: Job, control: str, exempt: str) -> None:
        url = f"http://127.0.0.1:{job.proxy_port}"
        proxies = {"http_proxy": url, "https_proxy": url, "no_proxy": exempt}
        job.env |= proxies | {name.upper(): value for name, value in proxies.items()} | {"NODE_USE_ENV_PROXY": "1"}
        (job.control.source / "ca.pem").write_text(self._bundle)
        job.env |= dict.fromkeys(certificates.VARIABLES, f"{control}/ca.pem")
        options = [
            f"-D{scheme}.proxyHost=127.0.0.1 -D{scheme}.proxyPort={job.proxy_port}" for scheme in ("http", "https")
        ]
        (job.control.source / "ca.p12").write_bytes(self._java_store)
        options.append(f"-Djavax.net.ssl.trustStore={control}/ca.p12")
        job.steps.append(f'export JAVA_TOOL_OPTIONS="$JAVA_TOOL_OPTIONS -Duser.home=$HOME {" ".join(options)}"')

    def _set_up_clients(self, job: Job, control: str) -> None:
        job.env |= {name: value.replace("$HOME", job.env["HOME"]) for name, value in self._found.env.items()}
        job.readable += self._found.readable
        folders = " ".join(f'"{place.rpartition("/")[0]}"' for place in self._found.files)
        job.steps.append(f"mkdir -p {folders}")
        for number, (place, text) in enumerate(self._found.files.items()):
            (job.control.source / str(number)).write_text(text.replace(PROXY_PORT, str(job.proxy_port)), "utf-8")
            job.steps.append(f'echo "$(<{control}/{number})" >"{place}"')


def _on_loopback(gate: Gate) -> list[Origin]:
    """The servers on this machine that the command may reach."""
    origins = [registry.origin for registry in gate.registries]
    for host in gate.hosts:
        with suppress(ValueError):
            origins.append(Origin.of(re.sub(r"^(\w+://)?", "http://", host, count=1)))
    return [origin for origin in origins if origin.loopback]


def _listen(proxy: Proxy) -> int:
    listener = socket.create_server(("127.0.0.1", 0), backlog=256)
    proxy.listen(listener)
    return int(listener.getsockname()[1])


def _listen_inside(proxy: Proxy, job: Job, hand_over: str, local: list[Origin]) -> int:
    """Go and Java never use a proxy for loopback, so a server there also appears at its own port."""
    places: dict[str, Origin | None] = {
        f"{each.ip}:{each.port}": each for each in local if each.port >= 1024 and ":" not in each.host
    }
    places[f"127.0.0.1:{_PORT}"] = None
    waiting = list(places.values())

    def receive(door: socket.socket) -> None:
        while waiting and (numbers := socket.recv_fds(door, 1, 1)[1]):
            proxy.listen(socket.socket(fileno=numbers[0]), waiting.pop(0))
            door.send(b".")

    proxy.accept(socket.create_server(str(job.control.source / "door"), family=socket.AF_UNIX), receive)
    job.steps.append(f"{hand_over}/door {' '.join(places)}")
    return _PORT
