"""Sends the user's logging to Brine's log."""

from __future__ import annotations

import functools
import logging

from brine_shim import rpc

TRACE = 5


class Forwarder(logging.Handler):
    def emit(self, record: logging.LogRecord) -> None:
        rpc.ask("log", level=record.levelno, message=self.format(record))


@functools.lru_cache(maxsize=None)
def connect() -> None:
    logging.root.addHandler(Forwarder())
    logging.root.setLevel(logging.DEBUG)
    for name in ("trace", "garbage", "profile"):  # Salt's own levels.
        setattr(logging.Logger, name, functools.partialmethod(logging.Logger.log, TRACE))
