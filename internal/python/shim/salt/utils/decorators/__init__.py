from __future__ import annotations

import functools
import sys
from collections.abc import Callable
from typing import Any

from salt.utils.decorators import path

__all__ = ["depends", "memoize", "path"]
memoize = functools.lru_cache(maxsize=None)


def depends(*dependencies: object, fallback_function: Callable[..., Any] | None = None) -> Callable[[Any], Any]:
    """Leaves a function out of its module unless each dependency is true, or names something that its file imported."""
    names = sys._getframe(1).f_globals

    def decorate(function: Any) -> Any:
        if all(each in names if isinstance(each, str) else each for each in dependencies):
            return function
        if fallback_function:
            return fallback_function
        function.unavailable = True
        return function

    return decorate
