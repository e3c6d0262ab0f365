from __future__ import annotations

import contextlib
import fcntl
import os
import tempfile
from collections.abc import Iterator
from typing import IO, Any


def fopen(path: str, mode: str = "r", *args: Any, **kwargs: Any) -> IO[Any]:
    if "b" not in mode and len(args) < 2:
        kwargs.setdefault("encoding", "utf-8")
    return open(path, mode, *args, **kwargs)


@contextlib.contextmanager
def flopen(path: str, mode: str = "r", *args: Any, **kwargs: Any) -> Iterator[IO[Any]]:
    with fopen(path, mode, *args, **kwargs) as file:
        fcntl.flock(file, fcntl.LOCK_EX if file.writable() else fcntl.LOCK_SH)
        yield file


def mkstemp(*args: Any, **kwargs: Any) -> Any:
    descriptor, path = tempfile.mkstemp(*args, **kwargs)
    os.close(descriptor)
    return path


def remove(path: str) -> None:
    with contextlib.suppress(FileNotFoundError):
        os.remove(path)


@contextlib.contextmanager
def set_umask(mask: int | None) -> Iterator[None]:
    previous = os.umask(0o077)
    os.umask(previous if mask is None else mask)
    try:
        yield
    finally:
        os.umask(previous)


def normalize_mode(mode: object) -> str | None:
    return None if mode is None else str(mode).strip("\"'").replace("0o", "").lstrip("0").zfill(4)


safe_rm = remove
