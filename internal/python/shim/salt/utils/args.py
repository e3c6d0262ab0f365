from __future__ import annotations

import shlex
from collections.abc import Iterable

from salt.exceptions import SaltInvocationError

shlex_split = shlex.split


def clean_kwargs(**kwargs: object) -> dict[str, object]:
    return {key: item for key, item in kwargs.items() if not key.startswith("__")}


def split_input(text: str | list[str]) -> list[str]:
    return [part.strip() for part in text.split(",")] if isinstance(text, str) else text


def invalid_kwargs(invalid_kwargs: Iterable[str], raise_exc: bool = True) -> str:
    message = f"these keyword arguments are not valid: {', '.join(invalid_kwargs)}"
    if raise_exc:
        raise SaltInvocationError(message)
    return message
