from __future__ import annotations

from collections.abc import Mapping
from typing import Any

from brine_shim import rpc


def traverse_dict_and_list(data: object, key: str, default: object = None, delimiter: str = ":") -> Any:
    found = rpc.ask("traverse", data=data, key=key, delimiter=delimiter)
    return found[0] if found else default


def compare_dicts(old: Mapping[Any, Any] | None = None, new: Mapping[Any, Any] | None = None) -> dict[Any, Any]:
    old, new = old or {}, new or {}
    differing = [key for key in {**old, **new} if key not in old or key not in new or old[key] != new[key]]
    return {key: {"old": old.get(key, ""), "new": new.get(key, "")} for key in differing}


def is_true(value: object = None) -> bool:
    if isinstance(value, str):
        return value.lower() == "true" or value.isdigit() and int(value) > 0
    return value > 0 if isinstance(value, (int, float)) else bool(value)


def decode(data: Any, encoding: str | None = None, errors: str = "strict", **_kwargs: object) -> Any:
    if isinstance(data, Mapping):
        return {decode(key, encoding, errors): decode(item, encoding, errors) for key, item in data.items()}
    if isinstance(data, (list, tuple)):
        return [decode(item, encoding, errors) for item in data]
    return data.decode(encoding or "utf-8", errors) if isinstance(data, bytes) else data


traverse_dict = traverse_dict_and_list
