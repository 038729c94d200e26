"""One registered program or project that the worker is working on."""

from __future__ import annotations

import contextlib
import shutil
import time
from collections.abc import Callable, Iterator
from contextlib import closing
from pathlib import Path

import psutil

from smartcc.errors import SmartccError
from smartcc.measure.clock import Clock
from smartcc.measure.workload import Workload
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.store import database, wakeup
from smartcc.store.registry import Registration, Registry
from smartcc.store.settings.lookup import Settings
from smartcc.tune.background import private_home, throttle
from smartcc.tune.job import Budget, Job
from smartcc.tune.progress import Progress
from smartcc.tune.strategies.options import Options

_SHORTEST_BUDGET = 60.0
_LONGEST_LINK = 3600.0


class Task:
    def __init__(self, registration: Registration, settings: Settings) -> None:
        self.registration, self.amount, self.home = registration, settings.amount, settings.home
        self.registry = Registry(settings.home)
        self.snapshot = self.registry.work(registration["program"]) / "snapshot"

    def attempt(self, step: Callable[[Task], None]) -> None:
        try:
            step(self)
        except Exception as error:  # no one is there to see it, so it goes in the log
            self.tell(f"failed: {error if isinstance(error, SmartccError) else repr(error)}")
            shutil.rmtree(self.snapshot, ignore_errors=True)

    def tell(self, state: str) -> None:
        self.registry.note(self.registration["program"], state=state)
        self.log(state)

    def log(self, text: str) -> None:
        self.registry.log(f"{self.registration['program']}: {text}")

    def was_linked(self) -> bool:
        """Whether an output was linked since the last look. It waits for those links to end."""
        return sum(map(self._take_notice, self.registration["outputs"])) > 0

    def _take_notice(self, output: str) -> bool:
        notice = Path(wakeup.notice(self.home, output))
        if not notice.exists():
            return False
        noted, taken = notice.stat().st_mtime, notice.rename(notice.with_suffix(".taken"))
        with contextlib.suppress(psutil.Error, ValueError):
            link = psutil.Process(int(taken.read_bytes()))
            # A process that is younger than the notice is another one that reuses the id.
            while link.create_time() < noted + 1 and time.time() < noted + _LONGEST_LINK:
                if link.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.05)
        taken.unlink()
        return True

    def _seconds_left(self) -> float:
        return self.amount("background_budget") - throttle.used_today(self.registry)

    def has_time(self) -> bool:
        least = (
            min(self.registration["budget"], self.amount("background_budget"), _SHORTEST_BUDGET) / 2
        )
        if self._seconds_left() < least:
            self.tell("waiting for a link on another day: today's budget is spent")
        return self._seconds_left() >= least

    @contextlib.contextmanager
    def job(self) -> Iterator[Job]:
        """Yield a job with a private home folder, whose clock stops while the machine is in use."""
        program, clock = self.registration["program"], Clock(self._seconds_left())
        seconds = min(self.registration["budget"], clock.seconds)

        def tell(reason: str) -> None:
            self.tell(f"waiting: {reason}" if reason else "tuning")

        with (
            private_home.in_use(self.home),
            throttle.only_while_idle(clock, self.registry, self.amount("background_busy"), tell),
            closing(database.connect(self.home)) as connection,
            closing(Cluster(self.registration["scheduler"], self.log)) as cluster,
            closing(Replay(self.home, clock)) as replay,
        ):
            yield Job(
                program,
                Workload(**self.registration["workload"]),
                Options.from_json(self.registration["options"]),
                Budget(clock, seconds, not self.registration.get("may_overrun", False)),
                replay,
                connection,
                cluster,
                Progress(clock, self.log, seconds),
                self.amount("disk_limit") / 4,
            )
