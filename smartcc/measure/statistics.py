"""From pairs of times to a speed-up with an interval."""

from __future__ import annotations

import math
from collections.abc import Sequence
from dataclasses import dataclass

from scipy.special import stdtrit

Sample = tuple[float, float]  # stock's seconds, then the other build's, taken side by side
_TRIMMED_SHARE = 0.2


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


def estimate(samples: Sequence[Sample]) -> Estimate:
    """The speed-up with Tukey and McLaughlin's 95% interval for a trimmed mean."""
    logs, cut = _sorted_logs(samples)
    count, centre = len(logs), gain(samples)
    kept = count - 2 * cut
    if kept < 2:
        return Estimate(math.exp(centre), 0.0, math.inf)
    winsorised = [min(max(value, logs[cut]), logs[count - 1 - cut]) for value in logs]
    mean = sum(winsorised) / count
    error = math.sqrt(sum((value - mean) ** 2 for value in winsorised) / (kept * (kept - 1)))
    reach = float(stdtrit(kept - 1, 0.975)) * error
    return Estimate(math.exp(centre), math.exp(centre - reach), math.exp(centre + reach))
