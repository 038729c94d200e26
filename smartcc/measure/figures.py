"""The figures that a workload prints of its own speed."""

from __future__ import annotations

import math
import re
from dataclasses import dataclass
from statistics import geometric_mean
from typing import Protocol

from smartcc.measure import google_benchmark

_THOUSANDS = re.compile(rb"\d{1,3}(,\d{3})+(\.\d*)?")


class Figure(Protocol):
    def costs(self, printed: bytes) -> dict[str, float]:
        """By case, lower being better; empty if none was printed."""

    def without(self, printed: bytes) -> bytes:
        """The rest, which can be compared."""


@dataclass(frozen=True)
class PrintedFigure:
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


def recognised(printed: bytes) -> Figure | None:
    return google_benchmark.GoogleBenchmark() if google_benchmark.is_its_output(printed) else None


def _number(text: bytes) -> float:
    try:
        return float(text.replace(b",", b"") if _THOUSANDS.fullmatch(text) else text)
    except ValueError:
        return math.nan
