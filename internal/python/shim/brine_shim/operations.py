"""Records the operations that a project calls, for Brine to run."""

from __future__ import annotations

import collections
import functools
import os
import sys
from collections.abc import Callable, Iterator, Mapping

from brine_shim import rpc
from brine_shim.project import GLOBALS, state

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

REFERENCE = "__reference__"
TEMPLATES = ("files.template", "server.script_template")

# Objects that Brine knows by number: callbacks, and whatever a template is given that is not plain data.
objects: list[Any] = []
_numbers: dict[int, int] = {}
_calls: collections.Counter[str] = collections.Counter()


def keep(item: object) -> int:
    if id(item) not in _numbers:
        _numbers[id(item)] = len(objects)
        objects.append(item)
    return _numbers[id(item)]


def referenced(item: object) -> Any:
    """Plain data as it is, and anything else by number."""
    if isinstance(item, (*rpc.SCALARS, bytes)):
        return item
    if isinstance(item, dict):
        return {key: referenced(member) for key, member in item.items()}
    if type(item) in (list, tuple, set, frozenset, range, type({}.keys()), type({}.values()), type({}.items())):
        return [referenced(member) for member in item]  # type: ignore[attr-defined]
    return {REFERENCE: keep(item)}


def _plain(item: Any) -> Any:
    if hasattr(item, "read"):
        if getattr(item, "seekable", bool)():
            item.seek(0)
        content = item.read()
        return content.encode() if isinstance(content, str) else content
    if isinstance(item, (list, tuple)):
        return [_plain(member) for member in item]
    return os.fspath(item) if isinstance(item, os.PathLike) else getattr(item, "get_raw_value", lambda: item)()


def builtin_call(function: str, args: tuple[Any, ...], kwargs: Mapping[str, Any]) -> dict[str, Any]:
    def convert(name: str, item: object) -> Any:
        return referenced(item) if function in TEMPLATES and name not in ("src", "dest") else _plain(item)

    return {"function": function, "args": _plain(args), "kwargs": {name: convert(name, item) for name, item in kwargs.items()}}


class OperationMeta:
    """What calling an operation returns."""

    def __init__(self, number: int) -> None:
        self._number = number

    def _result(self, aspect: str) -> Any:
        result = rpc.ask("result", number=self._number)
        if not result["done"]:
            raise rpc.PlainError("the operation has not run yet: ask in `_if=` or a callback, or read `changed`")
        return result[aspect]

    @property
    def changed(self) -> bool:
        return bool(rpc.ask("result", number=self._number, predict=True)["changed"])

    will_change = changed
    executed = property(lambda self: self._result("changed"))
    stdout_lines = property(lambda self: self._result("stdout"))
    stderr_lines = property(lambda self: self._result("stderr"))
    stdout = property(lambda self: "\n".join(self._result("stdout")))
    stderr = property(lambda self: "\n".join(self._result("stderr")))

    def is_complete(self) -> bool:
        return bool(rpc.ask("result", number=self._number)["done"])

    def did_change(self) -> bool:
        return bool(self._result("changed"))

    def did_not_change(self) -> bool:
        return not self.did_change()

    def did_succeed(self) -> bool:
        return bool(self._result("succeeded"))

    def did_error(self) -> bool:
        return not self.did_succeed()


def _callers() -> list[tuple[str, int]]:
    """The project's own frames, outermost first."""
    frames = []
    frame: Any = sys._getframe()
    while frame:
        if not frame.f_code.co_filename.startswith("<"):
            frames.append((frame.f_code.co_filename, frame.f_lineno))
        frame = frame.f_back
    return frames[::-1] or [("the command line", 1)]


def _conditions(given: Any) -> list[Callable[[], object]]:
    conditions = list(given) if isinstance(given, (list, tuple)) else [given]
    if not all(map(callable, conditions)):
        raise rpc.PlainError("`_if` takes a function or a list of them, such as `result.did_change` without the parentheses")
    return conditions


def record(function: str, generator: Callable[..., Iterator[Any]] | None, /, *args: Any, **kwargs: Any) -> OperationMeta:
    host = state.host
    label = " | ".join(filter(None, [*(scope["name"] for scope in host.scopes), kwargs.pop("name", None) or function]))
    chosen = host.take_globals(kwargs)
    request: dict[str, Any] = {"function": function}
    if "if" in chosen:
        conditions = _conditions(chosen.pop("if"))
        request["condition"] = keep(lambda: all(condition() for condition in conditions))
    if "retry_until" in chosen:
        request["retry_until"] = keep(chosen.pop("retry_until"))
    if generator is None:
        request.update(builtin_call(function, args, kwargs))
    else:
        generator(*args, **kwargs)  # Runs none of it, and raises now if the arguments are wrong.
        scopes = [*host.scopes, {"name": "", "globals": chosen, "data": {}}]
        request["generator"] = keep({"start": functools.partial(generator, *args, **kwargs), "scopes": scopes})
    frames = _callers()
    path = repr((state.file_number, frames, host.loop_position))
    _calls[host.name + path] += 1
    lines = [state.file_number, *(line for _, line in frames)]
    place = "{}:{}".format(*frames[-1])
    key = f"{path}{_calls[host.name + path]:09}"
    return OperationMeta(rpc.ask("record", host=host.name, label=label, key=key, lines=lines, place=place, globals=chosen, **request))


def builtin(function: str) -> Any:
    """One of Brine's operations. A project's own operation runs it with `yield from it._inner(...)`."""
    called: Any = functools.partial(record, function, None)
    called._inner = lambda *args, **kwargs: iter([builtin_call(function, args, kwargs)])
    return called


def operation(*_args: object, **_options: object) -> Any:
    def decorate(generator: Callable[..., Iterator[Any]]) -> Any:
        @functools.wraps(generator)
        def called(*args: Any, **kwargs: Any) -> OperationMeta:
            return record(f"{generator.__module__.rpartition('.')[2]}.{generator.__name__}", generator, *args, **kwargs)

        called._inner = generator  # type: ignore[attr-defined]
        return called

    return decorate


def deploy(name: str | None = None, data_defaults: Mapping[str, Any] | None = None) -> Any:
    if callable(name):
        raise rpc.PlainError('write `@deploy()` or `@deploy("Name")`, with the parentheses')

    def decorate(function: Callable[..., Any]) -> Any:
        @functools.wraps(function)
        def called(*args: Any, **kwargs: Any) -> Any:
            given = {each: kwargs.pop(f"_{each}") for each in GLOBALS if f"_{each}" in kwargs}
            with state.host.deploy(name or function.__name__, given, data_defaults):
                return function(*args, **kwargs)

        return called

    return decorate
