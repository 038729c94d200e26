"""Short names for contents. ``hashlib`` would load OpenSSL into every compile."""

from __future__ import annotations

import os
from _blake2 import blake2b

_SIZE = 16
_PROGBITS, _ALLOCATED = 1, 2


def of_words(words: tuple[str, ...]) -> str:
    return blake2b(os.fsencode("\0".join(words)), digest_size=_SIZE).hexdigest()


def of_files(folder: str, paths: list[str]) -> str:
    """The contents of these files; a missing one counts as a content of its own."""
    digest = blake2b(digest_size=_SIZE)
    for path in paths:
        try:
            with open(os.path.join(folder, path), "rb", buffering=0) as file:
                while chunk := file.read(1 << 18):
                    digest.update(chunk)
            digest.update(b"\0end\0")
        except OSError:
            digest.update(b"\0missing\0")
    return digest.hexdigest()


def of_code(path: str) -> str:
    """The code and data of an ELF file, which stripping or installing it leaves alone.

    For any other file, or one without code (an LTO object), this covers the whole file.
    """
    digest = blake2b(digest_size=_SIZE)
    found = False
    with open(path, "rb") as file:
        header = file.read(64)
        if header.startswith(b"\x7fELF\x02\x01"):  # 64 bits, little-endian
            file.seek(_number(header, 40, 8))
            table = file.read(64 * _number(header, 60, 2))
            for at in range(0, len(table), 64):
                loaded = _number(table, at + 8, 8) & _ALLOCATED
                if loaded and _number(table, at + 4, 4) == _PROGBITS:
                    file.seek(_number(table, at + 24, 8))
                    content = file.read(_number(table, at + 32, 8))
                    digest.update(content)
                    found = found or bool(content)
    return digest.hexdigest() if found else of_files("", [path])


def _number(data: bytes, at: int, size: int) -> int:
    return int.from_bytes(data[at : at + size], "little")
