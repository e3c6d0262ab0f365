from __future__ import annotations

from typing import IO, Any

from brine_shim import rpc
from brine_shim.dunders import call_builtin

from salt.utils.stringutils import to_unicode


class YAMLError(Exception):
    pass


def safe_load(stream: str | bytes | IO[Any], *_args: object, **_kwargs: object) -> Any:
    try:
        return rpc.ask("yaml", text=to_unicode(stream if isinstance(stream, (str, bytes)) else stream.read()))
    except rpc.RemoteError as error:
        raise YAMLError(str(error)) from None


def safe_dump(data: object, stream: IO[str] | None = None, **options: object) -> str | None:
    text: str = call_builtin("call", "slsutil.serialize", "yaml", data, **options) + "\n"
    if stream is None:
        return text
    stream.write(text)
    return None


load, dump = safe_load, safe_dump
