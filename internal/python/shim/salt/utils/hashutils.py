import functools

from brine_shim.dunders import call_builtin

get_hash = functools.partial(call_builtin, "call", "file.get_hash")
md5_digest, sha256_digest, sha512_digest, base64_b64encode, base64_b64decode = (
    functools.partial(call_builtin, "call", f"hashutil.{name}")
    for name in ("md5_digest", "sha256_digest", "sha512_digest", "base64_b64encode", "base64_b64decode")
)
