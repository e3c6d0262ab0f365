"""Helpers from salt.utils. Whatever Brine can do itself is asked of Brine."""

import salt


def __getattr__(name: str) -> object:
    return salt.__getattr__(f"utils.{name}")
