"""Trying one change: a build that has it, timed beside one that is the same without."""

from __future__ import annotations

import math
from collections.abc import Callable
from dataclasses import dataclass
from pathlib import Path

from smartcc.measure import statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Estimate, Sample
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary
from smartcc.tune.in_time import each_in_time, in_time
from smartcc.tune.search import finals

PROMISING = math.log(1.015)  # in the first samples
FEWEST_SAMPLES, TO_CONFIRM = 3, 8


@dataclass(frozen=True)
class Change:
    """A build with one change, and its samples. If it failed, the ``binary`` has the fault."""

    binary: Binary
    samples: list[Sample]

    @property
    def gain(self) -> float:
        return statistics.gain(self.samples) if self.samples and self.binary.can_run else -math.inf

    @property
    def confirmed(self) -> Estimate | None:
        if len(self.samples) < FEWEST_SAMPLES or not self.binary.can_run:
            return None
        found = statistics.estimate(self.samples)
        return found if found.low > 1 and found.speedup > finals.ADOPTION_THRESHOLD else None


def try_change(
    meter: Meter, build: Binary | Callable[[], Path], base: Binary, count: int, deadline: Deadline
) -> Change:
    """Time a build beside ``base``, on as many of ``count`` fresh samples as the time allows."""
    try:
        binary = build if isinstance(build, Binary) else Binary(in_time(build))
    except Rejected as rejection:
        binary = Binary(None, rejection.outcome, fault=str(rejection))
    taken = each_in_time(meter.samples(binary, base, 1, deadline) for _ in range(count))
    return Change(binary, [sample for each in taken for sample in each])
