"""Reading and writing gcc's counts, and making them fit a source under another path.

gcc identifies a static function by a checksum of its name and of its file's path as the command
spells it, and silently drops counts that it cannot place. The notes file gives each function's
checksum.
"""

from __future__ import annotations

import re
import sys
from array import array
from collections.abc import Callable, Collection, Iterable, Iterator, Mapping

# The tag and length of a function's record, three checksums, and its name's length and name.
_NOTED_FUNCTION = re.compile(
    re.escape(0x01000000.to_bytes(4, sys.byteorder)) + rb".{4}(.{4}).{12}([A-Za-z_*][\w.$*]*)\0",
    re.DOTALL,
)
HEADER_WORDS, SUMMARY, FUNCTION, ARCS = 4, 0xA1000000, 0x01000000, 0x01A10000
TAG_STEP = 1 << 17
# The tags of the other kinds of counters, in the order of gcc's gcov-counter.def.
INTERVALS, POWERS_OF_TWO, VALUES, INDIRECT_CALLS, AVERAGES, ALIGNMENTS, FIRST_CALL = (
    ARCS + kind * TAG_STEP for kind in range(1, 8)
)
_LARGEST_KEPT_VALUE = 1024
COMMON_VALUES = (VALUES, INDIRECT_CALLS)
Counters = dict[int, list[int]]  # by their tag
_MOST_COUNTERS = 1 << 20  # of one kind in a function; a damaged file may claim any number


def function_ids(notes: bytes) -> dict[str, int]:
    found = _NOTED_FUNCTION.findall(notes)
    return {name.decode(): int.from_bytes(number, sys.byteorder) for number, name in found}


def relocated(counts: bytes, old: Mapping[str, int], new: Mapping[str, int]) -> bytes:
    """Return the counts with each function's ``old`` id replaced by its ``new`` one.

    The counts of indirect calls hold such ids too, so every word of the file is checked.
    """
    renamed = {old[name]: new[name] for name in old if name in new}
    return array("I", (renamed.get(word, word) for word in array("I", counts))).tobytes()


def renumbered(counts: bytes, old: Mapping[str, int], new: Mapping[str, int]) -> bytes:
    """Like ``relocated``, for ids that are small numbers, which indirect calls do not use."""
    renamed = {old[name]: new[name] for name in old if name in new}
    kept = bytearray(counts[: 4 * HEADER_WORDS])
    for record in records(counts):
        if record[0] == FUNCTION and len(record) > 2:
            record[2] = renamed.get(record[2], record[2])
        kept += record.tobytes()
    return bytes(kept) + bytes(4)


def weights(counts: bytes) -> dict[tuple[int, int], int]:
    """Return the sum of each function's counts, by its id and its control flow's checksum."""
    found, function = {}, (0, 0)
    for record in records(counts):
        if record[0] == FUNCTION and len(record) > 4:
            function = record[2], record[4]
        elif record[0] == ARCS:
            found[function] = sum(record[2::2]) + (sum(record[3::2]) << 32)
    return found


def checksums(notes: bytes) -> dict[str, int]:
    """Return each function's control-flow checksum. gcc drops counts that have another one."""
    found = _NOTED_FUNCTION.finditer(notes)
    return {m[2].decode(): int.from_bytes(m[0][16:20], sys.byteorder) for m in found}


def is_whole(counts: bytes) -> bool:
    """Whether the file is complete, unlike one whose process was killed while writing it."""
    found = list(records(counts))
    size = 4 * (HEADER_WORDS + sum(map(len, found)) + 1)
    return size == len(counts) and any(each[0] == SUMMARY and len(each) > 3 for each in found)


def coverage(counts: bytes) -> tuple[int, int]:
    """Return how many of a unit's functions ran, and how many have counters."""
    arcs = [any(record[2:]) for record in records(counts) if record[0] == ARCS]
    return sum(arcs), len(arcs)


def with_arcs(counts: bytes, change: Callable[[int, list[int], int], list[int]]) -> bytes:
    """Return the counts with each function's arc counts replaced by what ``change`` returns.

    ``change`` is given the function's id, the counts of its arcs, and the number of runs.
    """
    kept, function, runs = bytearray(counts[: 4 * HEADER_WORDS]), 0, 1
    for record in records(counts):
        if record[0] == SUMMARY and len(record) > 2:
            runs = record[2]
        elif record[0] == FUNCTION and len(record) > 2:
            function = record[2]
        elif record[0] == ARCS:
            halves = zip(record[2::2], record[3::2], strict=False)
            changed = change(function, [low + (high << 32) for low, high in halves], runs)
            record[2:] = array("I", (half for n in changed for half in (n & 0xFFFFFFFF, n >> 32)))
        kept += record.tobytes()
    return bytes(kept) + bytes(4)


