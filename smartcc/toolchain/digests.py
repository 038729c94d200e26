"""Digests of contents. They avoid ``hashlib``, which would load OpenSSL into every compile."""

from __future__ import annotations

import os
from _blake2 import blake2b

from smartcc.toolchain import elf
from smartcc.toolchain.command import is_pipe

SIZE = 16


def of_bytes(content: bytes) -> bytes:
    return blake2b(content, digest_size=SIZE).digest()


def of_words(words: tuple[str, ...]) -> str:
    return of_bytes(os.fsencode("\0".join(words))).hex()


def of_files(folder: str, paths: list[str]) -> str:
    """Return a digest of the files' contents. A missing file or a stream adds a fixed marker."""
    digest = blake2b(digest_size=SIZE)
    for path in paths:
        if is_pipe(path, folder):
            digest.update(b"\0stream\0")
            continue
        try:
            descriptor = os.open(os.path.join(folder, path), os.O_RDONLY)
            try:
                while chunk := os.read(descriptor, 1 << 16):
                    digest.update(chunk)
            finally:
                os.close(descriptor)
            digest.update(b"\0end\0")
        except OSError:
            digest.update(b"\0missing\0")
    return digest.hexdigest()


def of_code(path: str) -> str:
    """Return a digest of an ELF file's code and data, which stripping or installing leaves alone.

    For any other file, or one without code (an LTO object), this covers the whole file.
    """
    digest = blake2b(digest_size=SIZE)
    found = False
    with open(path, "rb") as file:
        for kind, offset, size in elf.loaded_sections(file):
            if kind == elf.PROGBITS and size:
                file.seek(offset)
                digest.update(file.read(size))
                found = True
    return digest.hexdigest() if found else of_files("", [path])
