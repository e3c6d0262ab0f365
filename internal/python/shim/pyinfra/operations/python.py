from collections.abc import Callable, Iterator

from pyinfra.api import FunctionCommand, operation


@operation()
def call(function: Callable[..., object], *args: object, **kwargs: object) -> Iterator[FunctionCommand]:
    yield FunctionCommand(function, args, kwargs)


@operation()
def raise_exception(exception: Callable[..., BaseException], *args: object, **kwargs: object) -> Iterator[FunctionCommand]:
    def fail() -> None:
        raise exception(*args, **kwargs)

    yield FunctionCommand(fail, (), {})
