"""The fourth and fifth stages: every run checks a build, and times it if it can.

Nothing is stored that has not passed here.
"""

from __future__ import annotations

import os
from collections.abc import Callable, Sequence
from dataclasses import dataclass, field

from smartcc.measure import statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import OutOfTime
from smartcc.measure.statistics import Estimate, Sample
from smartcc.measure.suites.suite import USE
from smartcc.rebuild.counting import Profile
from smartcc.toolchain import digests
from smartcc.tune import blending
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.runs.run import OVERALL, Files, Pair, Run, Timed

SLOWER = "slower"
FEWEST_PAIRS, _USUAL_PAIRS, _MOST_PAIRS = 5, 12, 36
_FEWEST_TO_CONFIRM, _MOST_TO_CONFIRM = 6, 24
_SHARE_TO_TIME = 0.1  # of the budget, for each batch of pairs beyond the fewest
_CHANCE_OF_A_FALSE_ALARM = 0.01
# With too few pairs for an interval, a run is suspect if each pair was slower by so much. The wall
# time of one test varies far more than the CPU time of a whole suite.
_SUSPECT_RUN, _SUSPECT_TEST, _JITTER_SECONDS = 1.02, 1.25, 0.01
# Tests of other code than real use runs may lose this much for its sake.
_SLOWEST_FOR_OTHER_CODE, _SAME_CODE, _NOTABLE_SHARE = 0.85, 0.6, 0.1
_ENOUGH_COVERAGE, _ENOUGH_WORK = 1 / 3, 1_000_000


@dataclass(frozen=True)
class Timing:
    """A run's ``overall`` speed-up over stock, from its ``samples``, and that of ``each`` part."""

    run: Run
    overall: Estimate
    each: dict[Timed, Estimate]
    samples: list[Sample]


@dataclass(frozen=True)
class Measured:
    """Fresh pairs that a search has taken of a run, and how far the machine's load varied."""

    run: Run | None = None
    pairs: list[Pair] = field(default_factory=list)
    drift: float = 0.0


