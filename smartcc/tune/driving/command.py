"""Running the project's own build command, as stock or with a plan."""

from __future__ import annotations

import contextlib
import math
import os
import shlex
import shutil
from collections.abc import Iterator, Mapping, Sequence
from dataclasses import dataclass
from pathlib import Path
from sqlite3 import Connection

from smartcc.commands import driven
from smartcc.measure.clock import Deadline
from smartcc.measure.suites.running import Patience, SuiteRunner
from smartcc.measure.suites.suite import BUILD, Suite
from smartcc.measure.suites.verdicts import SuiteRun
from smartcc.store import database
from smartcc.store.home import Home
from smartcc.tune.job import Job

# A build with a plan may take this many times as long as stock's before it counts as hanging.
_SLOWEST = 10


class CommandFailed(Exception):
    """A command of the user's build fails as stock. Its output is in the log."""

    def __init__(self, command: str, status: int) -> None:
        self.command, self.status = command, status if status > 0 else 128 - status


@dataclass(frozen=True)
class Pass:
    """One run of the command. Its compiler calls have reported to ``folder``."""

    result: SuiteRun
    folder: str

    @property
    def outputs(self) -> list[str]:
        return driven.outputs(self.folder)

    def kept(self, path: str) -> str:
        """Where the file is that a compiler call wrote at this path."""
        return driven.kept_root(self.folder) + path


class ProjectCommand:
    """A command that runs in the job's folder and environment. ``log`` has its last output."""

    def __init__(self, job: Job, words: Sequence[str], log: Path) -> None:
        self.words, self.text, self.log = words, shlex.join(words), log
        self._job, self._seconds = job, math.inf
        self._compiles, self._plan_folder = job.replay.new_folder(), ""

    def as_stock(
        self, step: str, variables: Mapping[str, str], part: Sequence[str] | None = None
    ) -> Pass:
        """Run it, or a command for a ``part`` of its work, with stock compiles."""
        return self._run(step, self._new_folder(keeps_files=False), variables, part)

    def require_stock(self, step: str, keeps_files: bool = False) -> Pass:
        """Run it as stock, for as long as it takes, or raise CommandFailed."""
        self._seconds = math.inf
        done = self._run(step, self._new_folder(keeps_files), {})
        if done.result.status:
            raise CommandFailed(self.text, done.result.status)
        self._seconds = done.result.wall
        return done

    @contextlib.contextmanager
    def new_plan(self) -> Iterator[Connection]:
        """Yield an empty KD, for the plan that the next run ``with_plan`` gets."""
        self._plan_folder = self._new_folder(keeps_files=True)
        with contextlib.closing(database.connect(Home(self._plan_folder))) as connection:
            yield connection

    def with_plan(self, variables: Mapping[str, str]) -> Pass:
        return self._run("building with the result", self._plan_folder, variables)

    def _new_folder(self, keeps_files: bool) -> str:
        folder = self._job.replay.new_folder()
        (folder / driven.COMPILES).symlink_to(self._compiles)
        if keeps_files:
            (folder / driven.KEPT).mkdir()
        return str(folder)

    def _run(
        self,
        step: str,
        folder: str,
        variables: Mapping[str, str],
        part: Sequence[str] | None = None,
    ) -> Pass:
        job, clock = self._job, self._job.budget.clock
        job.progress.say(step if part else f"{step}: {self.text}")
        job.progress.begin(step, self._seconds if self._seconds < math.inf else 0)
        suite = Suite(
            f"exec {shlex.join(part or self.words)} 2>&1", job.workload.folder, kind=BUILD
        )
        runner = SuiteRunner(suite, job.workload.environment, job.replay.new_folder())
        patience = Patience.of(max(_SLOWEST * self._seconds, Patience.idle))
        try:
            with clock.uncounted():
                result = runner.run(
                    {**variables, driven.VARIABLE: folder}, patience, Deadline(clock)
                )
        finally:
            if os.path.exists(runner.output) and not part:
                shutil.move(runner.output, self.log)
        return Pass(result, folder)
