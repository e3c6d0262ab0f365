"""Reads a pyinfra inventory and its group data."""

from __future__ import annotations

import importlib
import os
from collections.abc import Iterator, Mapping
from types import GeneratorType, ModuleType

from brine_shim import rpc
from brine_shim.project import Host, inventory, run_file

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def find_function(dotted: str) -> Any:
    """The function that `module.function` or `module:function` names, or None if there is no such module."""
    module, _, name = dotted.replace(":", ".").rpartition(".")
    if not all(part.isidentifier() for part in [*module.split("."), name]):
        return None
    try:
        return getattr(importlib.import_module(module), name, None)
    except ModuleNotFoundError as error:
        if not module.startswith(error.name or "?"):
            raise
        return None


def _groups(source: str) -> dict[str, Any]:
    if source.endswith(".py") or os.path.isfile(source):
        names = run_file(source)
        groups = {name: item for name, item in names.items() if not name.startswith("_") and isinstance(item, (list, tuple, GeneratorType))}
        return {name: list(item) if isinstance(item, GeneratorType) else item for name, item in groups.items()}
    function = find_function(source)
    return dict(function()) if callable(function) else {"all": source.split(",")}


def _members(group: str, entries: Any) -> Iterator[tuple[str, Mapping[str, Any], list[str]]]:
    for entry in entries:
        name, data = entry if isinstance(entry, tuple) and len(entry) == 2 else (entry, {})
        if not isinstance(name, str) or not isinstance(data, Mapping):
            raise rpc.PlainError(f"the group {group!r} holds {entry!r}, which is not a host; start its name with _ if it is not a group")
        if not name.strip():
            raise rpc.PlainError(f"the group {group!r} holds a host with no name")
        for found, own, groups in rpc.ask("expand", name=name) if name.startswith("@") else [(name, {}, [])]:
            yield found, {**own, **data}, groups


def _join(host: Host, group: str) -> None:
    if group not in host.groups:
        host.groups.append(group)
        inventory.groups.setdefault(group, []).append(host)


def _read_group_data(folder: str) -> None:
    for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
        group, extension = os.path.splitext(entry)
        if extension == ".py":
            names = run_file(os.path.join(folder, entry))
            data = {name: item for name, item in names.items() if not isinstance(item, ModuleType)}
            inventory.group_data.setdefault(group, {}).update(data)


def load(source: str, more_folders: list[str], overrides: dict[str, Any]) -> None:
    for group, entries in _groups(source).items():
        if isinstance(entries, tuple) and len(entries) == 2 and isinstance(entries[1], Mapping):
            entries, inventory.group_data[group] = entries[0], dict(entries[1])
        inventory.groups.setdefault(group, [])
        for name, data, groups in _members(group, entries):
            host = inventory.hosts.setdefault(name, Host(name))
            host.host_data.update(data)
            for joined in (group, *groups):
                _join(host, joined)
    for host in inventory:
        if source.endswith(".py"):
            _join(host, os.path.basename(source)[: -len(".py")])
    inventory.groups["all"] = list(inventory)
    folders = ["group_data", os.path.join(os.path.dirname(source), "group_data"), *more_folders]
    for folder in dict.fromkeys(map(os.path.abspath, folders)):
        _read_group_data(folder)
    for host in inventory:
        by_group = [inventory.get_group_data(group) for group in reversed(host.groups) if group != "all"]
        host.layers = [dict(overrides), host.host_data, *by_group, inventory.get_group_data("all")]
