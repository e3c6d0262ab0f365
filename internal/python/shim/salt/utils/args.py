from __future__ import annotations

import shlex

shlex_split = shlex.split


def clean_kwargs(**kwargs: object) -> dict[str, object]:
    return {key: item for key, item in kwargs.items() if not key.startswith("__")}


def split_input(text: str | list[str]) -> list[str]:
    return [part.strip() for part in text.split(",")] if isinstance(text, str) else text
