"""Scaling gcc's counts of one unit, and adding up those of several programs."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Callable, Iterator

from smartcc.toolchain import elf
from smartcc.toolchain.pgo import gcda

_TAG_STEP = 1 << 17
# After the arcs, in the order of gcc's gcov-counter.def. The others are sums.
_COMMON_VALUES = (gcda.ARCS + 3 * _TAG_STEP, gcda.ARCS + 4 * _TAG_STEP)
_ALIGNMENTS, _FIRST_CALL = gcda.ARCS + 6 * _TAG_STEP, gcda.ARCS + 7 * _TAG_STEP
_MOST_VALUES, _BYTES_OF_A_SITE = 32, 24
_MAGNIFICATION, _MOST_RUNS = 256, 8192  # LTO refuses over 10,000 runs
_Counters = dict[int, list[int]]  # by their tag


def magnified(counts: bytes) -> bytes:
    """As if from many times as many runs, so that inlining seldom scales a count down to nothing.

    gcc 12 crashes when it vectorises a hot loop in which that has happened to a block.
    """
    summary = _summary(counts)
    factor = max(min(_MAGNIFICATION, _MOST_RUNS // max(summary[2], 1)), 1)
    summary[2], summary[3] = summary[2] * factor, min(summary[3] * factor, 0xFFFFFFFF)
    return _weighted_sum([(counts, factor)], summary)


def total(parts: list[tuple[bytes, int]]) -> bytes:
    """Each is scaled to the busiest branch of the busiest program, and then by its weight."""
    summaries = [_summary(counts) for counts, _ in parts]
    busiest = max(each[3] for each in summaries)
    scaled = [
        (counts, weight * max(round(busiest / max(summary[3], 1)), 1))
        for (counts, weight), summary in zip(parts, summaries, strict=True)
    ]
    summaries[0][3] = min(busiest * max(weight for _, weight in parts), 0xFFFFFFFF)
    return _weighted_sum(scaled, summaries[0])


def weighted(parts: list[tuple[bytes, int]], made: bytes, notes: bytes) -> bytes:
    """As one run of the object with counters that was ``made`` with these notes.

    Another compile of its source may have the same control flow and other indirect calls. gcc
    does not check their number, and crashes on too few or none, so each then gets no counts.
    """
    ids, sizes = gcda.function_ids(notes), {each.name: each.size for each in elf.symbols(made)}
    checksums, names = gcda.checksums(notes), {number: name for name, number in ids.items()}

    def fitted(head: array[int], counters: _Counters) -> _Counters:
        if checksums.get(name := names.get(head[2], "")) != head[4]:
            return {}
        for tag in _COMMON_VALUES:
            array_of_sites = f"__gcov{(tag - gcda.ARCS) // _TAG_STEP}.{name}"
            sites = sizes.get(array_of_sites, 0) // _BYTES_OF_A_SITE
            if sites != len([*_sites(counters.get(tag, []), 1)]):
                counters[tag] = [0, 0] * sites
        return counters

    busiest = min(max(_summary(counts)[3] * weight for counts, weight in parts), 0xFFFFFFFF)
    total = _weighted_sum(parts, array("I", [gcda.SUMMARY, 8, 1, busiest]), fitted)
    return total[:4] + notes[4:8] + bytes(8) + total[4 * gcda.HEADER_WORDS :]


def _summary(counts: bytes) -> array[int]:
    """Its tag and length, the number of runs, and the count of the program's busiest branch."""
    return next(each for each in gcda.records(counts) if each[0] == gcda.SUMMARY)


def _weighted_sum(
    parts: list[tuple[bytes, int]],
    summary: array[int],
    fitted: Callable[[array[int], _Counters], _Counters] = lambda head, counters: counters,
) -> bytes:
    """Where a function's control flow differs, the first stands."""
    functions: dict[int, tuple[array[int], _Counters]] = {}
    for part, weight in parts:
        for head, given in _functions(part):
            if counters := fitted(head, given):
                first, sums = functions.setdefault(head[2], (head, {}))
                for tag, values in counters.items() if first[4] == head[4] else ():
                    sums[tag] = _added(tag, sums.get(tag), values, weight)
    content = bytearray(parts[0][0][: 4 * gcda.HEADER_WORDS] + summary.tobytes())
    for head, sums in functions.values():
        content += head.tobytes()
        for tag, values in sums.items():
            halves = (half & 0xFFFFFFFF for value in values for half in (value, value >> 32))
            content += array("I", [tag, 8 * len(values), *halves]).tobytes()
    return bytes(content) + bytes(4)


def _functions(counts: bytes) -> list[tuple[array[int], _Counters]]:
    found: list[tuple[array[int], _Counters]] = []
    for record in gcda.records(counts):
        if record[0] == gcda.FUNCTION and len(record) > 4:
            found.append((record, {}))
        elif found and gcda.ARCS <= record[0] <= _FIRST_CALL:
            zeros = ((1 << 32) - record[1]) // 8 if record[1] >> 31 else 0
            found[-1][1][record[0]] = [0] * zeros + [
                low + ((high ^ 0x80000000) - 0x80000000 << 32)
                for low, high in zip(record[2::2], record[3::2], strict=True)
            ]
    return found


def _added(tag: int, had: list[int] | None, more: list[int], weight: int) -> list[int]:
    if tag in _COMMON_VALUES:
        return list(_added_values(had, more, weight))
    pairs = zip(had or [0] * len(more), more, strict=False)
    if tag == _ALIGNMENTS:
        return [old | new for old, new in pairs]
    if tag == _FIRST_CALL:
        return [min(old, new) or old or new for old, new in pairs]
    return [old + weight * new for old, new in pairs]


def _added_values(had: list[int] | None, more: list[int], weight: int) -> Iterator[int]:
    """Each site has how often it ran, how many values follow, and each value with its count."""
    earlier = _sites(had or [], 1)
    for runs, values in _sites(more, weight):
        runs_before, values_before = next(earlier, (0, Counter()))
        common = (values + values_before).most_common(_MOST_VALUES)
        yield from (runs + runs_before, len(common), *(each for pair in common for each in pair))


def _sites(words: list[int], weight: int) -> Iterator[tuple[int, Counter[int]]]:
    at = 0
    while at + 1 < len(words):
        end = at + 2 + 2 * words[at + 1]
        pairs = zip(words[at + 2 : end : 2], words[at + 3 : end : 2], strict=False)
        yield weight * abs(words[at]), Counter({value: weight * n for value, n in pairs})
        at = end
