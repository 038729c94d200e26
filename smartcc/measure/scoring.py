"""Scoring a build beside a rival. A way to score is a class here and a row of SCORES."""

from __future__ import annotations

import math
import random
from collections.abc import Callable
from pathlib import Path
from typing import Protocol

from smartcc.measure import builds
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import PAIRED, SOLO, Harness
from smartcc.measure.statistics import Sample
from smartcc.toolchain import elf

TIME, SIZE = "time", "size"
_NOISE = {PAIRED: 0.015, SOLO: 0.1}
_SHORTEST_SAMPLE, _MOST_REPEATS = 0.03, 10


class Score(Protocol):
    noise: float  # the usual deviation of one sample's log ratio
    sample_seconds: float  # the wall time that one sample takes

    def sample(self, build: Path, rival: Path, deadline: Deadline) -> Sample:
        """The rival's cost, then the build's. Raises Rejected if either misbehaves."""


class Time:
    """Costs are seconds.

    Two processes that share one core take turns every few milliseconds and so meet the same noise.
    Where a workload allows that, the pair's CPU times are compared; otherwise the two run one after
    the other in random order, and wall times are compared.
    """

    def __init__(self, harness: Harness) -> None:
        self._harness, self._random = harness, random.Random(0)
        self._repeats = min(math.ceil(_SHORTEST_SAMPLE / harness.seconds), _MOST_REPEATS)
        self.noise = _NOISE[harness.method]
        self.sample_seconds = 2 * self._repeats * harness.seconds

    def sample(self, build: Path, rival: Path, deadline: Deadline) -> Sample:
        started = deadline.clock.spent
        pairs = [self._pair((rival, build), deadline) for _ in range(self._repeats)]
        self.sample_seconds += (deadline.clock.spent - started - self.sample_seconds) / 4
        seconds = [max(sum(side) / len(pairs), 1e-6) for side in zip(*pairs, strict=True)]
        return round(seconds[0], 6), round(seconds[1], 6)

    def _pair(self, pair: tuple[Path, Path], deadline: Deadline) -> list[float]:
        way = self._random.choice((1, -1))
        if self._harness.method == PAIRED:
            seconds = [run.finished.cpu for run in self._harness.run(pair[::way], deadline)]
        else:
            seconds = [self._harness.run([each], deadline)[0].finished.wall for each in pair[::way]]
        return seconds[::way]


class Size:
    """Costs are bytes of code and data. Each build runs once, to be checked."""

    noise = 0.0

    def __init__(self, harness: Harness) -> None:
        self._harness, self._checked = harness, {harness.stock}
        self.sample_seconds = harness.seconds

    def sample(self, build: Path, rival: Path, deadline: Deadline) -> Sample:
        if build not in self._checked:
            self._harness.run([build], deadline)
            self._checked.add(build)
        return size_of(rival), size_of(build)


SCORES: dict[str, Callable[[Harness], Score]] = {TIME: Time, SIZE: Size}


def size_of(build: Path) -> int:
    return sum(elf.loaded_size(str(file)) for file in builds.files(build))


def is_mostly_start_up(harness: Harness) -> bool:
    return harness.seconds < _SHORTEST_SAMPLE / _MOST_REPEATS
