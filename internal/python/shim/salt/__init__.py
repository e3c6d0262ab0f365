"""The names from Salt that custom modules commonly import."""

import importlib


def __getattr__(name: str) -> object:
    # Modules written for Salt use `salt.utils` after `import salt`, since Salt has imported it already.
    try:
        return importlib.import_module(f"{__name__}.{name}")
    except ImportError as error:
        raise AttributeError(str(error)) from None
