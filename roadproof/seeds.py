"""Every random step derives its seed from the study's one seed."""

import hashlib


def derive_seed(seed: int, *purpose: object) -> int:
    """A 31-bit seed that depends on `purpose` alone, so adding a step disturbs no other."""
    digest = hashlib.sha256(repr((seed, *map(str, purpose))).encode()).digest()
    return int.from_bytes(digest[:4]) >> 1
