"""Reading gcc's notes file, which has each function's flow graph and the lines of its blocks."""

from __future__ import annotations

import os
import struct
from array import array
from collections.abc import Iterator

_FUNCTION, _ARCS, _LINES = 0x01000000, 0x01430000, 0x01450000
Arc = tuple[int, int, int]  # from, to, flags


class NotedFunction:
    """A function from line ``first`` to ``last`` of a file. Its arcs are in the counters' order."""

    def __init__(self, record: bytes) -> None:
        (self.id,) = struct.unpack_from("=I", record)
        self.name, at = _text(record, 12)
        self.file, at = _text(record, at + 4)
        self.first, _, self.last = struct.unpack_from("=3I", record, at)
        self.arcs: list[Arc] = []
        self._line_records: list[bytes] = []

    def lines(self) -> Iterator[tuple[int, str, int]]:
        """Yield a block, a file and a line for each line of each block, inlined ones included."""
        for record in self._line_records:
            (block,), at, file = struct.unpack_from("=I", record), 4, self.file
            while at + 4 < len(record):
                (line,) = struct.unpack_from("=I", record, at)
                at += 4
                if line:
                    yield block, file, line
                else:
                    file, at = _text(record, at)


def functions(notes: bytes) -> list[NotedFunction]:
    """Return the unit's functions. Reading stops at a record that is cut short."""
    found: list[NotedFunction] = []
    at = 24 + int.from_bytes(notes[16:20], "little")  # past the folder's name
    while at + 8 <= len(notes):
        tag, length = struct.unpack_from("=II", notes, at)
        record, at = notes[at + 8 : at + 8 + length], at + 8 + length
        if tag == _FUNCTION:
            try:
                found.append(NotedFunction(record))
            except struct.error:
                break
        elif tag == _ARCS and found and (words := array("I", record[: len(record) // 4 * 4])):
            found[-1].arcs += (
                (words[0], *to) for to in zip(words[1::2], words[2::2], strict=False)
            )
        elif tag == _LINES and found and len(record) > 4:
            found[-1]._line_records.append(record)
    return found


def _text(record: bytes, at: int) -> tuple[str, int]:
    """Return the string at this offset, and the offset of its end."""
    (length,) = struct.unpack_from("=I", record, at)
    return os.fsdecode(record[at + 4 : at + 4 + length].rstrip(b"\0")), at + 4 + length
