"""A pyinfra project's hosts, inventory and config, as its files see them."""

from __future__ import annotations

import contextlib
import os
from collections.abc import Iterable, Iterator, Mapping
from types import SimpleNamespace

from brine_shim import rpc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

# The global arguments, less their "_". A fact takes only the first two groups.
WHO = "sudo sudo_user sudo_password use_sudo_login preserve_sudo_env su_user use_su_login preserve_su_env su_shell doas doas_user"
SHELL = "shell_executable chdir env stdin get_pty timeout success_exit_codes temp_dir ignore_errors"
FLOW = "continue_on_error retries retry_delay retry_until if serial parallel run_once"
FACT_GLOBALS = f"{WHO} {SHELL}".split()
GLOBALS = FACT_GLOBALS + FLOW.split()
IN_CONFIG = {name: name.upper() for name in WHO.split() + ["temp_dir", "ignore_errors", "retry_delay"]}
IN_CONFIG.update(shell_executable="SHELL", retries="RETRY")

REQUIRED = object()

config = SimpleNamespace(
    **dict.fromkeys([*IN_CONFIG.values(), "FAIL_PERCENT", "PARALLEL", "REQUIRE_PYINFRA_VERSION", "REQUIRE_PACKAGES"]),
    ENV={},
    CONNECT_TIMEOUT=10,
)


class Data:
    """host.data: the layers' values, strongest first."""

    def __init__(self, host: Host) -> None:
        self.__dict__["_host"] = host

    def _layers(self) -> list[Mapping[str, Any]]:
        host = self.__dict__["_host"]
        return [*host.layers, *(scope["data"] for scope in reversed(host.scopes))]

    def dict(self) -> Any:
        return {key: item for layer in reversed(self._layers()) for key, item in layer.items()}

    def get(self, key: str, default: object = None) -> Any:
        return next((layer[key] for layer in self._layers() if key in layer), default)

    def __contains__(self, key: str) -> bool:
        return any(key in layer for layer in self._layers())

    def __getattr__(self, key: str) -> Any:
        if key.startswith("__") or key not in self:
            raise AttributeError(f"the host {self.__dict__['_host'].name} has no data {key!r}")
        return self.get(key)

    def __setattr__(self, key: str, item: object) -> None:
        self._layers()[0][key] = item  # type: ignore[index]

    def __str__(self) -> str:
        return str(self.dict())


class Host:
    def __init__(self, name: str) -> None:
        self.name = name
        self.groups: list[str] = []
        self.host_data: dict[str, Any] = {}
        self.layers: list[Mapping[str, Any]] = []
        # Each @deploy that is running, and the operation if there is one: its name, global arguments and data.
        self.scopes: list[dict[str, Any]] = []
        self.loop_position: list[int] = []
        self.data = Data(self)
        self.print_prefix = f"[{name}] "

    def __repr__(self) -> str:
        return f"Host({self.name})"

    def __str__(self) -> str:
        return self.name

    @property
    def group_data(self) -> dict[str, Any]:
        return {key: item for layer in reversed(self.layers[2:]) for key, item in layer.items()}

    @contextlib.contextmanager
    def deploy(self, name: str, kwargs: Mapping[str, Any] | None = None, data: Mapping[str, Any] | None = None) -> Iterator[None]:
        self.scopes.append({"name": name, "globals": kwargs or {}, "data": data or {}})
        try:
            yield
        finally:
            self.scopes.pop()

    def loop(self, iterable: Iterable[Any]) -> Iterator[Any]:
        self.loop_position.append(0)
        try:
            for self.loop_position[-1], item in enumerate(iterable):
                yield item
        finally:
            self.loop_position.pop()

    def noop(self, description: str) -> None:
        if state.verbosity:
            rpc.ask("print", stream="stderr", text=f"{self.print_prefix}no change: {description}\n")

    def take_globals(self, kwargs: dict[str, Any], names: Iterable[str] = GLOBALS) -> dict[str, Any]:
        """Removes the global arguments from kwargs, and returns them with what the scopes, the data and the config add."""
        found = {}
        for name in names:
            given = [kwargs.pop(f"_{name}")] if f"_{name}" in kwargs else []
            given += [scope["globals"][name] for scope in reversed(self.scopes) if name in scope["globals"]]
            given += [self.data.get(f"_{name}"), getattr(config, IN_CONFIG.get(name, ""), None)]
            found[name] = next((item for item in given if item is not None), None)
        found["env"] = {**config.ENV, **(found["env"] or {})}
        stdin: Any = found["stdin"]
        found["stdin"] = stdin.read() if hasattr(stdin, "read") else stdin
        return {name: item for name, item in found.items() if item is not None}

    def get_fact(self, fact: Any, /, *args: Any, **kwargs: Any) -> Any:
        return fact.read(self, self.take_globals(kwargs, FACT_GLOBALS), args, kwargs)

    reload_fact = get_fact

    def run_shell_command(self, command: object, **kwargs: Any) -> tuple[bool, SimpleNamespace]:
        line = getattr(command, "get_raw_value", lambda: command)()
        output = rpc.ask("shell", host=self.name, command=line, globals=self.take_globals(kwargs, FACT_GLOBALS))
        streams = {stream: output[stream].removesuffix("\n") for stream in ("stdout", "stderr")}
        return output["succeeded"], SimpleNamespace(**streams, **{f"{name}_lines": text.splitlines() for name, text in streams.items()})

    def get_temp_filename(self, hash_key: object = None, hash_filename: bool = True) -> str:
        import hashlib

        name = hashlib.sha1(str(hash_key).encode()).hexdigest() if hash_key else os.urandom(20).hex()
        return f"{config.TEMP_DIR or '/tmp'}/pyinfra-{name if hash_filename else hash_key}"


