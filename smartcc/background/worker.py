"""The background worker: it tunes each registered program that was linked, and then exits."""

from __future__ import annotations

import contextlib
import fcntl
import math
import os
import shutil
import signal
import sys
import tempfile
import time
from contextlib import closing
from dataclasses import astuple
from pathlib import Path

import psutil

from smartcc.background import throttle
from smartcc.choosing.queries import Queries
from smartcc.errors import SmartccError
from smartcc.kd import database, housekeeping, wakeup
from smartcc.kd.registry import Registration, Registry
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.measure.workload import Workload
from smartcc.rebuild import snapshot
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.rebuild.replay import Replay
from smartcc.settings.lookup import Settings
from smartcc.strategies.options import Options
from smartcc.toolchain import digests
from smartcc.trials.cluster import Cluster
from smartcc.tune.job import Budget, Job
from smartcc.tune.progress import Progress
from smartcc.tune.report import Report
from smartcc.tune.stages import tune

_SHORTEST_BUDGET = 60.0
_LONGEST_LINK = 3600.0


def main() -> None:
    """The lock is held from the start. A link that finds it so counts on a last look after it."""
    os.set_inheritable(wakeup.LOCK_DESCRIPTOR, False)
    signal.signal(signal.SIGTERM, lambda number, frame: sys.exit(1))
    throttle.take_idle_priority()
    orphans.adopt()
    worker = Worker(Settings(dict(os.environ)))
    while True:
        worker.run()
        fcntl.flock(wakeup.LOCK_DESCRIPTOR, fcntl.LOCK_UN)
        if not (worker.has_notices() and wakeup.try_lock(wakeup.LOCK_DESCRIPTOR)):
            return
        os.ftruncate(wakeup.LOCK_DESCRIPTOR, 0)
        os.pwrite(wakeup.LOCK_DESCRIPTOR, b"%d" % os.getpid(), 0)


class Worker:
    def __init__(self, settings: Settings) -> None:
        self._amount, self._home = settings.amount, settings.home
        self._registry = Registry(settings.home)

    def has_notices(self) -> bool:
        outputs = (output for each in self._registry.registrations() for output in each["outputs"])
        return any(os.path.exists(wakeup.notice(self._home, output)) for output in outputs)

    def run(self) -> None:
        """Snapshots come first, as the user's files may change at any moment."""
        scratch = self._registry.folder / "scratch"
        shutil.rmtree(scratch, ignore_errors=True)
        tempfile.tempdir = self._home.make(wakeup.FOLDER, scratch.name)
        for step in (self._take_snapshot, self._tune):
            for registration in self._registry.registrations():
                try:
                    step(registration)
                except Exception as error:  # no one is there to see it, so it goes in the log
                    cause = str(error) if isinstance(error, SmartccError) else repr(error)
                    self._tell(registration, f"failed: {cause}")
                    shutil.rmtree(self._snapshot(registration), ignore_errors=True)
        housekeeping.keep_within(self._home, self._amount("disk_limit"))

    def _tell(self, registration: Registration, state: str) -> None:
        self._registry.note(registration["program"], state=state)
        self._registry.log(f"{registration['program']}: {state}")

    def _snapshot(self, registration: Registration) -> Path:
        return self._registry.work(registration["program"]) / "snapshot"

    def _take_snapshot(self, registration: Registration) -> None:
        if not sum(map(self._was_linked, registration["outputs"])):
            return
        folder = self._snapshot(registration)
        with closing(Replay(self._home, Clock(math.inf))) as replay:
            project = find_project(registration["file"], replay)
            if reason := self._reason_to_skip(registration, project):
                shutil.rmtree(folder, ignore_errors=True)
                return self._tell(registration, reason)
            partial, limit = replay.new_folder(), self._amount("disk_limit") / 2
            snapshot.take(project, [Workload(**registration["workload"])], replay, partial, limit)
            shutil.rmtree(folder, ignore_errors=True)
            folder.parent.mkdir(parents=True, exist_ok=True)
            partial.rename(folder)
        self._tell(registration, "took a snapshot after a link")

    def _was_linked(self, output: str) -> bool:
        """If so, this returns when the link has ended."""
        notice = Path(wakeup.notice(self._home, output))
        if not notice.exists():
            return False
        noted, taken = notice.stat().st_mtime, notice.rename(notice.with_suffix(".taken"))
        with contextlib.suppress(psutil.Error, ValueError):
            link = psutil.Process(int(taken.read_bytes()))
            # A process that is younger than the notice has only been given the link's id.
            while link.create_time() < noted + 1 and time.time() < noted + _LONGEST_LINK:
                if link.status() == psutil.STATUS_ZOMBIE:
                    break
                time.sleep(0.05)
        taken.unlink()
        return True

    def _reason_to_skip(self, registration: Registration, project: Project) -> str:
        queries = Queries(self._home)
        decided = filter(None, map(queries.decision, project.units))
        if any(each.is_native for each in decided):
            return "left alone: its units share an instruction set, which only `tune` may change"
        keys = {unit.digest() for unit in project.units}
        basis = self._registry.notes(registration["program"]).get("basis")
        if basis and all(
            key in keys and digests.of_files(*files) == content for key, *files, content in basis
        ):
            found = self._registry.notes(registration["program"]).get("found")
            return f"its hot code has not changed since it was tuned ({found})"
        return ""

    def _tune(self, registration: Registration) -> None:
        if not snapshot.exists(folder := self._snapshot(registration)):
            return
        daily = self._amount("background_budget")
        left = daily - throttle.used_today(self._registry)
        if left < min(registration["budget"], daily, _SHORTEST_BUDGET) / 2:
            state = "waiting for a link on another day: today's budget is spent"
            return self._tell(registration, state)
        program, seconds = registration["program"], min(registration["budget"], left)
        may_overrun = registration.get("may_overrun", False)
        clock = Clock(left)

        def say(text: str) -> None:
            self._registry.log(f"{program}: {text}")

        def tell(reason: str) -> None:
            self._tell(registration, f"waiting: {reason}" if reason else "tuning")

        with (
            throttle.only_while_idle(clock, self._registry, self._amount("background_busy"), tell),
            closing(database.connect(self._home)) as connection,
            closing(Cluster(registration["scheduler"], say)) as cluster,
            closing(Replay(self._home, clock)) as replay,
        ):
            copy = snapshot.load(folder, replay)
            copy.workloads[0].environment.update(registration["environment"])
            options = Options.from_json(registration["options"])
            budget, progress = (
                Budget(clock, seconds, not may_overrun),
                Progress(clock, say, seconds),
            )
            given = program, copy.workloads[0], options, budget, replay, connection, cluster
            report = tune(Job(*given, progress, self._amount("disk_limit") / 4), copy.project)
            if registration["output"]:
                shutil.copy(report.executable, registration["output"])
        basis = report.basis if report.settled else None
        self._registry.note(program, basis=basis, found=_found(report))
        shutil.rmtree(folder)
        self._tell(registration, ". ".join([f"done: {_found(report)}", *report.obstacles()]))


def _found(report: Report) -> str:
    if not report.adopted:
        return f"no gain was confirmed in {report.trials} trials"
    return "later builds are {:.3f}x as fast, 95% interval {:.3f} to {:.3f}".format(
        *astuple(report.estimate)
    )
