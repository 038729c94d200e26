"""lz4_bench.py ROUNDS FILE... packs and restores files as LZ4 frames, and prints checksums.

Each file goes through the fast mode in every round, and through the high-compression mode once.
"""

import sys
import zlib

import _frame  # type: ignore[import-not-found, unused-ignore]

FAST, HIGH = 0, 9

for path in sys.argv[2:]:
    with open(path, "rb") as file:
        data = file.read()
    for level, rounds in (FAST, int(sys.argv[1])), (HIGH, 1):
        for _ in range(rounds):
            packed = _frame.compress(data, compression_level=level, content_checksum=True)
            restored = _frame.decompress(packed)
        print(len(packed), zlib.crc32(packed), restored == data)
