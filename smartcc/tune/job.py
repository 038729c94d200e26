"""What one ``tune`` is given."""

from __future__ import annotations

import math
import sqlite3
from dataclasses import dataclass

from smartcc.measure.clock import Clock, Deadline
from smartcc.measure.scoring import TIME
from smartcc.measure.workload import Workload
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.tune.progress import Progress
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.table import STRATEGIES, Strategy

USUAL_SECONDS = 300.0


@dataclass(frozen=True)
class Budget:
    """The time for a tune.

    Unless it ``is_fixed``, a first result may take more than ``seconds``.
    """

    clock: Clock
    seconds: float = USUAL_SECONDS
    is_fixed: bool = False

    @property
    def usual(self) -> Deadline:
        """The deadline for all optional work, which a result can do without."""
        return Deadline(self.clock, self.seconds)

    @property
    def latest(self) -> Deadline:
        return Deadline(self.clock, self.seconds if self.is_fixed else math.inf)


@dataclass(frozen=True)
class Job:
    """The inputs of one tune.

    ``program`` is as the user named it, and the cache may grow by ``room`` bytes.
    """

    program: str
    workload: Workload
    options: Options
    budget: Budget
    replay: Replay
    connection: sqlite3.Connection
    cluster: Cluster
    progress: Progress
    room: float

    @property
    def strategy(self) -> Strategy:
        return STRATEGIES[self.options.strategy]

    @property
    def is_timed(self) -> bool:
        return self.options.objective == TIME

    @property
    def starts_with_pgo_and_lto(self) -> bool:
        return self.is_timed and self.strategy.starts_with_pgo_and_lto
