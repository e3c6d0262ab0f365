from brine_shim.loader import shared


def __getattr__(name: str) -> object:
    if name.startswith("__"):
        raise AttributeError(name)
    return getattr(shared["__salt__"].cmd, name.strip("_").replace("_quiet", ""))
