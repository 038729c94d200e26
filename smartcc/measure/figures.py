"""The figures that a workload prints of its own speed."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Protocol

_SECONDS = {b"ns": 1e-9, b"us": 1e-6, b"ms": 1e-3, b"s": 1.0}
_COLOUR = re.compile(rb"\x1b\[[\d;]*m")
_THOUSANDS = re.compile(rb"\d{1,3}(,\d{3})+(\.\d*)?")
_HEADING = re.compile(rb'^Benchmark +Time +CPU +Iterations|^ *"per_family_instance_index":', re.M)
_ROW = re.compile(rb"^(\S.*?) +[\d.e+]+ [num]?s +([\d.e+]+) ([num]?s) +\d+\b.*", re.M)
_OBJECT = re.compile(
    rb'"name": "(.*?)",[^{}]*?"cpu_time": ([\d.e+-]+),\s*"time_unit": "(\w+)"[^{}]*'
)
_SPREADS = (b"_stddev", b"_cv", b"_mean", b"_median")


class Figure(Protocol):
    def costs(self, printed: bytes) -> dict[str, float]:
        """By case, lower being better; empty if none was printed."""

    def without(self, printed: bytes) -> bytes:
        """The rest, which can be compared."""


@dataclass(frozen=True)
class Pattern:
    """The number in the first group, or the geometric mean of several."""

    pattern: re.Pattern[bytes]
    maximizes: bool

    def costs(self, printed: bytes) -> dict[str, float]:
        matches = (m for line in printed.splitlines() for m in self.pattern.finditer(line))
        numbers = [_number(match[1] or b"") for match in matches]
        if not (numbers := [each for each in numbers if 0 < each < math.inf]):
            return {}
        return {"": geometric_mean(numbers) ** (-1 if self.maximizes else 1)}

    def without(self, printed: bytes) -> bytes:
        lines = printed.splitlines(keepends=True)
        return b"".join(line for line in lines if not self.pattern.search(line.rstrip(b"\r\n")))


class GoogleBenchmark:
    """Each case's CPU time, from the console's table or from JSON."""

    def costs(self, printed: bytes) -> dict[str, float]:
        plain = _COLOUR.sub(b"", printed)
        rows = [
            (n, float(t) * _SECONDS[u]) for n, t, u in _ROW.findall(plain) + _OBJECT.findall(plain)
        ]
        timed = [row for row in rows if not row[0].endswith(_SPREADS)]
        cases: dict[str, list[float]] = {}
        for name, seconds in timed or [row for row in rows if row[0].endswith(b"_mean")]:
            cases.setdefault(name.decode(errors="replace"), []).append(max(seconds, 1e-12))
        return {name: geometric_mean(times) for name, times in cases.items()}

    def without(self, printed: bytes) -> bytes:
        rest = _OBJECT.sub(b"", _ROW.sub(b"", _COLOUR.sub(b"", printed)))
        return re.sub(rb"(?m)^\S+_(cv|BigO|RMS) .*", b"", rest)


def recognised(printed: bytes) -> Figure | None:
    is_google = _HEADING.search(_COLOUR.sub(b"", printed[: 1 << 16]))
    return GoogleBenchmark() if is_google and GoogleBenchmark().costs(printed) else None


def _number(text: bytes) -> float:
    try:
        return float(text.replace(b",", b"") if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        return math.nan
