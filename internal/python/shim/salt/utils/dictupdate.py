from __future__ import annotations

import functools
from typing import Any

from brine_shim.dunders import call_builtin

merge = functools.partial(call_builtin, "call", "slsutil.merge")


def update(dest: dict[Any, Any], upd: object, recursive_update: bool = True, merge_lists: bool = False) -> dict[Any, Any]:
    dest.update(call_builtin("call", "slsutil.update", dest, upd, recursive_update, merge_lists))
    return dest
