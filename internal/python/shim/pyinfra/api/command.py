"""What a project's own operation may yield. `describe` puts each to Brine."""

from __future__ import annotations

import shlex
from collections.abc import Callable, Iterable, Mapping

from brine_shim.operations import builtin_call
from brine_shim.project import state

Described = Mapping[str, object]


class MaskString(str):
    """A part of a command that is never shown."""


class QuoteString:
    def __init__(self, obj: object) -> None:
        self.obj = obj


class Command:
    def __init__(self, **arguments: object) -> None:
        self.arguments = arguments


class StringCommand(Command):
    def __init__(self, *bits: object, _separator: str = " ", **arguments: object) -> None:
        super().__init__(**arguments)
        self.bits, self.separator = bits, _separator

    def _text(self, masked: bool) -> str:
        def text(bit: object) -> str:
            if isinstance(bit, QuoteString):
                return shlex.quote(text(bit.obj))
            if isinstance(bit, StringCommand):
                return bit._text(masked)
            return "***" if masked and isinstance(bit, MaskString) else str(bit)

        return self.separator.join(map(text, self.bits))

    def get_raw_value(self) -> str:
        return self._text(masked=False)

    def get_masked_value(self) -> str:
        return self._text(masked=True)

    __str__ = get_masked_value

    def describe(self, dry: bool) -> Described:
        return {"shell": self.get_raw_value(), "shown": self.get_masked_value()}


def make_formatted_string_command(string: str, *args: object, **kwargs: object) -> StringCommand:
    def raw(bit: object) -> str:
        return StringCommand(bit).get_raw_value()

    command = string.format(*map(raw, args), **{name: raw(bit) for name, bit in kwargs.items()})
    secret = any("***" in str(StringCommand(bit)) for bit in (*args, *kwargs.values()))
    return StringCommand(MaskString(command) if secret else command)


class FileUploadCommand(Command):
    function = "files.put"

    def __init__(self, src: object, dest: object, remote_temp_filename: object = None, **arguments: object) -> None:
        super().__init__(**arguments)
        self.src, self.dest = src, dest

    def describe(self, dry: bool) -> Described:
        return builtin_call(self.function, (self.src, self.dest), {"force": True})


class FileDownloadCommand(FileUploadCommand):
    function = "files.get"


class RsyncCommand(Command):
    def __init__(self, src: str, dest: str, flags: Iterable[str], **arguments: object) -> None:
        super().__init__(**arguments)
        self.args = (src, dest, list(flags))

    def describe(self, dry: bool) -> Described:
        return builtin_call("files.rsync", self.args, {})


class FunctionCommand(Command):
    def __init__(self, function: Callable[..., object], args: Iterable[object], func_kwargs: Mapping[str, object], **arguments: object) -> None:
        super().__init__(**arguments)
        self.function, self.args, self.kwargs = function, args, func_kwargs

    def describe(self, dry: bool) -> Described:
        from pyinfra.api.exceptions import OperationError

        code = getattr(self.function, "__code__", None)
        wants_context = code is not None and {"state", "host"} <= set(code.co_varnames[: code.co_argcount]) - set(self.kwargs)
        context = (state, state.host) if wants_context else ()
        if not dry and self.function(*context, *self.args, **self.kwargs) is False:
            raise OperationError("the function returned False")
        return {}
