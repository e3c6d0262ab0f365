"""Loads a tree's custom modules as Salt does, and runs their functions for Brine."""

from __future__ import annotations

import functools
import linecache
import os
import sys
from collections.abc import Callable, Mapping
from importlib.machinery import ModuleSpec, PathFinder
from types import FunctionType, ModuleType

from brine_shim import rpc
from brine_shim.dunders import Functions, Variable

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

TAKES_ANY_KEYWORD = 0x08  # In a code object's flags.
PACKAGE = "brine_custom_"  # With the kind, the package that a file is in.


class Library:
    """The files of one kind, such as `modules`."""

    def __init__(self, kind: str) -> None:
        self.kind = kind
        self.functions: dict[str, Callable[..., Any]] = {}
        self.refusals: dict[str, str] = {}
        self.modules: list[ModuleType] = []
        self._settled: dict[str, int] = {}
        self._loaded = False

    def all(self) -> dict[str, Callable[..., Any]]:
        if not self._loaded:
            self.load()
        return self.functions

    def load(self) -> None:
        """Loads what is new, and tries again what failed: a state may have installed what it lacked."""
        self._loaded = True
        folder = os.path.join(job["folder"], self.kind)
        sys.modules.setdefault(PACKAGE + self.kind, ModuleType(PACKAGE + self.kind)).__path__ = [folder]
        for entry in sorted(os.listdir(folder)) if os.path.isdir(folder) else ():
            stem, extension = os.path.splitext(entry)
            path = os.path.join(folder, entry) if extension else os.path.join(folder, entry, "__init__.py")
            if stem.startswith("_") or not path.endswith(".py") or not os.path.isfile(path):
                continue
            version = os.stat(path).st_ino
            if self._settled.get(stem) != version:
                self._settled[stem] = version
                self.refusals.pop(stem, None)
                if not self._load_file(stem, path):
                    del self._settled[stem]

    def _load_file(self, stem: str, path: str) -> bool:
        module = ModuleType(f"{PACKAGE}{self.kind}.{stem}")
        module.__file__, module.__package__ = path, f"{PACKAGE}{self.kind}"
        if path.endswith("__init__.py"):
            module.__path__, module.__package__ = [os.path.dirname(path)], module.__name__
        sys.modules[module.__name__] = module
        sys.path.append(os.path.dirname(path))
        try:
            _execute_file(module)
            verdict = getattr(module, "__virtual__", lambda: True)()
            verdict, reason = verdict if isinstance(verdict, tuple) else (verdict, "its __virtual__() returned False")
            if verdict and "__init__" in vars(module):
                vars(module)["__init__"](shared["__opts__"])
        except (Exception, SystemExit) as error:
            del sys.modules[module.__name__]
            verdict, reason = False, rpc.describe(error)
        finally:
            sys.path.remove(os.path.dirname(path))
        name = verdict if isinstance(verdict, str) else vars(module).get("__virtualname__", stem)
        if not verdict:
            self.refusals[stem] = self.refusals[name] = f"_{self.kind}/{stem} did not load: {reason}"
            return False
        self.refusals.pop(name, None)
        self.modules.append(module)
        aliases = vars(module).get("__func_alias__", {})
        for attribute, function in sorted(vars(module).items()):
            is_own = isinstance(function, FunctionType) and function.__module__ == module.__name__
            if isinstance(function, FunctionType) and getattr(function, "unavailable", False):
                continue
            if not attribute.startswith("_") and (is_own or isinstance(function, functools.partial)):
                self.functions[f"{name}.{aliases.get(attribute, attribute)}"] = function
        return True


class Siblings:
    """Imports `from .other import name`, so that the other file has __salt__ and its kin too."""

    def find_spec(self, name: str, path: Any = None, target: object = None) -> ModuleSpec | None:
        spec = PathFinder.find_spec(name, path) if name.startswith(PACKAGE) else None
        if spec and spec.origin and spec.origin.endswith(".py"):
            spec.loader = self  # type: ignore[assignment]
        return spec

    def create_module(self, spec: ModuleSpec) -> None:
        return None

    def exec_module(self, module: ModuleType) -> None:
        _execute_file(module)


sys.meta_path.insert(0, Siblings())
job: dict[str, Any] = {}
libraries = {kind: Library(kind) for kind in ("modules", "states", "grains", "runners", "utils")}
shared: dict[str, Any] = {
    "__salt__": Functions("modules", "call", libraries["modules"].all),
    "__states__": Functions("states", "state", libraries["states"].all),
    "__utils__": Functions("utils", "", libraries["utils"].all),
    "__grains__": Variable("grains"),
    "__pillar__": Variable("pillar"),
    "__opts__": Variable("opts"),
    "__context__": {},
    "__low__": {},
    "__running__": {},
}


