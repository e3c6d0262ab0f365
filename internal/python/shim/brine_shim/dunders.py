"""The objects behind __salt__, __grains__ and their kin. Each asks Brine for what it is asked."""

from __future__ import annotations

import functools
from collections.abc import Callable, Iterator, Mapping, MutableMapping

from brine_shim import rpc

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any


class Variable(MutableMapping):  # type: ignore[type-arg]
    """Grains, pillar or opts, fetched a key at a time until something needs all of it."""

    def __init__(self, name: str) -> None:
        self._name = name
        self.forget()

    def forget(self) -> None:
        self._held: dict[Any, Any] = {}
        self._whole = False

    def value(self) -> dict[Any, Any]:
        if not self._whole:
            self._held, self._whole = {**rpc.ask("variable", name=self._name), **self._held}, True
        return self._held

    def copy(self) -> dict[Any, Any]:
        return dict(self.value())

    def __getitem__(self, key: object) -> Any:
        if not isinstance(key, str):
            return self.value()[key]
        if not self._whole and key not in self._held:
            self._held.update(rpc.ask("variable", name=self._name, key=key))
        return self._held[key]

    def __setitem__(self, key: object, item: object) -> None:
        self._held[key] = item

    def __delitem__(self, key: object) -> None:
        del self.value()[key]

    def __iter__(self) -> Iterator[Any]:
        return iter(self.value())

    def __len__(self) -> int:
        return len(self.value())

    def __repr__(self) -> str:
        return repr(self.value())

    def __deepcopy__(self, memo: dict[int, object]) -> dict[Any, Any]:
        import copy

        return copy.deepcopy(self.value(), memo)


def call_builtin(method: str, function: str, /, *args: object, **kwargs: object) -> Any:
    try:
        return rpc.ask(method, name=function, args=args, kwargs=kwargs)
    except rpc.RemoteError as error:
        from salt.exceptions import CommandExecutionError

        raise CommandExecutionError(str(error)) from None


class Functions(Mapping):  # type: ignore[type-arg]
    """__salt__ or __states__: the tree's own functions, which are called directly, over Brine's."""

    def __init__(self, kind: str, method: str, custom: Callable[[], Mapping[str, Any]]) -> None:
        self._kind, self._method, self._custom = kind, method, custom

    @functools.cached_property
    def _builtin(self) -> frozenset[str]:
        return frozenset(rpc.ask("names", kind=self._kind) if self._method else ())

    def __getitem__(self, name: str) -> Any:
        if name in self._custom():
            return self._custom()[name]
        if name in self._builtin:
            return functools.partial(call_builtin, self._method, name)
        raise KeyError(name)

    def __getattr__(self, module: str) -> Module:
        if module.startswith("_"):
            raise AttributeError(module)
        return Module(self, module)

    def __iter__(self) -> Iterator[str]:
        return iter(sorted({*self._builtin, *self._custom()}))

    def __len__(self) -> int:
        return len({*self._builtin, *self._custom()})


class Module:
    """`salt.cmd` in `salt.cmd.run(...)`."""

    def __init__(self, functions: Functions, name: str) -> None:
        self._functions, self._name = functions, name

    def __getattr__(self, function: str) -> Any:
        try:
            return self._functions[f"{self._name}.{function}"]
        except KeyError:
            raise AttributeError(f"the function '{self._name}.{function}' is not available") from None
