"""Requests to and from Brine, as lines of JSON. They nest like calls, so each side always knows whose turn it is."""

from __future__ import annotations

import faulthandler
import importlib
import json
import os
import threading
from collections.abc import Iterable, Mapping

TYPE_CHECKING = False  # Importing typing would add a third to the start-up time.
if TYPE_CHECKING:
    from typing import Any

BYTES_TAG = "__brine_bytes__"
PAIRS_TAG = "__brine_pairs__"
SCALARS = (str, int, float, bool, type(None))

_pipes: Any = None
_limits: list[float] = []
# The user's threads take turns with the pipes.
_turn = threading.RLock()


class PlainError(Exception):
    """An error whose message says all, so that it is shown without a traceback."""


class RemoteError(PlainError):
    """Brine could not do what was asked."""


def _tagged(value: object) -> object:
    if isinstance(value, SCALARS):
        return value
    if isinstance(value, (bytes, bytearray)):
        return {BYTES_TAG: value.hex()}
    if isinstance(value, Mapping):
        if all(isinstance(key, str) and key not in (BYTES_TAG, PAIRS_TAG) for key in value):
            return {key: _tagged(item) for key, item in value.items()}
        return {PAIRS_TAG: [[_tagged(key), _tagged(item)] for key, item in value.items()]}
    if isinstance(value, Iterable):
        return [_tagged(item) for item in value]
    return str(value)


def _untagged(value: dict[str, Any]) -> object:
    if BYTES_TAG in value:
        return bytes.fromhex(value[BYTES_TAG])
    if PAIRS_TAG in value:
        return {tuple(key) if isinstance(key, list) else key: item for key, item in value[PAIRS_TAG]}
    return value


def _encode(message: dict[str, object]) -> bytes:
    return json.dumps(_tagged(message)).encode() + b"\n"


def _exchange(line: bytes) -> Any:
    """Sends a message and reads the next. The time limit counts only while Python itself works."""
    faulthandler.cancel_dump_traceback_later()
    _pipes.outgoing.write(line)
    _pipes.outgoing.flush()
    return _decode(_pipes.incoming.readline())


def _decode(line: bytes) -> Any:
    if not line:  # The job is over. A thread that the user left running must not keep the process.
        os._exit(0)
    return json.loads(line, object_hook=_untagged)


def _start_clock() -> None:
    if _limits and _limits[-1] > 0:
        faulthandler.dump_traceback_later(_limits[-1], exit=True)


def describe(error: BaseException) -> str:
    """The error as the user should see it: with their own frames, and none of the shim's."""
    import traceback

    frames = [frame for frame in traceback.extract_tb(error.__traceback__) if not frame.filename.startswith("<")]
    if isinstance(error, PlainError):
        return f"{frames[-1].filename}:{frames[-1].lineno}: {error}" if frames else str(error)
    heading = ["Traceback (most recent call last):\n"] if frames else []
    lines = heading + traceback.format_list(frames) + traceback.format_exception_only(type(error), error)
    return "".join(lines).rstrip()


def _answer(request: dict[str, Any]) -> bytes:
    module, _, function = request["method"].rpartition(".")
    _limits.append(request["limit"])
    _turn.release()
    try:
        _start_clock()
        return _encode({"result": getattr(importlib.import_module(f"brine_shim.{module}"), function)(**request["params"])})
    except BaseException as error:  # sys.exit() in the user's code fails the call, like any other exception.
        return _encode({"error": describe(error)})
    finally:
        _turn.acquire()
        _limits.pop()


def ask(method: str, /, **params: object) -> Any:
    """Asks Brine, and serves its requests until it answers."""
    line = _encode({"method": method, "params": params})
    with _turn:
        message = _exchange(line)
        while "method" in message:
            _turn.acquire()  # _answer lets go once, and other threads must stay out until this request ends.
            try:
                reply = _answer(message)
            finally:
                _turn.release()
            message = _exchange(reply)
        _start_clock()
    if "error" in message:
        raise RemoteError(message["error"])
    return message["result"]


def serve(importer: Any, first_request: bytes) -> None:
    global _pipes
    _pipes = importer
    importer.source = lambda name: ask("source", name=name)
    faulthandler.enable()
    _turn.acquire()
    request = _decode(first_request)
    while True:
        request = _exchange(_answer(request))
