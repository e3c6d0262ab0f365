from collections.abc import Callable

from brine_shim.operations import OperationMeta


def any_changed(*results: OperationMeta) -> Callable[[], bool]:
    return lambda: any(result.did_change() for result in results)


def all_changed(*results: OperationMeta) -> Callable[[], bool]:
    return lambda: all(result.did_change() for result in results)
