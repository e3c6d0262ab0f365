from brine_shim.dunders import call_builtin

available = True


def serialize(obj: object, **options: object) -> object:
    return call_builtin("call", "slsutil.serialize", "yaml", obj, **options)


def deserialize(stream_or_string: object, **_options: object) -> object:
    read = getattr(stream_or_string, "read", lambda: stream_or_string)
    return call_builtin("call", "slsutil.deserialize", "yaml", read())
