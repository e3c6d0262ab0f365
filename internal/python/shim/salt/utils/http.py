import functools

from brine_shim.dunders import call_builtin

query = functools.partial(call_builtin, "call", "http.query")
