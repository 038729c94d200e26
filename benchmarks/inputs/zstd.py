"""For zstd: an archive for each level, compressed for the unseen mode."""

from __future__ import annotations

import random
import struct
from collections.abc import Iterator

from benchmarks.catalogue import UNSEEN
from benchmarks.commands import run
from benchmarks.inputs.order import SEEDS, Order
from benchmarks.inputs.prose import Words

_PORTIONS = {1: 12_000_000, 3: 8_000_000, 6: 3_000_000, 9: 1_500_000, 19: 200_000}  # by level


def _log(draw: random.Random, words: Words) -> Iterator[bytes]:
    clock = draw.randrange(1 << 40)
    for _ in range(draw.randint(100, 300)):
        clock += draw.randrange(900)
        status = draw.choices((200, 304, 404, 500), (80, 12, 7, 1))[0]
        yield (
            f'{{"time": {clock}, "client": "10.{draw.randrange(4)}.{draw.randrange(256)}.7", '
            f'"path": "/{words.take(3, "/")}", "status": {status}, "note": "{words.take(6)}"}}\n'
        ).encode()


def _readings(draw: random.Random) -> Iterator[bytes]:
    level = draw.randrange(1 << 20)
    for number in range(draw.randint(500, 1500)):
        level += draw.randint(-40, 40)
        yield struct.pack("<IqHf", number, level, draw.randrange(6), draw.randrange(200) / 8)


def _archive(order: Order, size: int) -> bytes:
    """Logs, binary records and source files. No two modes share a source file."""
    draw = random.Random(order.seed)
    words, archive = Words(draw), bytearray()
    files = sorted(order.source.rglob("*.[ch]"))[order.seed % len(SEEDS) :: len(SEEDS)]
    while len(archive) < size:
        archive += b"".join([*_log(draw, words), *_readings(draw)])
        text = draw.choice(files).read_bytes()
        archive += text[draw.randrange(len(text) + 1) :][:20_000]
    return bytes(archive)


def generate(order: Order) -> None:
    archive = _archive(order, max(_PORTIONS.values()))
    for level, size in _PORTIONS.items():
        (order.folder / str(level)).write_bytes(archive[-size:])
        if order.mode == UNSEEN:
            zstd = str(order.stock / "programs" / "zstd")
            run([zstd, "--rm", f"-{level}", str(level)], order.folder)
