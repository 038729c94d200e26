"""Google Benchmark's results, from the console's table or from JSON."""

from __future__ import annotations

import re
from collections.abc import Iterator
from statistics import geometric_mean
from typing import NamedTuple

_SECONDS = {b"ns": 1e-9, b"us": 1e-6, b"ms": 1e-3, b"s": 1.0}
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_HEADING = re.compile(rb'^Benchmark +Time +CPU +Iterations|^ *"per_family_instance_index":', re.M)
_ROW = re.compile(rb"^(\S.*?) +([\d.e+]+) [num]?s +([\d.e+]+) ([num]?s) +\d+\b.*", re.M)
_OBJECT = re.compile(rb"^ {4}\{\n(?: {6}.*\n)+ {4}\}", re.M)
_FIELD = re.compile(rb'^ +"(\w+)": "?(.*?)"?,?$', re.M)
_FAILURE = re.compile(rb'^ +"(?:name|error_\w+|skip\w+)": .*\n', re.M)
_BY_THE_CLOCK = re.compile(rb"/(real|manual)_time(?![a-z])")
_MEAN = b"_mean"


class _Result(NamedTuple):
    """The time of one repetition of a case, or of an ``aggregate`` such as their mean."""

    case: bytes
    aggregate: bytes
    seconds: float


class GoogleBenchmark:
    """Each case's CPU time, or its wall time if the case asks to be judged by that."""

    def costs(self, printed: bytes) -> dict[str, float]:
        plain = _COLOUR.sub(b"", printed)
        results = [*_of_table(plain), *_of_json(plain)]
        repeated = {each.case for each in results if not each.aggregate}
        cases: dict[str, list[float]] = {}
        for case, aggregate, seconds in results:
            if not aggregate or (aggregate == _MEAN and case not in repeated):
                cases.setdefault(case.decode(errors="replace"), []).append(max(seconds, 1e-12))
        return {name: geometric_mean(times) for name, times in cases.items()}

    def without(self, printed: bytes) -> bytes:
        """Return the output without its timings.

        Cases that failed their own check or were skipped stay in.
        """

        def rest(found: re.Match[bytes]) -> bytes:
            has_failed = _has_failed(dict(_FIELD.findall(found[0])))
            return b"".join(_FAILURE.findall(found[0])) if has_failed else b""

        plain = _OBJECT.sub(rest, _ROW.sub(b"", _COLOUR.sub(b"", printed)))
        return re.sub(rb"(?m)^\S+_(cv|BigO|RMS) +[\d.e+-]+ .*", b"", plain)


def is_its_output(printed: bytes) -> bool:
    has_heading = _HEADING.search(_COLOUR.sub(b"", printed[: 1 << 16]))
    return bool(has_heading and GoogleBenchmark().costs(printed))


def has_wall_times(printed: bytes) -> bool:
    """Return whether any case is judged by wall time, which sharing a core would distort."""
    return bool(_BY_THE_CLOCK.search(printed))


def _seconds(name: bytes, wall: bytes, cpu: bytes, unit: bytes) -> float:
    return float(wall if _BY_THE_CLOCK.search(name) else cpu) * _SECONDS[unit]


def _of_table(printed: bytes) -> Iterator[_Result]:
    """Yield the results in the console's table.

    A case's own name may end in ``_mean``, so aggregates are recognised by three rows in a row:
    mean, median and standard deviation.
    """
    rows = _ROW.findall(printed)
    names = [row[0] for row in rows]
    aggregates: dict[int, bytes] = {}
    for at, name in enumerate(names):
        case = name.removesuffix(_MEAN)
        if names[at : at + 3] == [case + end for end in (_MEAN, b"_median", b"_stddev")]:
            aggregates |= dict.fromkeys(range(at, at + 3), case)
            while (at := at + 1) + 2 < len(names) and _is_own_statistic(rows, at + 2, case):
                aggregates[at + 2] = case
    for at, row in enumerate(rows):
        case = aggregates.get(at, row[0])
        yield _Result(case, row[0].removeprefix(case), _seconds(*row))


def _is_own_statistic(rows: list[tuple[bytes, ...]], at: int, case: bytes) -> bool:
    """Return whether a row is a statistic added by ``ComputeStatistics``.

    Such a row appears once, whereas the row of a case is repeated.
    """
    name = rows[at][0]
    following = rows[at + 1][0] if at + 1 < len(rows) else b""
    return name.startswith(case + b"_") and following != name and not name.endswith(_MEAN)


def _of_json(printed: bytes) -> Iterator[_Result]:
    for text in _OBJECT.findall(printed):
        fields = dict(_FIELD.findall(text))
        if b"cpu_time" in fields and b"time_unit" in fields and not _has_failed(fields):
            name, case = fields[b"name"], fields.get(b"run_name", fields[b"name"])
            times = fields[b"real_time"], fields[b"cpu_time"], fields[b"time_unit"]
            yield _Result(case, name.removeprefix(case), _seconds(case, *times))


def _has_failed(fields: dict[bytes, bytes]) -> bool:
    return b"true" in (fields.get(b"error_occurred"), fields.get(b"skipped"))
