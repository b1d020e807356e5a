"""Tells whether the agents were built from the sources beside them. setup.py reads this too, so it imports little."""

from pathlib import Path
from zlib import crc32

SOURCES = sorted(Path(__file__).with_name("agent").rglob("*.[ch]"))


def digest() -> str:
    return f"sources-{crc32(b''.join(path.read_bytes() for path in SOURCES)):08x}"
