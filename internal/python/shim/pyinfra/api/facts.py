from __future__ import annotations

import shlex
from collections.abc import Mapping

from brine_shim import rpc
from brine_shim.operations import builtin_call
from brine_shim.project import Host, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


def _ask(host: Host, chosen: Mapping[str, Any], **request: Any) -> Any:
    return rpc.ask("fact", host=host.name, own=host is state.host, globals=chosen, **request)


class FactBase:
    """A project's own fact: a command, and what to make of its lines."""

    command: Any
    requires_command: Any = None
    shell_executable: str | None = None

    def __class_getitem__(cls, _result: object) -> type[FactBase]:
        return cls

    @staticmethod
    def default() -> Any:
        return None

    def process(self, output: list[str]) -> Any:
        return "\n".join(output)

    @classmethod
    def read(cls, host: Host, chosen: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        fact = cls()
        command, required = (part(*args, **kwargs) if callable(part) else part for part in (fact.command, fact.requires_command))
        line = getattr(command, "get_raw_value", lambda: command)()
        if required:
            line = f"command -v {shlex.quote(required)} >/dev/null || exit 0\n{line}"
        if fact.shell_executable:
            chosen["shell_executable"] = fact.shell_executable
        lines = _ask(host, chosen, function=cls.__name__, command=line)
        return fact.process(lines) if lines else fact.default()


class ShortFactBase(FactBase):
    fact: Any

    def process_data(self, data: Any) -> Any:
        return data

    @classmethod
    def read(cls, host: Host, chosen: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return cls().process_data(cls.fact.read(host, chosen, args, kwargs))


def _with_dates(found: Any) -> Any:
    if not isinstance(found, dict):
        return found
    if "__datetime__" not in found:
        return {key: _with_dates(item) for key, item in found.items()}
    from datetime import datetime, timezone

    moment = datetime.fromtimestamp(found["__datetime__"], timezone.utc)
    return moment if found.get("aware") else moment.replace(tzinfo=None)


def builtin(function: str) -> type[FactBase]:
    """One of Brine's facts."""

    def read(cls: object, host: Host, chosen: dict[str, Any], args: tuple[Any, ...], kwargs: dict[str, Any]) -> Any:
        return _with_dates(_ask(host, chosen, **builtin_call(function, args, kwargs)))

    return type(function.rpartition(".")[2], (FactBase,), {"read": classmethod(read)})
