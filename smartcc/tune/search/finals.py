"""Choosing among the leaders and confirming the winner, on runs that the search never saw.

The best of many noisy trials was partly lucky, so nothing that the search measured is reported.
"""

from __future__ import annotations

import math
from collections.abc import Sequence

from smartcc.measure import statistics
from smartcc.measure.clock import Deadline
from smartcc.measure.scoring import Parts
from smartcc.measure.statistics import Sample
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary, Trial
from smartcc.tune.in_time import each_in_time

ADOPTION_THRESHOLD = statistics.LEAST_GAIN  # the whole interval must lie above this
FEWEST_SAMPLES, MOST_SAMPLES = 5, 30
_FINALISTS, _ROUNDS_PER_CUT, SAMPLES_TO_COMPARE = 6, 4, 16
_RACE_SAMPLES = _ROUNDS_PER_CUT * (5 + 2 + 1)


def seconds_to_race(meter: Meter) -> float:
    return _RACE_SAMPLES * meter.score.sample_seconds


def race(meter: Meter, ranked: Sequence[Trial], deadline: Deadline) -> list[Trial]:
    """The trials that may beat the baseline, best first. The field is halved every few rounds.

    All run beside the search's leader, since two similar builds are affected alike by load.
    """
    leaders = [each for each in ranked if each.binary.can_run and each.binary.score > 0]
    leaders, each_round = leaders[:_FINALISTS], _ROUNDS_PER_CUT * meter.score.sample_seconds
    running = int(min(len(leaders), max(deadline.left, 0) / each_round * 2 / 3 + 1))
    raced: dict[Binary, list[Sample]] = {trial.binary: [] for trial in leaders}
    favourite = next(iter(raced), meter.stock)

    def standing(trial: Trial) -> float:
        return statistics.gain(raced[trial.binary]) if trial.binary.can_run else -math.inf

    while running > 1 and deadline.left > (running - 1) * each_round:
        # Whole rounds only, so that all meet the same load on the host.
        rivals = [each.binary for each in leaders[:running] if each.binary is not favourite]
        taken = ((b, meter.samples(b, favourite, 1, deadline)) for b in rivals * _ROUNDS_PER_CUT)
        for binary, samples in each_in_time(taken):
            raced[binary] += samples
        if not favourite.can_run:
            return race(meter, leaders, deadline)
        if deadline.left > 0:
            leaders[:running] = sorted(leaders[:running], key=standing, reverse=True)
        running = (running + 1) // 2
    return [trial for trial in leaders if trial.binary.can_run]


def choose(
    meter: Meter, known_good: Sequence[Trial], ranked: Sequence[Trial], deadline: Deadline
) -> list[Trial]:
    """The winner, then those that take its place if it misbehaves.

    The first of the ``known_good`` trials wins, unless the next one or the best of the search is
    confirmed to be better.
    """
    standing: dict[Binary, Trial] = {}
    for each in known_good:
        standing.setdefault(each.binary, each)
    line = [each for each in standing.values() if each.binary.can_run]
    to_compare = len(line) * SAMPLES_TO_COMPARE * meter.score.sample_seconds
    others = [each for each in ranked if each.binary not in standing]
    best = race(meter, others, deadline.sooner(min(to_compare, deadline.left * 3 / 4)))
    line += best[:1]
    for left in range(len(line) - 1, 0, -1):
        current, challenger = line[0].binary, line[-left].binary
        until = deadline.within(deadline.left / left)
        if beats(meter, challenger, current, until, until):
            line[0], line[-left] = line[-left], line[0]
    working = (each for each in (*line, *best[1:]) if each.binary.can_run)
    return [each for each in working if each.binary is not meter.stock]


def beats(
    meter: Meter,
    challenger: Binary,
    current: Binary,
    deadline: Deadline,
    latest: Deadline,
    by: float = 1,
) -> bool:
    """Whether fresh samples confirm that the challenger is better ``by`` this factor.

    It also wins if the current binary fails.
    """
    fresh = _fresh(meter, challenger, current, SAMPLES_TO_COMPARE, deadline, latest)
    samples = list(map(meter.score.combine, fresh))
    return not current.can_run or (bool(samples) and statistics.estimate(samples).low > by)


def confirm(
    meter: Meter, binary: Binary, trials: int, deadline: Deadline, latest: Deadline
) -> list[Parts]:
    """Fresh samples beside stock; none if the binary misbehaves or time runs out too soon.

    Their number depends on the time left and on how many ``trials`` there were, never on their
    results. The first few may go on until ``latest``.
    """
    wanted = min(2 * (FEWEST_SAMPLES + trials), MOST_SAMPLES)
    fresh = _fresh(meter, binary, meter.stock, wanted, deadline, latest)
    binary.samples += map(meter.score.combine, fresh)
    return fresh


def is_close_call(estimate: statistics.Estimate) -> bool:
    """Whether a gain is so near the threshold that it should be measured again.

    Only lucky samples confirm such a gain, so they overstate it.
    """
    return estimate.low / ADOPTION_THRESHOLD < estimate.high / estimate.low


def _fresh(
    meter: Meter, binary: Binary, rival: Binary, wanted: int, deadline: Deadline, latest: Deadline
) -> list[Parts]:
    limits = (latest if number < FEWEST_SAMPLES else deadline for number in range(wanted))
    taken = list(each_in_time(meter.parts(binary, rival, 1, until) for until in limits))
    return [each[0] for each in taken] if all(taken) and len(taken) >= FEWEST_SAMPLES else []
