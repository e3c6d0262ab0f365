import hashlib


def sha1_hash(text: str) -> str:
    return hashlib.sha1(text.encode()).hexdigest()


def make_hash(item: object) -> str:
    return sha1_hash(repr(item))
