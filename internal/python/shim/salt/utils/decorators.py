import functools

memoize = functools.lru_cache(maxsize=None)
