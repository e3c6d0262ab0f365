from brine_shim.loader import shared


def minion_mods(*_args: object, **_kwargs: object) -> object:
    return shared["__salt__"]


def grains(*_args: object, **_kwargs: object) -> object:
    return shared["__grains__"]