class Inventory:
    def __init__(self) -> None:
        self.hosts: dict[str, Host] = {}
        self.groups: dict[str, list[Host]] = {}
        self.group_data: dict[str, dict[str, Any]] = {}

    def __iter__(self) -> Iterator[Host]:
        return iter(self.hosts.values())

    def __len__(self) -> int:
        return len(self.hosts)

    def get_host(self, name: str, default: object = REQUIRED) -> Any:
        return self._find("host", self.hosts, name, default)

    def get_group(self, name: str, default: object = REQUIRED) -> Any:
        return self._find("group", self.groups, name, default)

    def get_group_data(self, group: str) -> dict[str, Any]:
        return self.group_data.get(group, {})

    def get_host_data(self, hostname: str) -> dict[str, Any]:
        return self.hosts[hostname].host_data if hostname in self.hosts else {}

    def get_data(self) -> dict[str, Any]:
        return self.get_group_data("all")

    @staticmethod
    def _find(kind: str, among: Mapping[str, Any], name: str, default: object) -> Any:
        if name not in among and default is REQUIRED:
            from pyinfra.api.exceptions import NoGroupError, NoHostError

            raise (NoHostError if kind == "host" else NoGroupError)(f"the inventory has no {kind} {name!r}")
        return among.get(name, default)


inventory = Inventory()
state = SimpleNamespace(inventory=inventory, config=config, host=None, verbosity=0, cwd="", is_executing=False, file_number=0)


class CurrentHost:
    """`from pyinfra import host`: whichever host the project's code is being run for."""

    def __getattr__(self, name: str) -> Any:
        if state.host is None:
            raise AttributeError("`host` can be used only while a deploy runs, not in an inventory or a config")
        return getattr(state.host, name)

    def __eq__(self, other: object) -> bool:
        return other is self or other is state.host

    def __hash__(self) -> int:
        return hash(state.host)

    def __str__(self) -> str:
        return str(state.host)


def run_file(path: str) -> dict[str, Any]:
    """Runs one of the project's files, and returns its public names."""
    try:
        with open(path, "rb") as file:
            source = file.read()
    except OSError as error:
        raise rpc.PlainError(f"cannot read {path}: {error.strerror}") from None
    if b"\0" in source:  # Python's own error names no file.
        raise rpc.PlainError(f"{path} has null bytes, as a file in UTF-16 does; save it as UTF-8")
    if (path, source) not in _compiled:
        _compiled[path, source] = compile(source, path, "exec")
    names: dict[str, Any] = {"__file__": path, "__name__": "builtins"}
    exec(_compiled[path, source], names)
    return {name: item for name, item in names.items() if not name.startswith("__")}


_compiled: dict[tuple[str, bytes], Any] = {}


def include(filename: str, data: Mapping[str, Any] | None = None) -> None:
    """Runs a deploy file for the current host. What it changes in the config lasts until its end."""
    before = {**vars(config), "ENV": dict(config.ENV)}
    try:
        with state.host.deploy("", data=data):
            run_file(os.fspath(filename))
    finally:
        vars(config).update(before)
