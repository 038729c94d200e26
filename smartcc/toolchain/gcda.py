"""Making gcc's counts fit a source that is now under another path.

gcc knows a static function by a checksum of its name and of its file's path as the command spells
it, and silently drops counts that it cannot place. Its notes file tells each function's checksum.
"""

from __future__ import annotations

import re
import sys
from array import array
from collections.abc import Mapping

# The tag and length of a function's record, three checksums, and its name's length and name.
_FUNCTION = re.compile(
    re.escape(0x01000000.to_bytes(4, sys.byteorder)) + rb".{4}(.{4}).{12}([A-Za-z_*][\w.$*]*)\0",
    re.DOTALL,
)
_HEADER_WORDS, _ARCS = 4, 0x01A10000


def function_ids(notes: bytes) -> dict[str, int]:
    found = _FUNCTION.findall(notes)
    return {name.decode(): int.from_bytes(number, sys.byteorder) for number, name in found}


def relocated(counts: bytes, old: Mapping[str, int], new: Mapping[str, int]) -> bytes:
    """The counts of indirect calls hold such checksums too, so each word is looked at."""
    renamed = {old[name]: new[name] for name in old if name in new}
    return array("I", (renamed.get(word, word) for word in array("I", counts))).tobytes()


def coverage(counts: bytes) -> tuple[int, int]:
    """How many of a unit's functions ran, and how many it counts.

    After the header, each record has a tag and a length in bytes, which is negative for counters
    that are all zero and left out.
    """
    words, at = array("i", counts[: len(counts) // 4 * 4]), _HEADER_WORDS
    ran = functions = 0
    while at + 1 < len(words):
        tag, end = words[at], at + 2 + max(words[at + 1], 0) // 4
        if tag == _ARCS:
            ran, functions = ran + any(words[at + 2 : end]), functions + 1
        at = end
    return ran, functions
