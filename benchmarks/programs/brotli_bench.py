"""brotli_bench.py QUALITY:FILE... compresses and restores each file, and prints a checksum."""

import sys
import zlib

import _brotli  # type: ignore[import-not-found, unused-ignore]

for argument in sys.argv[1:]:
    quality, path = argument.split(":", 1)
    with open(path, "rb") as file:
        data = file.read()
    compressor = _brotli.Compressor(quality=int(quality))
    packed = compressor.process(data) + compressor.finish()
    print(len(packed), zlib.crc32(packed), _brotli.decompress(packed) == data)
