"""``--objective size``: the trial loop compares bytes where it would compare seconds."""

from __future__ import annotations

from pathlib import Path

from smartcc.measure import builds, statistics
from smartcc.measure.clock import Clock
from smartcc.measure.statistics import Estimate, Sample
from smartcc.measure.timing import Timer
from smartcc.measure.workload import Workload
from smartcc.toolchain import elf

_TIMED_SAMPLES = 5


def size_of(main: Path) -> int:
    return sum(elf.loaded_size(str(file)) for file in builds.files(main))


class Sizer(Timer):
    def __init__(self, workload: Workload, stock: Path, scratch: Path, clock: Clock) -> None:
        super().__init__(workload, stock, scratch, clock)
        self._checked = {stock}

    @property
    def noise(self) -> float:
        return 0.0

    def sample(self, executable: Path, rival: Path | None = None) -> Sample:
        if executable not in self._checked:
            self.check(executable)
            self._checked.add(executable)
        return size_of(rival or self._stock), size_of(executable)

    def speedup(self, executable: Path) -> Estimate:
        """What the smaller build costs in time."""
        return statistics.estimate([Timer.sample(self, executable) for _ in range(_TIMED_SAMPLES)])