def summary(counts: bytes) -> array[int]:
    """Return the summary record: tag, length, number of runs, and the program's highest count."""
    found = (each for each in records(counts) if each[0] == SUMMARY and len(each) > 3)
    return next(found, array("I", [SUMMARY, 8, 1, 0]))


def functions(counts: bytes) -> list[tuple[array[int], Counters]]:
    """Return each function's record and counters. Word 2 is its id, and word 4 its checksum."""
    found: list[tuple[array[int], Counters]] = []
    for record in records(counts):
        if record[0] == FUNCTION and len(record) > 4:
            found.append((record, {}))
        elif found and ARCS <= record[0] <= FIRST_CALL:
            zeros = min(((1 << 32) - record[1]) // 8, _MOST_COUNTERS) if record[1] >> 31 else 0
            found[-1][1][record[0]] = [0] * zeros + [
                low + ((high ^ 0x80000000) - 0x80000000 << 32)
                for low, high in zip(record[2::2], record[3::2], strict=False)
            ]
    return found


def sites(counters: list[int]) -> Iterator[tuple[int, dict[int, int]]]:
    """Yield how often each site of ``COMMON_VALUES`` ran, and the count of each value it saw."""
    at = 0
    while at + 1 < len(counters) and counters[at + 1] >= 0:
        if (end := at + 2 + 2 * counters[at + 1]) > len(counters):
            return
        pairs = zip(counters[at + 2 : end : 2], counters[at + 3 : end : 2], strict=True)
        yield abs(counters[at]), dict(pairs)
        at = end


def assembled(
    like: bytes, summary: array[int], functions: Iterable[tuple[array[int], Counters]]
) -> bytes:
    """Return a counts file with this summary and these functions, and the header of ``like``."""
    content = bytearray(like[: 4 * HEADER_WORDS] + summary.tobytes())
    for head, counters in functions:
        content += head.tobytes()
        for tag, values in sorted(counters.items()):
            if any(values):
                halves = (half & 0xFFFFFFFF for value in values for half in (value, value >> 32))
                content += array("I", [tag, 8 * len(values), *halves]).tobytes()
            else:
                content += array("I", [tag, -8 * len(values) & 0xFFFFFFFF]).tobytes()
    return bytes(content) + bytes(4)


def runs(counts: bytes) -> int:
    return max(summary(counts)[2], 1)


def busiest_of_program(counts: bytes) -> int:
    """Return the highest count per run among all of the program's units."""
    return summary(counts)[3] // runs(counts)


def busiest(counts: bytes) -> dict[int, int]:
    """Return each function's highest count per run, by its id."""
    divisor = runs(counts)
    return {head[2]: max(each.get(ARCS) or [0]) // divisor for head, each in functions(counts)}


def without(counts: bytes, ids: Collection[int]) -> bytes:
    """Return the counts without these functions, which gcc then compiles as if unprofiled."""
    kept = (each for each in functions(counts) if each[0][2] not in ids)
    return assembled(counts, summary(counts), kept)


def without_large_values(counts: bytes) -> bytes:
    """Return the counts without the large divisors and sizes that gcc saw.

    Those are the program's own data, and may be secret, while a profile is made to be shared.
    """
    found = functions(counts)
    for _, counters in found:
        kept: list[int] = []
        for runs, values in sites(counters.get(VALUES, [])):
            small = [pair for pair in values.items() if abs(pair[0]) <= _LARGEST_KEPT_VALUE]
            kept += [runs, len(small), *(number for pair in small for number in pair)]
        if kept:
            counters[VALUES] = kept
    return assembled(counts, summary(counts), found)


def records(counts: bytes) -> Iterator[array[int]]:
    """Yield the file's records.

    Each starts with a tag and a length in bytes. The length is negative if the counters are all
    zero and were left out.
    """
    words, at = array("I", counts[: len(counts) // 4 * 4]), HEADER_WORDS
    while at + 1 < len(words):
        end = at + 2 + (0 if words[at + 1] >> 31 else words[at + 1] // 4)
        yield words[at:end]
        at = end
