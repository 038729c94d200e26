"""The one trial loop: build each plan ahead of its turn, and enter it on a leaderboard."""

from __future__ import annotations

from collections import deque
from collections.abc import Callable, Generator, Iterable, Mapping
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import count, islice
from pathlib import Path
from typing import Protocol

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.trial import OK, Binary, Screening, Trial
from smartcc.toolchain.unit import Unit

_SPARE_BUILDS = 1  # so that no core waits for one slow build at the head of the line
_Built = tuple[Path, Mapping[Unit, str]] | Screening


class Workers(Protocol):
    """Other machines that can run trials. ``count`` is their number."""

    count: int

    def screen(
        self, plan: Plan, board: Leaderboard, samples: int | None, deadline: Deadline
    ) -> Screening | None:
        """Return a plan's result from a worker, or None if it must be tried here."""


class Observer(Protocol):
    def started(self) -> None: ...

    def finished(self, board: Leaderboard) -> None: ...


class Trials:
    """Tries plans.

    ``done`` has each that was tried, and one with a ``stored`` result is not built.
    """

    def __init__(
        self,
        bench: Bench,
        board: Leaderboard,
        workers: Workers | None = None,
        observer: Observer | None = None,
        stored: Callable[[Plan], Screening | None] = lambda plan: None,
    ) -> None:
        self.board, self.done = board, dict[Plan, Trial]()
        self._bench, self._workers, self._observer, self._stored = bench, workers, observer, stored
        self._ranks, self.cores = count(1), bench.builder.cores.count

    def run(
        self, plans: Iterable[Plan], deadline: Deadline, samples: int | None = None
    ) -> Generator[Trial]:
        """Yield each plan's trial, in order, while the next few are being built.

        Without a number of ``samples``, a plan that has clearly lost is dropped early.
        """
        upcoming = iter(plans)
        depth = self.cores + _SPARE_BUILDS + (self._workers.count if self._workers else 0)
        building: deque[tuple[Plan, Future[_Built] | None]] = deque()
        with ThreadPoolExecutor(depth) as pool, deadline.for_threads() as until:
            while True:
                for plan in islice(upcoming, depth - len(building)):
                    is_known = plan in self.done or any(plan == each for each, _ in building)
                    job = self._build, plan, next(self._ranks), samples, until
                    needless = is_known or plan == Plan()
                    building.append((plan, None if needless else pool.submit(*job)))
                if not building:
                    return
                plan, build = building.popleft()
                if is_new := plan not in self.done:
                    self.done[plan] = self._finish(plan, build, samples, deadline)
                try:
                    yield self.done[plan]
                finally:  # report a trial only after the caller has had the chance to store it
                    if is_new and self._observer:
                        self._observer.finished(self.board)

    def one(self, plan: Plan, deadline: Deadline, samples: int | None = None) -> Trial:
        (trial,) = self.run([plan], deadline, samples)
        return trial

    def ranked(self) -> list[Trial]:
        """One trial for each working binary other than the baseline, best first."""
        first = {trial.binary: trial for trial in reversed(self.done.values())}
        first.pop(self.board.baseline, None)
        working = (trial for trial in first.values() if trial.binary.outcome == OK)
        return sorted(working, key=lambda trial: -trial.binary.score)

    def _build(self, plan: Plan, rank: int, samples: int | None, deadline: Deadline) -> _Built:
        if result := self._stored(plan):
            return result
        if self._observer:
            self._observer.started()
        if self._workers and (result := self._workers.screen(plan, self.board, samples, deadline)):
            return result
        return self._bench.build(plan, deadline, rank)

    def _finish(
        self, plan: Plan, build: Future[_Built] | None, samples: int | None, deadline: Deadline
    ) -> Trial:
        try:
            if isinstance(built := build.result() if build else None, Screening):
                return Trial(plan, self.board.enter_result(built))
            if built:
                return Trial(plan, self.board.enter(built[0], deadline, samples), built[1])
        except Rejected as rejection:
            return Trial(plan, Binary(None, rejection.outcome, fault=str(rejection)))
        return Trial(plan, self.board.baseline)
