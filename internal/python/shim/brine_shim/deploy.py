"""What Brine asks of Python during a pyinfra deploy."""

from __future__ import annotations

import builtins
import contextlib
import importlib
import io
import json
import os
import sys
from collections.abc import Iterator
from importlib.machinery import ModuleSpec
from types import ModuleType

from brine_shim import inventory as inventories
from brine_shim import operations, project, rpc
from brine_shim.project import config, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Catalogs:
    """Imports pyinfra.operations.* and pyinfra.facts.*, whose members are Brine's. A name that Brine lacks fails when it is used."""

    def find_spec(self, name: str, path: object = None, target: object = None) -> ModuleSpec | None:
        package, _, module = name.rpartition(".")
        is_catalog = package in ("pyinfra.operations", "pyinfra.facts") and module not in ("util", "python")
        return ModuleSpec(name, self) if is_catalog else None  # type: ignore[arg-type]

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _, kind, short = module.__name__.split(".")

        def member(name: str) -> Any:
            from pyinfra.api.facts import builtin as builtin_fact

            if name.startswith("_"):
                raise AttributeError(name)
            made = (operations.builtin if kind == "operations" else builtin_fact)(f"{short}.{name}")
            return vars(module).setdefault(name, made)

        vars(module)["__getattr__"] = member


class Printer(io.TextIOBase):
    def __init__(self, stream: str) -> None:
        self.stream = stream

    def write(self, text: str) -> int:
        rpc.ask("print", stream=self.stream, text=text)
        return len(text)

    def fileno(self) -> int:
        return 2


def typed(text: str) -> Any:
    """A value from the command line: true or false, a whole number, JSON, or else text."""
    if text.lower() in ("true", "false"):
        return text.lower() == "true"
    for parse in (int, json.loads):
        with contextlib.suppress(ValueError):
            return parse(text)
    return text


def _take_over_terminal() -> None:
    sys.stdout, sys.stderr = Printer("stdout"), Printer("stderr")
    builtins.input = lambda prompt="": rpc.ask("input", prompt=str(prompt))
    getpass = importlib.import_module("getpass")
    vars(getpass)["getpass"] = lambda prompt="Password: ", stream=None: rpc.ask("input", prompt=prompt, secret=True)


def setup(inventory: str, config_file: str, group_data: list[str], data: dict[str, Any], overrides: dict[str, Any], verbosity: int) -> dict[str, Any]:
    _take_over_terminal()
    state.verbosity, state.cwd = verbosity, os.getcwd()
    sys.meta_path.insert(0, Catalogs())
    sys.path.insert(0, state.cwd)
    if config_file or os.path.exists("config.py"):
        names = project.run_file(config_file or "config.py")
        vars(config).update({name: item for name, item in names.items() if hasattr(config, name)})
    vars(config).update(overrides)
    inventories.load(inventory, group_data, {key: typed(item["__typed__"]) if isinstance(item, dict) else item for key, item in data.items()})
    hosts = []
    for host in project.inventory:
        connection = {key: item for key, item in host.data.dict().items() if key.startswith("ssh_") or key == "thin_dir"}
        objects = operations.referenced({"host": host, "inventory": project.inventory, "state": state})
        hosts.append({**connection, "name": host.name, "groups": [*host.groups, "all"], "objects": objects})
    return {"hosts": hosts, "fail_percent": config.FAIL_PERCENT, "parallel": config.PARALLEL, "connect_timeout": config.CONNECT_TIMEOUT}


@contextlib.contextmanager
def _as_host(name: str, scopes: list[dict[str, Any]] | None = None) -> Iterator[Any]:
    outer, host = state.host, project.inventory.hosts[name]
    outer_scopes = host.scopes
    state.host, host.scopes = host, list(outer_scopes if scopes is None else scopes)
    try:
        yield host
    finally:
        state.host, host.scopes = outer, outer_scopes


def _arguments(words: list[str]) -> tuple[list[Any], dict[str, Any]]:
    pairs = [word.partition("=") for word in words]
    return [typed(name) for name, equals, _ in pairs if not equals], {name: typed(text) for name, equals, text in pairs if equals}


def _find(package: str, dotted: str) -> Any:
    return inventories.find_function(dotted) or inventories.find_function(f"pyinfra.{package}.{dotted}")


def _show_facts(host: Any, words: list[str]) -> None:
    starts = [index for index, word in enumerate(words) if "=" not in word]
    for start, end in zip(starts, [*starts[1:], len(words)]):
        fact = _find("facts", words[start])
        if fact is None:
            raise rpc.PlainError(f"{words[start]} is not a fact; write MODULE.Name, such as server.LinuxName")
        found = host.get_fact(fact, **_arguments(words[start + 1 : end])[1])
        print(json.dumps({host.name: {words[start]: found}}, default=str))


def prepare(name: str, what: list[str]) -> None:
    """Runs the deploy for one host, which only records its operations."""
    with _as_host(name) as host:
        if what[0] == "exec":
            operations.builtin("server.shell")(" ".join(what[1:]))
        elif what[0] == "fact":
            _show_facts(host, what[1:])
        elif what[0].endswith(".py"):
            for state.file_number, path in enumerate(what):
                project.include(path)
        elif function := _find("operations", what[0]):
            args, kwargs = _arguments(what[1:])
            function(*args, **kwargs)
        else:
            raise rpc.PlainError(f"{what[0]} is not a .py file or an operation")


def show_inventory(names: list[str]) -> None:
    for host in map(project.inventory.hosts.__getitem__, names):
        print(json.dumps({"name": host.name, "groups": host.groups, "data": host.data.dict()}, indent=4, default=str))


def advance(name: str, reference: int, start: bool, dry: bool) -> dict[str, Any] | None:
    """Returns the next command of a project's own operation, or None at its end."""
    custom = operations.objects[reference]
    with _as_host(name, custom["scopes"]) as host:
        state.is_executing = not dry
        if start:
            custom["commands"] = iter(custom["start"]() or ())
        command = next(custom["commands"], None)
        if command is None or isinstance(command, dict):
            return command
        if isinstance(command, str):
            return {"shell": command, "shown": command}
        described: dict[str, Any] = command.describe(dry)
        if command.arguments:
            described["globals"] = host.take_globals(dict(command.arguments))
        return described


def _dereferenced(item: Any) -> Any:
    if isinstance(item, dict):
        reference = item.get(operations.REFERENCE)
        return {key: _dereferenced(member) for key, member in item.items()} if reference is None else operations.objects[reference]
    return [_dereferenced(member) for member in item] if isinstance(item, list) else item


def invoke(name: str, reference: int, args: list[Any] | None = None, kwargs: dict[str, Any] | None = None) -> Any:
    with _as_host(name):
        return operations.referenced(operations.objects[reference](*_dereferenced(args or []), **_dereferenced(kwargs or {})))


def inspect(name: str, reference: int, aspect: str) -> Any:
    aspects: dict[str, Any] = {"str": str, "repr": repr, "bool": bool, "list": list}
    with _as_host(name):
        return operations.referenced(aspects[aspect](operations.objects[reference]))


def attribute(name: str, reference: int, attribute: str) -> list[Any]:
    """What Jinja finds under a name, in a list that is empty if there is nothing."""
    owner = operations.objects[reference]
    with _as_host(name):
        for look in (lambda: getattr(owner, attribute), lambda: owner[attribute]):
            with contextlib.suppress(AttributeError, LookupError, TypeError):
                return [operations.referenced(look())]
    return []
