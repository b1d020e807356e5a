"""Code addresses and ids that mean the same in every process, pass and rank, so that tables merge by concatenation."""

from hashlib import blake2b

OFFSET_BITS = 32
OFFSET_MASK = (1 << OFFSET_BITS) - 1


def stable_id(*parts: object) -> int:
    """A positive 53-bit id (exact in JSON readers too) that depends only on `parts`."""
    text = "\0".join(map(str, parts)).encode(errors="surrogateescape")
    return int.from_bytes(blake2b(text, digest_size=8).digest()) >> 11 or 1


def module_tag(key: str) -> int:
    """The upper half of every code address in the module with this build ID or hash. Add an ELF virtual address."""
    return (stable_id(key) >> 22 or 1) << OFFSET_BITS
