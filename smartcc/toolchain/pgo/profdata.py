"""Reading clang's indexed profile, and hiding functions in it. Neither needs an LLVM tool."""

from __future__ import annotations

import os
import struct
from collections.abc import Collection, Iterator

_MAGIC = b"\xfflprofi\x81"
_FIRST_VERSION_WITH_BITMAPS = 11


def busiest(content: bytes) -> dict[str, int]:
    """Return each function's highest count. A static function is named ``file:function``."""
    found: dict[str, int] = {}
    for name, _, most in _records(content):
        found[name] = max(found.get(name, 0), most)
    return found


def without(content: bytes, names: Collection[str]) -> bytes:
    """Return the profile with these functions' hashes changed, so clang ignores their counts.

    Their counts stay, because the units of a link with LTO must agree on the sum of all counts.
    """
    changed = bytearray(content)
    for name, place_of_hash, _ in _records(content):
        if name in names:
            changed[place_of_hash] ^= 1
    return bytes(changed)


def _records(content: bytes) -> list[tuple[str, int, int]]:
    """Return each record's name, the offset of its hash, and its highest count.

    A file that is damaged or of an unknown kind has no records, and is left for clang to judge.
    """
    try:
        return list(_read_records(content)) if content.startswith(_MAGIC) else []
    except (struct.error, OverflowError):
        return []


def _read_records(content: bytes) -> Iterator[tuple[str, int, int]]:
    """Walk the file's chained hash table. A name has a record for each control flow it had."""
    version, table = struct.unpack_from("<I20xQ", content, len(_MAGIC))
    (size,) = struct.unpack_from("<Q", content, table)
    for bucket in filter(None, struct.unpack_from(f"<{size}Q", content, table + 16)):
        (entries,), at = struct.unpack_from("<H", content, bucket), bucket + 2
        for _ in range(entries):
            name_bytes, data_bytes = struct.unpack_from("<8xQQ", content, at)
            start = at + 24 + name_bytes
            name = os.fsdecode(content[at + 24 : start]).replace(";", ":")
            at = start + data_bytes
            while start < at:
                most, end = _read_record(content, start, version)
                yield name, start, most
                start = end


def _read_record(content: bytes, at: int, version: int) -> tuple[int, int]:
    """Return a record's highest count, and the offset of its end.

    A record holds a hash, counts, bitmaps, and profiles of values.
    """
    (size,) = struct.unpack_from("<8xQ", content, at)
    most = max(struct.unpack_from(f"<{size}Q", content, at + 16), default=0)
    at += 16 + 8 * size
    if version >= _FIRST_VERSION_WITH_BITMAPS:
        at += 8 + 8 * struct.unpack_from("<Q", content, at)[0]
    return most, at + struct.unpack_from("<I", content, at)[0]
