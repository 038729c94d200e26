"""A real use of a project as a run: a command that may run any of its outputs."""

from __future__ import annotations

import math
import shutil
from collections.abc import Iterator, Set
from dataclasses import replace

from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.suites.running import Patience
from smartcc.measure.suites.suite import Suite
from smartcc.measure.suites.verdicts import SuiteRun
from smartcc.measure.workload import OUT, TMP
from smartcc.toolchain import digests
from smartcc.tune.job import Job
from smartcc.tune.runs.run import OVERALL, Files, Pair
from smartcc.tune.runs.tests import FAILED_TEST, TestsRun, filled
from smartcc.tune.runs.tree import ProjectTree

VARIES = "output_varies"
_SLOWEST = 10  # times its first run, before it counts as hanging


class UseRun(TestsRun):
    """It must exit 0, and give stock's standard output and ``{out}`` if those never vary."""

    def __init__(self, job: Job, suite: Suite, tree: ProjectTree) -> None:
        self._out, self._tmp = job.replay.new_path(), job.replay.new_folder()
        command = filled(suite.command, {OUT: lambda: self._out, TMP: lambda: self._tmp})
        super().__init__(job, replace(suite, command=command), tree)
        self.command, self._patience = suite.command, Patience(math.inf, math.inf)
        self._of_stock: set[str] = set()

    def explore(self, as_new: Set[str], deadline: Deadline) -> set[str]:
        used = super().explore(as_new, deadline)
        assert self.first
        if self.first.status:
            raise SmartccError(f"`{self.command}` ends with exit status {self.first.status}.")
        self._of_stock.add(self._take_output())
        self._patience = Patience.of(max(_SLOWEST * self.first.wall, Patience.idle))
        return used

    @property
    def is_worth_timing(self) -> bool:
        return self.gives_verdicts

    def left_out(self) -> Iterator[tuple[str, str]]:
        yield from super().left_out()
        if len(self._of_stock) > 1:
            yield self.command, VARIES

    def _run(self, files: Files, step: str, deadline: Deadline) -> SuiteRun:
        done, output = super()._run(files, step, deadline), self._take_output()
        if files is self._stock:
            self._of_stock.add(output)
        elif self.parts and not done.status and output not in self._of_stock:
            if len(self._of_stock) == 1:  # it may print the time, which has moved on meanwhile
                self._run(self._stock, "on stock", deadline)
            if len(self._of_stock) == 1:
                raise Rejected(FAILED_TEST, f"changes the output of `{self.command}`")
        return done

    def _pair(self, stock: SuiteRun, new: SuiteRun) -> Pair:
        cost = super()._pair(stock, new)[OVERALL]
        return {OVERALL: cost, (self.command, ""): cost}

    def _take_output(self) -> str:
        """Return a digest of what the last run wrote, and clear the way for the next."""
        digest = digests.of_files("", [str(self._runner.output), str(self._out)])
        self._out.unlink(missing_ok=True)
        shutil.rmtree(self._tmp)
        self._tmp.mkdir()
        return digest
