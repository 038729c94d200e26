"""ujson_bench.py FILE ROUNDS decodes and encodes each record of a list, and prints a checksum."""

import sys
import zlib

import ujson  # type: ignore[import-not-found, import-untyped, unused-ignore]

with open(sys.argv[1], "rb") as file:
    records = ujson.loads(file.read())
for _ in range(int(sys.argv[2])):
    lines = [ujson.dumps(record) for record in records]
    records = [ujson.loads(line) for line in lines]
print(len(records), zlib.crc32(ujson.dumps(records).encode()))
