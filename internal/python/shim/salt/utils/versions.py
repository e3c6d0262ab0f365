import functools

from brine_shim.dunders import call_builtin

version_cmp = functools.partial(call_builtin, "call", "pkg.version_cmp")


def compare(ver1: str = "", oper: str = "==", ver2: str = "", **_kwargs: object) -> bool:
    accepted = {"<": [-1], "<=": [-1, 0], "==": [0], "!=": [-1, 1], ">=": [0, 1], ">": [1]}
    return version_cmp(ver1, ver2) in accepted[oper]
