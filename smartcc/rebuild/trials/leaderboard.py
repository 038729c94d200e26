"""Ranking binaries over a baseline, on as few samples as that takes."""

from __future__ import annotations

import math
import shutil
from pathlib import Path

from smartcc.measure import builds, ranking, statistics
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import PAIRED
from smartcc.measure.statistics import Sample
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import OK, Binary, Screening
from smartcc.toolchain import digests, elf

_MOST_SAMPLES = 6
_LOST_IN_ANY_LOAD = 0.2
_KEPT_EXECUTABLES = 24


class Leaderboard:
    """Ranks binaries against the ``baseline``, which is stock both here and on a cluster.

    Builds with the same code count as one binary.
    """

    def __init__(self, meter: Meter) -> None:
        self.meter, self.baseline = meter, meter.stock
        assert self.baseline.path
        self._binaries = {_code(self.baseline.path): self.baseline}
        self._beside_leader: list[tuple[Binary, Binary, list[Sample]]] = []

    @property
    def leader(self) -> Binary:
        runnable = (binary for binary in list(self._binaries.values()) if binary.path)
        return max(runnable, key=lambda binary: binary.score)

    @property
    def drift(self) -> float:
        return statistics.drift([s for binary in self._binaries.values() for s in binary.samples])

    def enter(self, build: Path, deadline: Deadline, samples: int | None) -> Binary:
        """Score a build and add it to the board.

        Without a number of ``samples``, it is sampled for as long as it may be the best.
        """
        if known := self._binaries.get(code := _code(build)):
            if known.path:
                shutil.rmtree(build.parent)
            known.path = known.path or build
            return known
        binary = Binary(build)
        self.meter.check_others(build, deadline)
        if samples is None:
            self._sample_while_close(binary, deadline)
        else:
            binary.samples = self.meter.samples(binary, self.baseline, samples, deadline)
            binary.standing = binary.gain
        self._binaries[code] = binary
        if samples is None and self._beside_leader:
            self._rank()
        return binary

    def enter_result(self, result: Screening) -> Binary:
        binary = Binary(None, result.outcome, result.samples, statistics.gain(result.samples))
        if result.code:
            return self._binaries.setdefault(("elsewhere", *result.code), binary)
        return self.baseline if result.outcome == OK else binary

    def result(self, binary: Binary) -> Screening:
        codes = (c for c, each in self._binaries.items() if each is binary is not self.baseline)
        return Screening(next(codes, ()), binary.outcome, binary.samples)

    def discard_losers(self) -> None:
        """Delete all but the best executables, since they can be large and only those run again."""
        ranked = sorted(self._binaries.values(), key=lambda binary: -binary.score)
        for binary in ranked[_KEPT_EXECUTABLES:]:
            if binary.path and binary is not self.baseline:
                shutil.rmtree(binary.path.parent)
                binary.path = None

    def _sample_while_close(self, binary: Binary, deadline: Deadline) -> None:
        """Sample a binary until it is clearly behind the leader, or has enough samples.

        A gain over the baseline moves with the machine's load by more than the leaders differ. So
        with paired timing a new binary runs beside the leader, and is ranked by that comparison.
        """
        meter, leader, noise = self.meter, self.leader, self.meter.score.noise
        is_direct = meter.harness.method == PAIRED and leader is not self.baseline
        binary.samples = meter.samples(binary, self.baseline, 1, deadline)  # the KD learns from it
        binary.standing = binary.gain
        if not binary.samples or (is_direct and binary.gain < leader.gain - _LOST_IN_ANY_LOAD):
            return
        rival, taken = (leader, list[Sample]()) if is_direct else (self.baseline, binary.samples)
        if is_direct:
            self._beside_leader.append((binary, leader, taken))
        while len(taken) < _MOST_SAMPLES:
            behind = leader.score - binary.standing
            if taken and behind > max(noise * (2 / math.sqrt(len(taken)) - 1), 0):
                return
            if not (more := meter.samples(binary, rival, 1, deadline)):
                return
            taken += more
            binary.standing = leader.score + statistics.gain(taken) if is_direct else binary.gain

    def _rank(self) -> None:
        numbers = {binary: number for number, binary in enumerate(self._binaries.values())}
        pairings = [
            *((each, self.baseline, each.samples) for each in numbers),
            *self._beside_leader,
        ]
        known = [(numbers[a], numbers[b], s) for a, b, s in pairings if s and a in numbers]
        found = ranking.fit_gains(len(numbers), known, self.meter.score.noise)
        for binary, standing in zip(numbers, found, strict=True):
            binary.standing = standing


def _code(main: Path) -> tuple[str, ...]:
    code = (digests.of_code(str(file)) for file in builds.files(main))
    return *code, *elf.needed(main.read_bytes())
