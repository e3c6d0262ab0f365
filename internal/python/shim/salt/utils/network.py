from __future__ import annotations

import functools
import ipaddress


def _is_address(versions: tuple[int, ...], ip: str) -> bool:
    try:
        return ipaddress.ip_address(ip).version in versions
    except ValueError:
        return False


is_ip, is_ipv4, is_ipv6 = (functools.partial(_is_address, versions) for versions in ((4, 6), (4,), (6,)))
