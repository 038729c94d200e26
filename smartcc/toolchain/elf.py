"""The parts of an ELF file that are loaded when it runs."""

from __future__ import annotations

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import BinaryIO

PROGBITS, _NOBITS, _ALLOCATED = 1, 8, 2


def loaded_sections(file: BinaryIO) -> list[tuple[int, int, int]]:
    """Each one's type, offset and size. Only 64-bit little-endian files are read."""
    header = file.read(64)
    if not header.startswith(b"\x7fELF\x02\x01"):
        return []
    file.seek(_number(header, 40, 8))
    table = file.read(64 * _number(header, 60, 2))
    return [
        (_number(table, at + 4, 4), _number(table, at + 24, 8), _number(table, at + 32, 8))
        for at in range(0, len(table), 64)
        if _number(table, at + 8, 8) & _ALLOCATED
    ]


def loaded_size(path: str) -> int:
    """Bytes of code and data, without symbols or padding; of another kind of file, all of it."""
    with open(path, "rb") as file:
        sizes = [size for kind, _, size in loaded_sections(file) if kind != _NOBITS]
        return sum(sizes) or file.seek(0, 2)


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")
