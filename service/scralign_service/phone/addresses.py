"""Where a phone on the same network may find this machine."""

import socket
from ipaddress import IPv4Address

import psutil

from scralign_service.errors import InvalidError


def network_addresses() -> dict[str, str]:
    """Its addresses on private networks, with their interfaces' names. The likeliest is first."""
    running = {name for name, state in psutil.net_if_stats().items() if state.isup}
    found = {
        IPv4Address(each.address): name
        for name, addresses in psutil.net_if_addrs().items()
        for each in addresses
        if name in running and each.family == socket.AF_INET
    }
    private = [ip for ip in found if not (ip.is_global or ip.is_loopback or ip.is_link_local)]
    # Wi-Fi is mostly 192.168.* or 10.*, and containers' bridges are mostly 172.*.
    private.sort(key=lambda ip: ({192: 0, 10: 1}.get(ip.packed[0], 2), ip))
    return {str(ip): found[ip] for ip in private}


def require_local(address: IPv4Address) -> None:
    """Loopback serves a phone whose traffic is forwarded by cable, as by `adb reverse`."""
    known = [*network_addresses(), "127.0.0.1"]
    if str(address) not in known:
        raise InvalidError(
            f"body.address: {address} is not a private address of the service's machine, "
            f"which has {', '.join(known)}"
        )
