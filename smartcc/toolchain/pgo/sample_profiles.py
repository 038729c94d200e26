"""Writing counts by line as a sample profile, in the format that gcc or clang reads.

Counts are scaled so that one fixed summary describes every profile, as clang refuses to link units
whose summaries differ.
"""

from __future__ import annotations

import os
import struct

from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo.line_matching import Samples

_HOT = 10_000
_MOST = 1 << 31  # clang cuts a branch's weight off at 32 bits
# The least count among the busiest lines that hold each share of all counts, in millionths.
_CUTOFFS = {
    **dict.fromkeys((10_000, *range(100_000, 1_000_000, 100_000), 950_000, 990_000), _HOT),
    **dict.fromkeys((999_000, 999_900, 999_990, 999_999), 1),
}
_LINES = 1000
_SUMMARY = _LINES * _HOT, _MOST, _MOST, _LINES, 1, len(_CUTOFFS)
_LLVM_MAGIC, _LLVM_VERSION = int.from_bytes(b"SPROF42\xff"), 103
_GCC_MAGIC, _GCC_SUMMARY, _GCC_NAMES = 0x67636461, 0xA8000000, 0xAA000000
_GCC_FUNCTIONS, _GCC_MODULES, _NO_FILE = 0xAC000000, 0xAE000000, 0xFFFFFFFF
_FIRST_GCC_WITH_VERSION_3 = 16
# gcc optimises for size a block whose count is near zero, also after inlining has divided it.
_GCC_FACTOR, _GCC_LEAST = 1024, 256


def file_name(family: str, major: str) -> str:
    return f"smartcc-{_gcc_version(major)}.afdo" if family == GCC else "smartcc.prof"


def content(samples: Samples, hot: int, family: str, major: str) -> bytes:
    """Return the file for this compiler. A line is hot if it has a count of at least ``hot``."""
    scaled = {name: _scaled(samples[name], hot) for name in sorted(samples)}
    return _for_gcc(scaled, _gcc_version(major)) if family == GCC else _for_clang(scaled)


def _gcc_version(major: str) -> int:
    return 3 if int(major) >= _FIRST_GCC_WITH_VERSION_3 else 2


def _scaled(counts: dict[int, int], hot: int) -> dict[int, int]:
    factor = min(_HOT / hot, _MOST / max(*counts.values(), 1))
    return {at: max(round(count * factor), min(count, 1)) for at, count in sorted(counts.items())}


def _for_clang(samples: Samples) -> bytes:
    """Return LLVM's plain binary format. Unlike its text, that has a summary of its own."""
    head = [_LLVM_MAGIC, _LLVM_VERSION, *_SUMMARY]
    head += (number for row in _CUTOFFS.items() for number in (*row, _LINES))
    body: list[int] = []
    for index, counts in enumerate(samples.values()):
        body += [counts[0], index, sum(counts.values()), len(counts)]
        body += (number for offset, count in counts.items() for number in (offset, 0, count, 0))
        body.append(0)  # no inlined calls
    names = b"".join(os.fsencode(name) + b"\0" for name in samples)
    return _leb128([*head, len(samples)]) + names + _leb128(body)


def _leb128(numbers: list[int]) -> bytes:
    written = bytearray()
    for number in numbers:
        while number > 0x7F:
            written.append(number & 0x7F | 0x80)
            number >>= 7
        written.append(number)
    return bytes(written)


def _for_gcc(samples: Samples, version: int) -> bytes:
    """Return AutoFDO's format. Version 3 adds a summary, and each function's file and time."""
    is_new, parts = version >= 3, [_words(_GCC_MAGIC, version, 0)]
    if is_new:
        parts += [_words(_GCC_SUMMARY), _counters(*map(_in_gcc, _SUMMARY[:3]), *_SUMMARY[3:])]
        parts += (_words(share) + _counters(1, _LINES) for share in _CUTOFFS)
    parts.append(_words(_GCC_NAMES, 0, *([0] if is_new else []), len(samples) + 1))
    for name in map(os.fsencode, ("", *samples)):
        parts += [_words(len(name) + 1), name, b"\0", _words(_NO_FILE) if is_new else b""]
    parts.append(_words(_GCC_FUNCTIONS, 0, len(samples)))
    for index, counts in enumerate(samples.values(), 1):
        parts += [_counters(_in_gcc(counts[0]), *([0] if is_new else []))]
        parts.append(_words(index, len(counts), 0))
        parts += (_words(at << 16, 0) + _counters(_in_gcc(count)) for at, count in counts.items())
    return b"".join([*parts, _words(_GCC_MODULES, 0, 0)])


def _in_gcc(count: int) -> int:
    return count * _GCC_FACTOR + _GCC_LEAST


def _words(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}I", *numbers)


def _counters(*numbers: int) -> bytes:
    return _words(*(half for number in numbers for half in (number & 0xFFFFFFFF, number >> 32)))
