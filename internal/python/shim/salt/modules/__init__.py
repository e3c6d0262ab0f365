"""`from salt.modules import file` gives Brine's module of that name. Custom grains, which have no __salt__ in Salt, do this."""

from brine_shim.loader import shared


def __getattr__(name: str) -> object:
    return getattr(shared["__salt__"], name)
