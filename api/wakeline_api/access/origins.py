"""Where a request comes from.

With no keys, binding to loopback is not enough: a page in the operator's browser can send requests
there, or point a name of its own at 127.0.0.1 and read the answers. `Origin` and `Host` give those
away.
"""

import ipaddress
import re
from functools import lru_cache
from typing import Final

_DEFAULT_PORT: Final = re.compile(r"^(http://.*):80$|^(https://.*):443$")


def is_loopback(host: str) -> bool:
    try:
        return host.lower() == "localhost" or ipaddress.ip_address(host).is_loopback
    except ValueError:
        return False


@lru_cache(maxsize=64)
def is_loopback_header(host: bytes) -> bool:
    name, colon, port = (text := host.decode("latin-1")).rpartition(":")
    return is_loopback((name if colon and port.isdigit() else text).strip("[]"))


def as_browsers_send(origin: str) -> str:
    return _DEFAULT_PORT.sub(r"\1\2", origin.lower().removesuffix("/"))
