from pyinfra import config, host, inventory, state

__all__ = ["config", "host", "inventory", "state"]
