"""Timing a build beside stock, after checking that it gives stock's result.

Two processes that share one core take turns every few milliseconds and so meet the same noise.
Where a workload allows that, the pair's CPU times are compared; otherwise the two run one after
the other in random order, and wall times are compared.
"""

from __future__ import annotations

import errno
import math
import random
from collections.abc import Collection, Mapping
from pathlib import Path

from smartcc.errors import SmartccError, complaint
from smartcc.measure import builds, processes, tree
from smartcc.measure.clock import Clock
from smartcc.measure.processes import Finished, Limits
from smartcc.measure.statistics import Sample
from smartcc.measure.workload import Result, Run, Workload

AUTO, PAIRED, SOLO = "auto", "paired", "solo"
CRASHED, WRONG_OUTPUT = "crashed", "wrong_output"
# The usual deviation of one sample's log ratio, for deciding when a trial has clearly lost.
_NOISE = {PAIRED: 0.015, SOLO: 0.1}
_SHORTEST_SAMPLE = 0.03
_MOST_REPEATS = 10
_FEWEST_RUNS = 12  # a budget must hold this many runs for a search to confirm anything


class Rejected(Exception):
    """A build that failed, or did not do what stock does. ``outcome`` is a short fixed name."""

    def __init__(self, outcome: str, detail: str) -> None:
        super().__init__(detail)
        self.outcome = outcome


