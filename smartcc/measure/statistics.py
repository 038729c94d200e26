"""From pairs of times to a speed-up with an interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from functools import cache
from statistics import pstdev

Sample = tuple[float, float]  # the cost of stock or a rival, then the build's, taken side by side
_TRIMMED_SHARE = 0.2
LEAST_GAIN = 1.01
_WIDEST_INTERVAL = 1.2  # its upper end over its lower
_NARROW_INTERVAL = 1.02
_GAIN_PER_LOAD = 0.45  # on the corpus, a gain moves by 4.5% of itself when stock slows by 10%


@dataclass(frozen=True)
class Estimate:
    speedup: float
    low: float
    high: float

    @property
    def is_precise(self) -> bool:
        """Whether the interval is narrow, or at least narrower than its distance from 1."""
        if self.low <= 0:
            return False
        return self.high / self.low <= max(_WIDEST_INTERVAL, self.low, 1 / self.high)

    @property
    def is_narrow(self) -> bool:
        """Whether the interval is narrow enough to show a change of a few per cent."""
        return self.high <= _NARROW_INTERVAL * self.low

    @property
    def is_informative(self) -> bool:
        """Whether the estimate is precise, or its lower bound at least shows a gain."""
        return self.is_precise or self.low >= LEAST_GAIN

    def as_json(self) -> dict[str, object]:
        return {"speedup": self.speedup, "interval": [self.low, self.high]}

    def __str__(self) -> str:
        """Format the estimate. The speed-up is shown only if its interval is narrow enough."""
        if self.is_precise:
            return f"{self.speedup:.3f}x (95% interval {self.low:.3f} to {self.high:.3f})"
        if self.is_informative:
            return f"at least {self.low:.2f}x (the times vary too much for a figure)"
        return "unknown (the times vary too much)"


NO_CHANGE = Estimate(1.0, 1.0, 1.0)


def _sorted_logs(samples: Sequence[Sample]) -> tuple[list[float], int]:
    logs = sorted(math.log(stock / new) for stock, new in samples)
    return logs, int(len(logs) * _TRIMMED_SHARE)


def gain(samples: Sequence[Sample]) -> float:
    """Return the log of the speed-up.

    It is a trimmed mean, so that runs which were disturbed do not count.
    """
    logs, cut = _sorted_logs(samples)
    kept = logs[cut : len(logs) - cut]
    return sum(kept) / len(kept) if kept else 0.0


def drift(samples: Sequence[Sample]) -> float:
    """Measure how much the machine's load varied, as the deviation of the log of stock's time."""
    return pstdev([math.log(stock) for stock, _ in samples]) if samples else 0.0


def estimate(samples: Sequence[Sample], drift: float = 0.0, tail: float = 0.025) -> Estimate:
    """The speed-up with Tukey and McLaughlin's interval for a trimmed mean.

    ``tail`` is the chance that the truth lies beyond one end, so the default gives 95%.
    Samples that are taken together meet much the same load. So the interval is widened by how far
    the gain would move under the ``drift`` of a longer time.
    """
    logs, cut = _sorted_logs(samples)
    count, centre = len(logs), gain(samples)
    kept = count - 2 * cut
    if kept < 2:
        return Estimate(math.exp(centre), 0.0, math.inf)
    winsorised = [min(max(value, logs[cut]), logs[count - 1 - cut]) for value in logs]
    mean = sum(winsorised) / count
    error = math.sqrt(sum((value - mean) ** 2 for value in winsorised) / (kept * (kept - 1)))
    drift = _GAIN_PER_LOAD * centre * drift
    reach = t_quantile(kept - 1, tail) * math.hypot(error, drift)
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))


@cache
def t_quantile(degrees: int, tail: float) -> float:
    """The value that Student's t exceeds with this chance.

    SciPy has it too, but importing that takes a quarter of the time of a small program's tune.
    """
    low, high = 0.0, math.pi / 2
    for _ in range(60):
        middle = (low + high) / 2
        low, high = (middle, high) if _within(degrees, middle) < 1 - 2 * tail else (low, middle)
    return math.sqrt(degrees) * math.tan(low)


def _within(degrees: int, angle: float) -> float:
    """The chance that |t| < sqrt(degrees) * tan(angle), by the finite series for whole degrees."""
    is_odd, cosine = degrees % 2, math.cos(angle)
    total, term = 0.0, cosine if is_odd else 1.0
    for step in range(2 + is_odd, degrees + 1, 2):
        total += term
        term *= cosine**2 * (step - 1) / step
    return (angle + math.sin(angle) * total) * 2 / math.pi if is_odd else math.sin(angle) * total
