"""Choosing among the leaders and confirming the winner, on runs that the search never saw.

The best of many noisy trials is flattered, so nothing that the search measured is reported.
"""

from __future__ import annotations

import contextlib
import math

from smartcc.measure import statistics
from smartcc.measure.clock import Clock, OutOfTime
from smartcc.measure.statistics import Estimate, Sample
from smartcc.trials.loop import OK, Binary, Trial, Trials

ADOPTION_THRESHOLD = 1.01  # the whole interval must lie above this
FEWEST_SAMPLES, MOST_SAMPLES = 5, 30
_FINALISTS, _ROUNDS_PER_CUT, _TRIALS_PER_FINALIST = 6, 4, 3
_RACE_SAMPLES = _ROUNDS_PER_CUT * (5 + 3 + 2)
_SHARE_OF_BUDGET = 0.07  # for the race, and as much for the confirmation


def seconds_wanted(trials: Trials, budget: float) -> float:
    """The time to hold back from the search."""
    finalists = min(budget / trials.builder.seconds_to_build / _TRIALS_PER_FINALIST, _FINALISTS)
    samples = _RACE_SAMPLES * max(finalists - 1, 0) / (_FINALISTS - 1)
    to_race = min(samples * trials.timer.sample_seconds, _SHARE_OF_BUDGET * budget)
    return to_race + seconds_to_confirm(trials, budget)


def seconds_to_confirm(trials: Trials, budget: float) -> float:
    each = trials.timer.sample_seconds
    return max(min(MOST_SAMPLES * each, _SHARE_OF_BUDGET * budget), (FEWEST_SAMPLES + 2) * each)


def race(trials: Trials, clock: Clock) -> list[Trial]:
    """The trials that may beat stock, best first. The field is halved every few rounds.

    All run beside the search's leader, as near equals meet the host's load alike.
    """
    leaders = [each for each in trials.ranked() if each.binary.path and each.binary.score > 0]
    leaders = leaders[:_FINALISTS]
    each_sample = trials.timer.sample_seconds
    until = max(clock.left / 2, (FEWEST_SAMPLES + 2) * each_sample)
    affordable = (clock.left - until) / each_sample / _ROUNDS_PER_CUT
    running = min(len(leaders), int(affordable * 2 / 3) + 1)
    raced: dict[Binary, list[Sample]] = {trial.binary: [] for trial in leaders}
    favourite = next(iter(raced), trials.stock)

    def standing(trial: Trial) -> float:
        return statistics.gain(raced[trial.binary]) if trial.binary.outcome == OK else -math.inf

    with contextlib.suppress(OutOfTime):
        while running > 1 and clock.left - _ROUNDS_PER_CUT * (running - 1) * each_sample > until:
            # Whole rounds only, so that all meet the same load on the host.
            for trial in leaders[:running] * _ROUNDS_PER_CUT:
                if trial.binary is not favourite:
                    raced[trial.binary] += trials.duel(trial.binary, favourite, 1)
            leaders[:running] = sorted(leaders[:running], key=standing, reverse=True)
            running = (running + 1) // 2
    return [trial for trial in leaders if trial.binary.outcome == OK]


def confirm(trials: Trials, binary: Binary) -> Estimate | None:
    """A fresh estimate; None if the binary misbehaves or time runs out too soon.

    How many samples are taken depends on the clock and on the length of the search, which they
    should not dwarf; never on how they come out.
    """
    wanted = min(2 * (FEWEST_SAMPLES + len(trials.done)), MOST_SAMPLES)
    fresh: list[Sample] = []
    with contextlib.suppress(OutOfTime):
        while len(fresh) < wanted:
            if (sample := trials.sample(binary)) is None:
                return None
            fresh.append(sample)
    if len(fresh) < FEWEST_SAMPLES:
        return None
    binaries = {trial.binary for trial in trials.done.values()} | {binary}
    return statistics.estimate(fresh, statistics.unrest([s for b in binaries for s in b.samples]))
