"""msgpack_bench.py FILE ROUNDS packs and unpacks each record of a list, and prints a checksum."""

import json
import sys
import zlib

# The package would fall back to Python without a word if its extension did not load.
from msgpack import _cmsgpack  # type: ignore[import-not-found, import-untyped, unused-ignore]

with open(sys.argv[1], "rb") as file:
    records = json.load(file)
packer = _cmsgpack.Packer()
for _ in range(int(sys.argv[2])):
    messages = [packer.pack(record) for record in records]
    records = [_cmsgpack.unpackb(message) for message in messages]
print(len(records), zlib.crc32(packer.pack(records)))
