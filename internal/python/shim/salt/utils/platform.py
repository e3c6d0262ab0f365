import sys
from collections.abc import Callable


def _runs_on(prefix: str) -> Callable[[], bool]:
    return lambda: sys.platform.startswith(prefix)


is_linux, is_windows, is_darwin = _runs_on("linux"), _runs_on("win"), _runs_on("darwin")
is_freebsd, is_netbsd, is_openbsd = _runs_on("freebsd"), _runs_on("netbsd"), _runs_on("openbsd")
is_sunos, is_aix = _runs_on("sunos"), _runs_on("aix")


def is_proxy() -> bool:
    return False
