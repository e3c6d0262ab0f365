from __future__ import annotations

import functools
from collections.abc import Callable
from typing import Any


def alias_function(fun: Callable[..., Any], name: str, doc: str | None = None) -> Callable[..., Any]:
    @functools.wraps(fun)
    def alias(*args: object, **kwargs: object) -> Any:
        return fun(*args, **kwargs)

    alias.__name__, alias.__doc__ = name, doc or fun.__doc__
    return alias
