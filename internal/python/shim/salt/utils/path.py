from __future__ import annotations

import os
from collections.abc import Iterable

from brine_shim.dunders import call_builtin

islink, readlink, os_walk = os.path.islink, os.readlink, os.walk


def which(exe: str | None = None) -> object:
    return call_builtin("call", "cmd.which", exe) if exe else None


def which_bin(exes: Iterable[str]) -> object:
    return next(filter(None, map(which, exes)), None)


def join(*parts: str, **_kwargs: object) -> str:
    return os.path.normpath(os.sep.join(filter(None, parts)))


def expand(path: str) -> str:
    return os.path.realpath(os.path.expanduser(os.path.expandvars(path)))
