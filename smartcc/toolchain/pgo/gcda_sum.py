"""Scaling gcc's counts of one unit, and adding up those of several programs."""

from __future__ import annotations

from array import array
from collections import Counter
from collections.abc import Iterator

from smartcc.toolchain.pgo import gcda, layout

_MOST_VALUES = 32
_MAGNIFICATION, _MOST_RUNS = 256, 8192  # LTO refuses over 10,000 runs


def magnified(counts: bytes) -> bytes:
    """Return the counts scaled up as if from many more runs, so inlining seldom makes one zero.

    gcc 12 crashes when it vectorises a hot loop in which that has happened to a block.
    """
    summary = gcda.summary(counts)
    factor = max(min(_MAGNIFICATION, _MOST_RUNS // max(summary[2], 1)), 1)
    summary[2], summary[3] = summary[2] * factor, min(summary[3] * factor, 0xFFFFFFFF)
    return _weighted_sum([(counts, factor)], summary)


def total(parts: list[tuple[bytes, int]]) -> bytes:
    """Return the sum of several programs' counts, each given with a weight.

    Each is first scaled so that its busiest branch matches that of the busiest program.
    """
    summaries = [gcda.summary(counts) for counts, _ in parts]
    busiest = max(each[3] for each in summaries)
    scaled = [
        (counts, weight * max(round(busiest / max(summary[3], 1)), 1))
        for (counts, weight), summary in zip(parts, summaries, strict=True)
    ]
    summaries[0][3] = min(busiest * max(weight for _, weight in parts), 0xFFFFFFFF)
    return _weighted_sum(scaled, summaries[0])


def weighted(parts: list[tuple[bytes, int]], made: bytes, notes: bytes) -> bytes:
    """Return the weighted sum of the counts, as one run of the instrumented object ``made``.

    ``notes`` were written with that object. The parts may be from other compiles of its source.
    """
    expected = layout.of_object(notes, made)
    fitting = [(layout.fitted(counts, expected), weight) for counts, weight in parts]
    busiest = min(max(gcda.summary(counts)[3] * weight for counts, weight in parts), 0xFFFFFFFF)
    total = _weighted_sum(fitting, array("I", [gcda.SUMMARY, 8, 1, busiest]))
    return total[:4] + notes[4:8] + bytes(8) + total[4 * gcda.HEADER_WORDS :]


def _weighted_sum(parts: list[tuple[bytes, int]], summary: array[int]) -> bytes:
    """Add up weighted counts. If a function's control flow differs, the first version is kept."""
    functions: dict[int, tuple[array[int], gcda.Counters]] = {}
    for part, weight in parts:
        for head, counters in gcda.functions(part):
            first, sums = functions.setdefault(head[2], (head, {}))
            if first[4] == head[4]:
                for tag, values in counters.items():
                    sums[tag] = _added(tag, sums.get(tag), values, weight)
    return gcda.assembled(parts[0][0], summary, functions.values())


def _added(tag: int, had: list[int] | None, more: list[int], weight: int) -> list[int]:
    if tag in gcda.COMMON_VALUES:
        return list(_added_values(had, more, weight))
    pairs = zip(had or [0] * len(more), more, strict=False)
    if tag == gcda.ALIGNMENTS:
        return [old | new for old, new in pairs]
    if tag == gcda.FIRST_CALL:
        return [min(old, new) or old or new for old, new in pairs]
    return [old + weight * new for old, new in pairs]


def _added_values(had: list[int] | None, more: list[int], weight: int) -> Iterator[int]:
    """Yield the sum of two lists of value counters.

    Each site has how often it ran, how many values follow, and each value with its count.
    """
    earlier = gcda.sites(had or [])
    for runs, values in gcda.sites(more):
        runs_before, values_before = next(earlier, (0, {}))
        weighted = Counter({value: weight * count for value, count in values.items()})
        common = (weighted + Counter(values_before)).most_common(_MOST_VALUES)
        yield from (weight * runs + runs_before, len(common))
        yield from (each for pair in common for each in pair)
