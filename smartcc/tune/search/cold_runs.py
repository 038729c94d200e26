"""Checking that a gain which was measured in turn also holds for runs that follow a pause."""

from __future__ import annotations

import copy
from dataclasses import dataclass

from smartcc.measure import scoring, statistics
from smartcc.measure.clock import Deadline
from smartcc.measure.in_turn import PAUSE, InTurn
from smartcc.measure.scoring import Parts
from smartcc.measure.statistics import Sample
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary
from smartcc.tune.in_time import in_time
from smartcc.tune.search import finals

USUAL_PAIRS = 2
_LOST = 0.8  # a speed-up that noise does not explain twice in a row
_LOWER = 0.9  # of the speed-up without a pause


@dataclass(frozen=True)
class Checked:
    """The samples that stand for a build, and the ``cold`` ones among them.

    If the build ``is_worse_cold``, the cold samples are the only ones, and may be too few.
    """

    parts: list[Parts]
    cold: list[Sample]
    is_worse_cold: bool


def in_turn(meter: Meter, pause: float = 0.0) -> Meter:
    """Return a meter for the same workload, whose runs never share a core."""
    harness = InTurn.of(meter.harness, pause)
    turns = copy.copy(meter.turns)  # the copy shares the lock and the cores
    turns.harness = harness
    alone = Meter(harness, scoring.speed(harness), turns, meter.others)
    alone.stock = meter.stock
    return alone


def seconds(meter: Meter, pairs: int = USUAL_PAIRS) -> float:
    return 2 * pairs * (PAUSE + meter.harness.seconds)


def check(
    meter: Meter, binary: Binary, rival: Binary, warm: list[Parts], deadline: Deadline
) -> Checked:
    """Add cold samples to the ``warm`` ones.

    While each is clearly worse, more are taken for a figure, unless all are losses anyway.
    """
    paused, combine = in_turn(meter, PAUSE), meter.score.combine
    bar = _LOWER * statistics.estimate([*map(combine, warm)]).speedup
    cold: list[Parts] = []

    def are_below(speedup: float) -> bool:
        return bool(cold) and all(theirs / ours < speedup for theirs, ours in map(combine, cold))

    while len(cold) < (finals.FEWEST_SAMPLES if are_below(bar) else USUAL_PAIRS):
        if len(cold) >= USUAL_PAIRS and are_below(_LOST):
            break
        has_time = deadline.left > seconds(meter, 1)
        if not (has_time and (taken := in_time(paused.parts, binary, rival, 1, deadline))):
            break
        cold += taken
    is_sure = are_below(bar) and len(cold) >= USUAL_PAIRS
    return Checked(cold if is_sure else [*warm, *cold], [*map(combine, cold)], is_sure)
