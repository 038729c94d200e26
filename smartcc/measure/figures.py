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
        """Return each case's cost, where lower is better, or nothing if no figure was printed."""

    def without(self, printed: bytes) -> bytes:
        """Return the output without the figures, so that it can be compared between runs."""


@dataclass(frozen=True)
class PrintedFigure:
    """A figure that a pattern's first group matches. Several count by their geometric mean."""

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
