"""The names of pyinfra 3 that projects use. Operations and facts are Brine's own."""

from brine_shim.project import CurrentHost, config, inventory, state

__all__ = ["config", "host", "inventory", "state"]
__version__ = "3.5"
host = CurrentHost()


def __getattr__(name: str) -> object:
    if name != "logger":
        raise AttributeError(name)
    import logging  # Only when it is wanted: it is slow to import.

    logger = globals()["logger"] = logging.getLogger("pyinfra")
    logger.addHandler(logging.StreamHandler())
    logger.setLevel(logging.INFO)
    return logger
