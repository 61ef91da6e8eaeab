"""Which web addresses the model may reach: public ones only, whoever allowed the host."""

import socket
from collections.abc import Sequence
from ipaddress import IPv4Address, IPv6Address, ip_address, ip_network

import httpx2

from opensrcer.tool import ToolError

_CARRY_IPV4 = (ip_network("64:ff9b::/96"), ip_network("::ffff:0:0/96"), ip_network("::/96"))


def parsed(url: str) -> httpx2.URL:
    try:
        address = httpx2.URL(url)
    except httpx2.InvalidURL as error:
        raise ToolError(f"That is not a web address: {error}.") from error
    if address.scheme not in ("http", "https") or not address.host or address.userinfo:
        raise ToolError("Give a whole http or https address, with no password in it.")
    return address


def is_allowed(host: str, allowed: Sequence[str]) -> bool:
    """`*.example.com` allows the hosts under that name, and `*` allows all."""
    names = (name.strip().lower() for name in allowed)
    return any(name in (host, "*") or (name.startswith("*.") and host.endswith(name[1:])) for name in names)


def is_public(text: str) -> bool:
    address = ip_address(text)
    if isinstance(address, IPv6Address):
        if any(address in network for network in _CARRY_IPV4):
            address = IPv4Address(int(address) & 0xFFFFFFFF)
        elif address.sixtofour or address.teredo or address.is_site_local:
            return False
    return address.is_global and not address.is_multicast and not address.is_reserved


def resolve(host: str) -> list[str]:
    try:
        return [str(info[4][0]) for info in socket.getaddrinfo(host, None, type=socket.SOCK_STREAM)]
    except socket.gaierror:
        return []
