from __future__ import annotations

import functools
from collections.abc import Callable, Sequence
from typing import Any

import salt.utils.path
from salt.exceptions import CommandNotFoundError


def which_bin(exes: Sequence[str]) -> Callable[[Any], Any]:
    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def checked(*args: object, **kwargs: object) -> Any:
            if not salt.utils.path.which_bin(exes):
                raise CommandNotFoundError(f"{' or '.join(exes)} is not in the PATH")
            return function(*args, **kwargs)

        return checked

    return decorate


def which(exe: str) -> Callable[[Any], Any]:
    return which_bin([exe])
