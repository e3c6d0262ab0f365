from __future__ import annotations

from collections.abc import Iterable, Mapping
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


def exactly_one(iterable: Iterable[object]) -> bool:
    return sum(map(bool, iterable)) == 1


def compare_lists(old: list[Any], new: list[Any]) -> dict[str, list[Any]]:
    sides = {"new": [item for item in new if item not in old], "old": [item for item in old if item not in new]}
    return {side: items for side, items in sides.items() if items}


def repack_dictlist(data: Iterable[Any]) -> dict[Any, Any]:
    """Makes one dict of a list of names and dicts of one key. Any other list gives an empty one."""
    parts = [item if isinstance(item, Mapping) else {item: None} for item in data]
    return {key: item for part in parts for key, item in part.items()} if all(len(part) == 1 for part in parts) else {}


traverse_dict = traverse_dict_and_list