class Judge:
    def __init__(self, job: Job, runs: Sequence[Run]) -> None:
        self._job, self._runs = job, runs
        self._rejected: dict[tuple[str, ...], Rejected] = {}

    def judge(self, files: Files, measured: Measured | None = None) -> list[Timing]:
        """Check and time a build with every run, and return the timings, those of real use first.

        Raises Rejected if the build is wrong or slower in any run, and OutOfTime if the budget ends
        before that is known.
        """
        code = tuple(digests.of_code(os.fspath(file)) for file in files.values())
        if code in self._rejected:
            raise self._rejected[code]
        try:
            for run in self._runs:
                run.check(files, self._job.budget.latest)
            timings = [self._time(run, files, measured or Measured()) for run in self._runs]
        except Rejected as rejection:
            self._rejected[code] = rejection
            raise
        return sorted(filter(None, timings), key=lambda each: not each.run.is_real_use)

    def seconds_to_judge(self, without: Run | None) -> float:
        """Return the time that a search must leave for judging.

        It has already timed ``without``.
        """
        share = _SHARE_TO_TIME * self._job.budget.seconds

        def seconds(run: Run) -> float:
            if not run.is_worth_timing:
                return run.pair_seconds
            pair = run.pair_seconds
            return max(min(_USUAL_PAIRS * pair, share), (FEWEST_PAIRS + 2) * pair)

        return sum(seconds(run) for run in self._runs if run is not without)

    def _time(self, run: Run, files: Files, measured: Measured) -> Timing | None:
        """Time a run, and judge each of its commands and tests by itself.

        Returns None if there are too few pairs for a figure.
        """
        pairs = measured.pairs if run is measured.run else []
        if not pairs and run.is_worth_timing:
            pairs = self._take(run, files, FEWEST_PAIRS, _MOST_PAIRS, _give_a_figure)
        if suspects := self._suspects(run, pairs or run.pairs_at_hand()):
            self._require_not_slower(run, files, suspects, pairs)
        if len(pairs) < FEWEST_PAIRS:
            return None

        def estimate(timed: Timed) -> Estimate:
            samples = _samples(pairs, timed)
            drift = measured.drift if run is measured.run else statistics.drift(samples)
            return statistics.estimate(samples, drift)

        each = {timed: estimate(timed) for timed in _in_all(pairs)}
        return Timing(run, each.pop(OVERALL), each, _samples(pairs, OVERALL))

    def _take(
        self, run: Run, files: Files, fewest: int, most: int, suffice: Callable[[list[Pair]], bool]
    ) -> list[Pair]:
        """Beyond the ``fewest``, pairs are taken until they ``suffice`` or the time is used up.

        There are fewer if the run stops giving any.
        """
        latest, pairs = self._job.budget.latest, list[Pair]()
        until = latest.within(_SHARE_TO_TIME * self._job.budget.seconds)
        while len(pairs) < most and not suffice(pairs):
            is_optional = len(pairs) >= fewest
            pair = (
                in_time(run.take_pair, files, until)
                if is_optional
                else run.take_pair(files, latest)
            )
            if not pair:
                break
            pairs.append(pair)
        return pairs

    def _suspects(self, run: Run, pairs: Sequence[Pair]) -> list[Timed]:
        """The commands and tests that seem slower than the run allows."""
        judged = [timed for timed in _in_all(pairs) if timed != OVERALL and not timed[1]]
        if not (slowest := self._slowest(run)):
            return []
        if len(pairs) >= FEWEST_PAIRS:
            return [t for t in judged if statistics.estimate(_samples(pairs, t)).speedup < slowest]

        def is_slower(timed: Timed, pair: Pair) -> bool:
            stock, new = pair[timed]
            margin = _SUSPECT_RUN if pair[timed] == pair[OVERALL] else _SUSPECT_TEST
            return new - _JITTER_SECONDS > max(margin, 1 / slowest) * stock

        return [timed for timed in judged if all(is_slower(timed, pair) for pair in pairs)]

    def _require_not_slower(
        self, run: Run, files: Files, suspects: list[Timed], first: list[Pair]
    ) -> None:
        """Raise Rejected if fresh pairs confirm that a suspect is slower.

        They must be fresh, because among many figures some look slow by chance.
        """
        try:
            if len(first) >= FEWEST_PAIRS:
                pairs = self._take(
                    run, files, _FEWEST_TO_CONFIRM, _MOST_TO_CONFIRM, lambda _: False
                )
            else:
                pairs = self._take_while_slower(run, files, suspects)
        except OutOfTime:
            if len(pairs := first) < FEWEST_PAIRS:
                raise
        tail = _CHANCE_OF_A_FALSE_ALARM / len(suspects)
        for timed in (each for each in _in_all(pairs) if each in suspects):
            found = statistics.estimate(_samples(pairs, timed), tail=tail)
            if len(pairs) >= FEWEST_PAIRS and found.high < self._slowest(run):
                raise Rejected(SLOWER, f"is confirmed slower on `{timed[0]}`")

    def _take_while_slower(self, run: Run, files: Files, suspects: list[Timed]) -> list[Pair]:
        """Take pairs of a run that may be long, and return none as soon as no suspect is slower."""
        pairs: list[Pair] = []
        while len(pairs) < _FEWEST_TO_CONFIRM:
            pairs.append(run.take_pair(files, self._job.budget.latest))
            if not set(suspects).intersection(self._suspects(run, pairs)):
                return []
        return pairs

    def _slowest(self, run: Run) -> float:
        """Return the lowest speed, relative to stock, that a run may have.

        A recording cannot be timed, so tests that run the same code keep their usual limit in its
        place. Tests of other code may lose more.
        """
        kinds = (blending.RECORDING, USE)
        recorded = [part for each in self._runs for part in each.parts if part.kind in kinds]
        if run.is_real_use or not recorded:
            return run.slowest
        work = sum(part.work for part in run.parts)
        notable = (part for part in run.parts if part.work >= _NOTABLE_SHARE * work)
        overlaps = (blending.overlap(part, other) for part in notable for other in recorded)
        return run.slowest if max(overlaps, default=0) >= _SAME_CODE else _SLOWEST_FOR_OTHER_CODE


def is_enough_untimed(runs: Sequence[Run], profile: Profile) -> bool:
    """Whether a profile may be adopted with no figure for its speed.

    Tests must reach a third of the functions. A recording need only do more than start the program.
    """
    recorded = (part for run in runs for part in run.parts if part.kind == blending.RECORDING)
    return profile.coverage >= _ENOUGH_COVERAGE or sum(p.work for p in recorded) >= _ENOUGH_WORK


def _give_a_figure(pairs: list[Pair]) -> bool:
    """Whether the pairs give a precise figure, which on a noisy machine takes more than usual."""
    if len(pairs) < _USUAL_PAIRS:
        return False
    return statistics.estimate(_samples(pairs, OVERALL)).is_precise


def _in_all(pairs: Sequence[Pair]) -> list[Timed]:
    return [timed for timed in pairs[0] if all(timed in pair for pair in pairs)] if pairs else []


def _samples(pairs: Sequence[Pair], timed: Timed) -> list[Sample]:
    return [pair[timed] for pair in pairs]
