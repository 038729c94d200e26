"""From pairs of times to a speed-up with an interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass
from statistics import pstdev

Sample = tuple[float, float]  # the cost of stock or a rival, then the build's, taken side by side
_TRIMMED_SHARE = 0.2
_GAIN_PER_LOAD = 0.45  # on the corpus, a gain moves by 4.5% of itself when stock slows by 10%


@dataclass(frozen=True)
class Estimate:
    speedup: float
    low: float
    high: float


NO_CHANGE = Estimate(1.0, 1.0, 1.0)


def _sorted_logs(samples: Sequence[Sample]) -> tuple[list[float], int]:
    logs = sorted(math.log(stock / new) for stock, new in samples)
    return logs, int(len(logs) * _TRIMMED_SHARE)


def gain(samples: Sequence[Sample]) -> float:
    """The log of the speed-up: a trimmed mean, as a disturbed run is far off and says nothing."""
    logs, cut = _sorted_logs(samples)
    kept = logs[cut : len(logs) - cut]
    return sum(kept) / len(kept) if kept else 0.0


def drift(samples: Sequence[Sample]) -> float:
    """How far the host's load has moved: the deviation of the log of stock's time."""
    return pstdev([math.log(stock) for stock, _ in samples]) if samples else 0.0


def estimate(samples: Sequence[Sample], drift: float = 0.0) -> Estimate:
    """The speed-up with Tukey and McLaughlin's 95% interval for a trimmed mean.

    Samples that are taken together meet much the same load. So the interval is widened by how far
    the gain would move under the ``drift`` of a longer time.
    """
    from scipy.special import stdtrit  # slow to import, and the first trial does not need it

    logs, cut = _sorted_logs(samples)
    count, centre = len(logs), gain(samples)
    kept = count - 2 * cut
    if kept < 2:
        return Estimate(math.exp(centre), 0.0, math.inf)
    winsorised = [min(max(value, logs[cut]), logs[count - 1 - cut]) for value in logs]
    mean = sum(winsorised) / count
    error = math.sqrt(sum((value - mean) ** 2 for value in winsorised) / (kept * (kept - 1)))
    drift = _GAIN_PER_LOAD * centre * drift
    reach = float(stdtrit(kept - 1, 0.975)) * math.hypot(error, drift)
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