class Timer:
    def __init__(self, workload: Workload, stock: Path, scratch: Path, clock: Clock) -> None:
        self._workload, self._stock, self._scratch, self._clock = workload, stock, scratch, clock
        self._random = random.Random(0)
        self._limits = Limits(max(clock.left / _FEWEST_RUNS, 1.0))
        self._expected: Result | None = None
        self._repeats = 1
        self.method = SOLO
        self.stock_seconds = 0.0
        self.sample_seconds = 0.0  # the wall time that one sample takes

    @property
    def noise(self) -> float:
        return _NOISE[self.method]

    @property
    def is_mostly_start_up(self) -> bool:
        return self.stock_seconds < _SHORTEST_SAMPLE / _MOST_REPEATS

    def calibrate(self, method: str, ignored: Collection[str] = ()) -> None:
        """Learn stock's result, make sure that it repeats, and choose how to time."""
        workload = self._workload
        if method == PAIRED and (workload.prepare or not processes.CAN_PIN):
            cause = "--prepare is given" if workload.prepare else "this system cannot pin to a core"
            raise SmartccError(f"paired timing is impossible when {cause}; use --timing solo.")
        before = None if workload.prepare else tree.snapshot(workload.folder, ignored)
        try:
            first = self._run_stock(watch=True)
        except OSError as error:
            if error.errno != errno.ENOEXEC:
                raise
            name = workload.argv[0]
            raise SmartccError(f"{name} cannot run on this machine; tune a native build.") from None
        if before is not None:
            self._refuse_changes(tree.changes(before, tree.snapshot(workload.folder, ignored)))
        second = self._run_stock()
        self.stock_seconds = min(first.wall, second.wall)
        memory = min(4 * first.memory + (1 << 30), self._limits.memory)
        self._limits = Limits(10 * max(first.wall, second.wall) + 2, memory)
        self._repeats = min(math.ceil(_SHORTEST_SAMPLE / self.stock_seconds), _MOST_REPEATS)
        self.sample_seconds = 2 * self._repeats * self.stock_seconds
        if method == AUTO:
            suits = processes.CAN_PIN and not workload.prepare and _is_one_busy_thread(first)
            method = PAIRED if suits and self._can_run_twice_at_once() else SOLO
        self.method = method

    def check(self, executable: Path, variables: Mapping[str, str] | None = None) -> None:
        """Run a build once, and raise Rejected unless it gives stock's result."""
        self._run_alone(executable, variables=variables)

    def sample(self, executable: Path, rival: Path | None = None) -> Sample:
        """Stock's seconds, or with paired timing a rival's, and then the executable's."""
        started = self._clock.spent
        # Where a file's pages lie in memory biases its time, so each sample gets new copies.
        stock = builds.copy(rival or self._stock, self._scratch / "exe-a")
        trial = builds.copy(executable, self._scratch / "exe-b")
        pairs = [self._pair(stock, trial) for _ in range(self._repeats)]
        self.sample_seconds += (self._clock.spent - started - self.sample_seconds) / 4
        seconds = [max(sum(side) / len(pairs), 1e-6) for side in zip(*pairs, strict=True)]
        return round(seconds[0], 6), round(seconds[1], 6)

    def _pair(self, stock: Path, trial: Path) -> Sample:
        order = self._random.sample([0, 1], 2)
        runs = self._runs(stock, trial)
        if self.method == PAIRED:
            jobs = [runs[side].job for side in order]
            results = processes.run(jobs, self._limits, self._clock, one_core=True)
        seconds = [0.0, 0.0]
        for place, side in enumerate(order):
            try:
                if self.method == PAIRED:
                    self._judge(runs[side], results[place])
                    seconds[side] = results[place].cpu
                else:
                    seconds[side] = self._run_alone((stock, trial)[side]).wall
            except Rejected:
                if side == 0:
                    self._run_stock()  # raises if stock is at fault, rather than its company
                raise
        return seconds[0], seconds[1]

    def _runs(self, *executables: Path) -> list[Run]:
        return [
            Run(self._workload, executable, self._scratch / f"run-{index}")
            for index, executable in enumerate(executables)
        ]

    def _can_run_twice_at_once(self) -> bool:
        runs = self._runs(self._stock, self._stock)
        results = processes.run([run.job for run in runs], self._limits, self._clock, True)
        try:
            for run, finished in zip(runs, results, strict=True):
                self._judge(run, finished)
        except Rejected:
            return False
        return True

    def _run_alone(
        self, executable: Path, watch: bool = False, variables: Mapping[str, str] | None = None
    ) -> Finished:
        run = Run(self._workload, executable, self._scratch / "run-s", variables)
        if self._workload.prepare:
            job = run.shell_job(self._workload.prepare, "prepare")
            (prepared,) = processes.run([job], Limits(), self._clock)
            if prepared.status:
                said = complaint(job.stderr.read_bytes())
                raise SmartccError(f"--prepare {processes.describe(prepared)}{said}; correct it.")
        (finished,) = processes.run([run.job], self._limits, self._clock, watch=watch)
        self._judge(run, finished)
        return finished

    def _run_stock(self, watch: bool = False) -> Finished:
        try:
            return self._run_alone(self._stock, watch)
        except Rejected as rejection:
            advice = {
                processes.TIMEOUT: "if it does not hang, shorten its input or raise --budget",
                WRONG_OUTPUT: "correct the check"
                if self._workload.check
                else "make its output repeatable, or judge it with --check",
            }.get(rejection.outcome, "give a workload that succeeds")
            message = f"the workload `{self._workload}` {rejection} in a stock build; {advice}."
            raise SmartccError(message) from None

    def _judge(self, run: Run, finished: Finished) -> None:
        if finished.exceeded or finished.status:
            said = "" if finished.exceeded else complaint(run.job.stderr.read_bytes())
            raise Rejected(finished.exceeded or CRASHED, processes.describe(finished) + said)
        if not run.used_the_build():
            raise SmartccError(
                f"the workload `{self._workload}` never loads {self._workload.originals[0]}; give "
                "--target the file that it uses, which must not be statically linked."
            )
        if self._workload.check:
            job = run.shell_job(self._workload.check, "check", str(run.job.stdout))
            if processes.run([job], Limits(), self._clock)[0].status:
                raise Rejected(WRONG_OUTPUT, "failed --check")
        elif self._expected is None:
            self._expected = run.result()
        elif not self._workload.agree(run.result(), self._expected):
            raise Rejected(WRONG_OUTPUT, "gave different output from one run to the next")

    @staticmethod
    def _refuse_changes(changed: list[str]) -> None:
        if changed:
            more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
            raise SmartccError(
                f"the workload changed {', '.join(changed[:5])}{more}; send its output to {{out}}, "
                "or reset the files with --prepare."
            )


def _is_one_busy_thread(run: Finished) -> bool:
    uneven = run.looks >= 3 and max(run.idle_looks, run.crowded_looks) > 0.25 * run.looks
    return not (run.parallel or uneven or run.cpu > 1.1 * run.wall + 0.002)
