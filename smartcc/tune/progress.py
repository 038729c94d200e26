"""How far a ``tune`` has come, for whoever watches it and for its report."""

from __future__ import annotations

import math
import threading
from collections.abc import Callable
from dataclasses import dataclass

from smartcc.measure.clock import Clock
from smartcc.rebuild.trials.leaderboard import Leaderboard


class Progress:
    """The state of a running tune.

    The current ``step`` should end when the clock shows ``step_ends``, and the tune at ``ends``
    if it ``has_end``.
    """

    def __init__(self, clock: Clock, say: Callable[[str], None], ends: float) -> None:
        self.clock, self.say, self.ends = clock, say, ends
        self.step, self.step_ends = "checking the workload", 0.0
        self.has_end = True
        self.first_result = 0.0  # when one is expected, once that is known
        self.trials, self.earlier_trials, self.best = 0, 0, 1.0
        self.history: list[tuple[float, float]] = []
        self.milestones: dict[str, float] = {}
        self.on_trial: Callable[[], None] = lambda: None
        self._lock = threading.Lock()

    def begin(self, step: str, seconds: float) -> None:
        self.step, self.step_ends = step, self.clock.spent + seconds
        self.ends = max(self.ends, self.step_ends)

    def reach(self, milestone: str) -> bool:
        """Record a milestone, and return whether it is reached for the first time."""
        with self._lock:
            is_new = milestone not in self.milestones
            self.milestones.setdefault(milestone, round(self.clock.spent, 2))
        return is_new


@dataclass(frozen=True)
class Counter:
    """Counts the trials of a leaderboard, and notes the best speed-up so far."""

    progress: Progress

    def started(self) -> None:
        if self.progress.reach("first_trial_started") and (count := self.progress.earlier_trials):
            self.progress.say(f"going on from the results of {count} earlier trials")

    def finished(self, board: Leaderboard) -> None:
        progress = self.progress
        progress.reach("first_trial_finished")
        progress.trials += 1
        progress.best = round(math.exp(max(board.leader.score, 0.0)), 4)
        if not progress.history or progress.history[-1][1] != progress.best:
            progress.history.append((round(progress.clock.spent, 2), progress.best))
        progress.on_trial()
