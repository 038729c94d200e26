"""Scoring a build beside a rival. A way to score is a class here and a row of SCORES."""

from __future__ import annotations

import math
import random
from collections.abc import Callable, Sequence
from pathlib import Path
from statistics import geometric_mean
from typing import NamedTuple

from smartcc.measure import builds
from smartcc.measure.checking import WRONG_OUTPUT, Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import PAIRED, SOLO, Harness
from smartcc.measure.running import Execution
from smartcc.measure.statistics import Sample
from smartcc.toolchain import elf

TIME, SIZE = "time", "size"
Part = tuple[int, str]  # a command's number, and a case that it reports, if it has several
Parts = dict[Part, Sample]
_NOISE = {PAIRED: 0.015, SOLO: 0.1}
_SHORTEST_SAMPLE, _MOST_REPEATS = 0.03, 10


class Sizes(NamedTuple):
    """A number of bytes with the stock build, and with another."""

    stock: int
    tuned: int

    def __str__(self) -> str:
        change = f" ({self.tuned / self.stock - 1:+.0%})" if self.stock else ""
        return f"{self.tuned:,} bytes, from stock's {self.stock:,}{change}"


class Score:
    """A way to compare the cost of two builds.

    ``noise`` is the usual standard deviation of a sample's log ratio, and ``sample_seconds`` is the
    time that one sample takes.
    """

    def __init__(self, harness: Harness) -> None:
        self._harness, self._random = harness, random.Random(0)
        self._weights = harness.runner.workload.weights
        self.noise, self.sample_seconds = _NOISE[harness.method], 2 * harness.seconds

    def parts(self, build: Path, rival: Path, deadline: Deadline) -> Parts:
        """Return the rival's and the build's cost for each part.

        Raises Rejected if either build fails or gives wrong output.
        """
        raise NotImplementedError

    def combine(self, parts: Parts) -> Sample:
        """The geometric mean of the commands, by their weights."""
        commands = by_command(parts)
        weights = self._weights or [1.0] * len(commands)
        logs = [
            sum(w * math.log(each[side]) for w, each in zip(weights, commands, strict=False))
            for side in (0, 1)
        ]
        return math.exp(logs[0] / sum(weights)), math.exp(logs[1] / sum(weights))

    def sample(self, build: Path, rival: Path, deadline: Deadline) -> Sample:
        return self.combine(self.parts(build, rival, deadline))

    def _runs(self, build: Path, rival: Path, deadline: Deadline) -> list[Execution]:
        """Run both builds, at once or in random order. The rival's run is returned first."""
        harness, way = self._harness, self._random.choice((1, -1))
        pair = (rival, build)[::way]
        if harness.method == PAIRED:
            return harness.run(pair, deadline)[::way]
        return [harness.run([each], deadline)[0] for each in pair][::way]


class Time(Score):
    """Costs are seconds.

    Two processes that share one core take turns every few milliseconds and so meet the same noise.
    Where a workload allows that, the pair's CPU times are compared; otherwise the two run one after
    the other, and wall times are compared. For a server it is always its CPU time.
    """

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness)
        self._repeats = min(math.ceil(_SHORTEST_SAMPLE / harness.seconds), _MOST_REPEATS)
        self.sample_seconds *= self._repeats

    def parts(self, build: Path, rival: Path, deadline: Deadline) -> Parts:
        started = deadline.clock.spent
        pairs = [
            [
                [part.cpu if self._harness.times_the_cpu else part.wall for part in run.parts]
                for run in self._runs(build, rival, deadline)
            ]
            for _ in range(self._repeats)
        ]
        self.sample_seconds += (deadline.clock.spent - started - self.sample_seconds) / 4

        def mean(side: int, number: int) -> float:
            return round(max(sum(pair[side][number] for pair in pairs) / len(pairs), 1e-6), 6)

        return {(n, ""): (mean(0, n), mean(1, n)) for n in range(len(pairs[0][0]))}

    def combine(self, parts: Parts) -> Sample:
        """Combine the commands by their weights, or add up their times if there are none."""
        if self._weights:
            return super().combine(parts)
        return sum(each[0] for each in parts.values()), sum(each[1] for each in parts.values())


class Printed(Score):
    """Costs are the figures that the workload prints, each relative to its first value."""

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness)
        self._scales: dict[Part, float] = {}

    def parts(self, build: Path, rival: Path, deadline: Deadline) -> Parts:
        started = deadline.clock.spent
        theirs, ours = map(self._costs, self._runs(build, rival, deadline))
        self.sample_seconds += (deadline.clock.spent - started - self.sample_seconds) / 4
        scales = self._scales = self._scales or theirs
        for costs, file in ((theirs, rival), (ours, build)):
            if costs.keys() != scales.keys():
                raise Rejected(WRONG_OUTPUT, "did not print all of its figures", file)
        return {part: (theirs[part] / scale, ours[part] / scale) for part, scale in scales.items()}

    def _costs(self, run: Execution) -> dict[Part, float]:
        assert self._harness.figure
        found = (self._harness.figure.costs(run.printed(n)) for n in range(len(run.parts)))
        return {(n, case): cost for n, costs in enumerate(found) for case, cost in costs.items()}


class Size(Score):
    """Costs are bytes of code and data. Each build runs once, to be checked."""

    def __init__(self, harness: Harness) -> None:
        super().__init__(harness)
        self._checked, self.noise, self._weights = {harness.stock}, 0.0, ()
        self.sample_seconds = harness.seconds

    def parts(self, build: Path, rival: Path, deadline: Deadline) -> Parts:
        if build not in self._checked:
            self._harness.run([build], deadline)
            self._checked.add(build)
        return {(0, ""): (size_of(rival), size_of(build))}


def speed(harness: Harness) -> Score:
    return Printed(harness) if harness.figure else Time(harness)


SCORES: dict[str, Callable[[Harness], Score]] = {TIME: speed, SIZE: Size}


def by_command(parts: Parts) -> Sequence[Sample]:
    """Return one sample for each command: the geometric mean of its cases."""
    cases: dict[int, list[Sample]] = {}
    for (number, _), sample in parts.items():
        cases.setdefault(number, []).append(sample)
    return [
        (geometric_mean(s[0] for s in each), geometric_mean(s[1] for s in each))
        for each in cases.values()
    ]


def size_of(build: Path) -> int:
    return sum(elf.loaded_size(str(file)) for file in builds.files(build))


def is_mostly_start_up(harness: Harness) -> bool:
    return harness.seconds < _SHORTEST_SAMPLE / _MOST_REPEATS
