"""Writing counts by line as a sample profile, in the format that gcc or clang reads.

Counts are scaled so that one fixed summary describes every profile, as clang refuses to link units
whose summaries differ.
"""

from __future__ import annotations

import os
import struct

from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo.line_counts import CountedLine, Rows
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
_CALLS_IN_A_LINE, _BLOCKS_OF_A_LOOP = 5, 8
_OTHER_TARGETS = "other targets"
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


def _scaled(rows: Rows, hot: int) -> Rows:
    factor = min(_HOT / hot, _MOST / max(*(row.runs for row in rows.values()), 1))
    return {
        at: row._replace(runs=max(round(row.runs * factor), min(row.runs, 1)))
        for at, row in sorted(rows.items())
    }


def _for_clang(samples: Samples) -> bytes:
    """Return LLVM's plain binary format. Unlike its text, that has a summary of its own."""
    head = [_LLVM_MAGIC, _LLVM_VERSION, *_SUMMARY]
    head += (number for row in _CUTOFFS.items() for number in (*row, _LINES))
    body: list[int] = []
    indexes = {name: index for index, name in enumerate(samples)}
    for name, rows in samples.items():
        parts = [(at, each) for at, row in rows.items() for each in _discriminators(row)]
        body += [rows[0].runs, indexes[name], sum(row.runs for row in rows.values()), len(parts)]
        for offset, discriminator in parts:
            row = rows[offset]
            calls = row.calls()
            if calls and (rest := row.runs - calls.total()) > 0:
                calls[_OTHER_TARGETS] = rest
            body += [offset, discriminator, row.runs, len(calls)]
            for target, count in calls.items():
                body += [indexes.setdefault(target, len(indexes)), count]
        body.append(0)  # no inlined calls
    names = b"".join(os.fsencode(name) + b"\0" for name in indexes)
    return _leb128([*head, len(indexes)]) + names + _leb128(body)


def _discriminators(row: CountedLine) -> range:
    """Return the numbers of the line's parts that get its count. clang numbers blocks and calls.

    A loop's first block lies before it. Any of a line's calls may be the one that has targets.
    """
    if row.starts_loop:
        return range(1, 1 + _BLOCKS_OF_A_LOOP)
    return range(_CALLS_IN_A_LINE if row.targets else 1)


def _leb128(numbers: list[int]) -> bytes:
    written = bytearray()
    for number in numbers:
        while number > 0x7F:
            written.append(number & 0x7F | 0x80)
            number >>= 7
        written.append(number)
    return bytes(written)


def _for_gcc(samples: Samples, version: int) -> bytes:
    """Return AutoFDO's format. Version 3 adds a summary, and each function's file and time.

    It has no call targets, since gcc does as well without them.
    """
    is_new, parts = version >= 3, [_words(_GCC_MAGIC, version, 0)]
    if is_new:
        parts += [_words(_GCC_SUMMARY), _counters(*map(_in_gcc, _SUMMARY[:3]), *_SUMMARY[3:])]
        parts += (_words(share) + _counters(1, _LINES) for share in _CUTOFFS)
    parts.append(_words(_GCC_NAMES, 0, *([0] if is_new else []), len(samples) + 1))
    for name in map(os.fsencode, ("", *samples)):
        parts += [_words(len(name) + 1), name, b"\0", _words(_NO_FILE) if is_new else b""]
    parts.append(_words(_GCC_FUNCTIONS, 0, len(samples)))
    for index, rows in enumerate(samples.values(), 1):
        parts += [_counters(_in_gcc(rows[0].runs), *([0] if is_new else []))]
        parts.append(_words(index, len(rows), 0))
        parts += (_words(at << 16, 0) + _counters(_in_gcc(row.runs)) for at, row in rows.items())
    return b"".join([*parts, _words(_GCC_MODULES, 0, 0)])


def _in_gcc(count: int) -> int:
    return count * _GCC_FACTOR + _GCC_LEAST


def _words(*numbers: int) -> bytes:
    return struct.pack(f"={len(numbers)}I", *numbers)


def _counters(*numbers: int) -> bytes:
    return _words(*(half for number in numbers for half in (number & 0xFFFFFFFF, number >> 32)))