def _execute(module: ModuleType, source: bytes, name: str) -> None:
    vars(module).update(shared, __env__=vars(module).get("__env__", job["saltenv"]))
    if b"logging" in source:
        from brine_shim import logs

        logs.connect()
    exec(compile(source, name, "exec"), vars(module))


def _execute_file(module: ModuleType) -> None:
    with open(str(module.__file__), "rb") as file:
        _execute(module, file.read(), file.name)


def _entry(function: Callable[..., Any]) -> Callable[..., Any]:
    """Gives a request from Brine its own view of the job, and restores the view of the request that it interrupts."""

    def adopt(view: dict[str, Any]) -> None:
        job.update(view)
        for name in ("__grains__", "__pillar__", "__opts__"):
            shared[name].forget()
        shared["__opts__"]["test"] = job["test"]
        for library in libraries.values():
            for module in library.modules:
                vars(module)["__env__"] = job["saltenv"]

    def run(**params: Any) -> Any:
        outer = dict(job)
        adopt(params.pop("job"))
        utils = os.path.join(job["folder"], "utils")
        if utils not in sys.path:
            sys.path.append(utils)
        try:
            return function(**params)
        finally:
            adopt(outer)

    return run


@_entry
def describe(kind: str) -> dict[str, object]:
    library = libraries[kind]
    library.load()
    docs = {name: (function.__doc__ or "").strip() for name, function in library.functions.items()}
    return {"functions": docs, "refusals": library.refusals}


def _find(kind: str, name: str) -> Callable[..., Any]:
    if name not in libraries[kind].functions:
        libraries[kind].load()  # This process may be younger than the one that described it.
    return libraries[kind].functions[name]


@_entry
def call(kind: str, name: str, args: list[object], kwargs: dict[str, object]) -> dict[str, object]:
    context = shared["__context__"]
    outer = context.pop("retcode", 0)
    try:
        return {"value": _find(kind, name)(*args, **kwargs), "retcode": int(context.get("retcode") or 0)}
    finally:
        context["retcode"] = outer


def _parameters(function: Any) -> tuple[tuple[str, ...], bool]:
    """The names that a function takes, and whether it takes any other keyword."""
    while hasattr(function, "__wrapped__") or isinstance(function, functools.partial):
        function = getattr(function, "__wrapped__", None) or function.func
    code = function.__code__
    return code.co_varnames[: code.co_argcount + code.co_kwonlyargcount], bool(code.co_flags & TAKES_ANY_KEYWORD)


@_entry
def state(name: str, kwargs: dict[str, object], low: dict[str, object]) -> object:
    function = _find("states", name)
    named, takes_any = _parameters(function)
    offered = {key: item for key, item in low.items() if key in named or takes_any and key not in ("state", "fun")}
    shared["__low__"].clear()
    shared["__low__"].update(low)
    return function(**{**offered, **kwargs})


@_entry
def grains() -> dict[object, object]:
    gathered: dict[object, object] = {}
    library = libraries["grains"]
    problems = []
    for function in list(library.all().values()):
        try:
            wants_grains = "grains" in _parameters(function)[0]
            found = function(grains={**shared["__grains__"], **gathered}) if wants_grains else function()
            gathered.update(found if isinstance(found, Mapping) else {})
        except Exception as error:
            problems.append(rpc.describe(error))
    for problem in problems + [reason for reason in set(library.refusals.values()) if "Traceback" in reason]:
        rpc.ask("log", level=40, message=f"a custom grain was skipped: {problem}")
    return gathered


@_entry
def render(name: str, text: str, sls: str, saltenv: str, context: dict[str, object]) -> object:
    """Runs a #!py file or a `template: py`, and returns what its run() does."""
    module = ModuleType("brine_template")
    plain = {key: shared[f"__{key}__"] for key in ("salt", "grains", "pillar", "opts")}
    variables = {**plain, "saltenv": saltenv, "sls": sls, **context}
    vars(module).update(variables, context=variables, __env__=saltenv, __sls__=sls, __file__=name)
    linecache.cache[name] = (len(text), None, text.splitlines(keepends=True), name)
    _execute(module, text.encode(), name)
    if not callable(vars(module).get("run")):
        raise rpc.PlainError("the file must define a function run()")
    return module.run()
