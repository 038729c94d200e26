"""Checked runs of a workload, under limits that are learned from the first few."""

from __future__ import annotations

import contextlib
import errno
from collections.abc import Collection, Iterator, Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import checking, processes, tree
from smartcc.measure.checking import Check, Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.processes import Finished, Limits
from smartcc.measure.running import Run, Runner
from smartcc.measure.workload import Workload

AUTO, PAIRED, SOLO = "auto", "paired", "solo"


class Refused(SmartccError):
    """The workload fails with the build that was to be the standard."""

    def __init__(self, workload: Workload, rejection: Rejected) -> None:
        advice = {
            processes.TIMEOUT: "if it does not hang, shorten its input or raise --budget",
            checking.WRONG_OUTPUT: "correct the check"
            if workload.check
            else "make its output repeatable, or judge it with --check",
        }.get(rejection.outcome, "give a workload that succeeds")
        super().__init__(f"the workload `{workload}` {rejection}; {advice}.")
        self.rejection = rejection


@dataclass(frozen=True)
class Harness:
    """``stock`` sets the standard, and runs for ``seconds``. One thread at a time may use this."""

    runner: Runner
    check: Check
    stock: Path
    limits: Limits
    method: str
    seconds: float

    def run(
        self,
        programs: Sequence[Path],
        deadline: Deadline,
        variables: Mapping[str, str] | None = None,
    ) -> list[Run]:
        """Run one build, or two on one core. Raises Rejected unless each does what stock does."""
        runs = self.runner.run(programs, self.limits, deadline, variables, len(programs) > 1)
        try:
            for run in runs:
                _require_use(run, self.runner.workload)
                (self.check.learn if run.build == self.stock else self.check.judge)(run, deadline)
        except Rejected as rejection:
            if rejection.build == self.stock and not variables:
                if len(programs) == 1:
                    raise Refused(self.runner.workload, rejection) from None
                self.run([self.stock], deadline)  # if it does well alone, its company is at fault
                rejection.build = next((each for each in programs if each != self.stock), None)
            raise
        return runs

    def exercise(self, build: Path, deadline: Deadline, variables: Mapping[str, str]) -> Run:
        """Run a build for what it records of itself. Raises Rejected only if it fails."""
        limits = replace(self.limits, seconds=3 * self.limits.seconds)  # counters cost time
        (run,) = self.runner.run([build], limits, deadline, variables)
        checking.require_success(run)
        return run

    def held_to(self, stock: Path, longest: float, deadline: Deadline) -> Harness:
        """With another build as the standard. What is known to vary is kept if the two agree."""
        harness = replace(self, stock=stock, limits=Limits(longest))
        try:
            (run,) = harness.run([stock], deadline)
        except Refused:
            harness = replace(harness, check=checking.of(self.runner.workload))
            _, (run,) = [harness.run([stock], deadline) for _ in range(2)]
        limits = Limits(max(_most_seconds(run.finished), self.limits.seconds), self.limits.memory)
        return replace(harness, limits=limits, seconds=run.finished.wall)


def calibrate(
    runner: Runner,
    stock: Path,
    method: str,
    longest: float,
    deadline: Deadline,
    ignored: Collection[str] = (),
) -> Harness:
    """Learn stock's result, make sure that it repeats, and choose how to time.

    A run may take ``longest`` seconds, and change the ``ignored`` files.
    """
    workload = runner.workload
    if method == PAIRED and (workload.prepare or not processes.CAN_PIN):
        cause = "--prepare is given" if workload.prepare else "this system cannot pin to a core"
        raise SmartccError(f"paired timing is impossible when {cause}; use --timing solo.")
    check, limits = checking.of(workload), Limits(longest)

    def learn(count: int, watch: bool = False) -> Finished:
        runs = runner.run([stock] * count, limits, deadline, watch=watch)
        for run in runs:
            _require_use(run, workload)
            check.learn(run, deadline)
        return runs[0].finished

    try:
        with _first_run(workload, ignored):
            first = learn(1, watch=True)
        again, can_pair = None, processes.CAN_PIN and not workload.prepare
        if method == AUTO and can_pair and _is_one_busy_thread(first):
            with contextlib.suppress(Rejected):  # it cannot run twice at once
                again, method = learn(2), PAIRED
        again = again or learn(1)
    except Rejected as rejection:
        raise Refused(workload, rejection) from None
    seconds = max(map(_most_seconds, (first, again)))
    limits = Limits(seconds, min(4 * first.memory + (1 << 30), limits.memory))
    method = SOLO if method == AUTO else method
    return Harness(runner, check, stock, limits, method, min(first.wall, again.wall))


def _most_seconds(stock: Finished) -> float:
    return 10 * stock.wall + 2


def _require_use(run: Run, workload: Workload) -> None:
    checking.require_success(run)
    if not run.slot.used_the_build():
        raise SmartccError(
            f"the workload `{workload}` never loads {workload.originals[0]}; give "
            "--target the file that it uses, which must not be statically linked."
        )


@contextlib.contextmanager
def _first_run(workload: Workload, ignored: Collection[str]) -> Iterator[None]:
    """Refuse a program for another machine, and a workload that changes the files around it."""
    before = None if workload.prepare else tree.snapshot(workload.folder, ignored)
    try:
        yield
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        name = workload.argv[0]
        raise SmartccError(f"{name} cannot run on this machine; tune a native build.") from None
    if before is None:
        return
    if changed := tree.changes(before, tree.snapshot(workload.folder, ignored)):
        more = f" and {len(changed) - 5} more" if len(changed) > 5 else ""
        raise SmartccError(
            f"the workload changed {', '.join(changed[:5])}{more}; send its output to {{out}}, "
            "or reset the files with --prepare."
        )


def _is_one_busy_thread(run: Finished) -> bool:
    uneven = run.looks >= 3 and max(run.idle_looks, run.crowded_looks) > 0.25 * run.looks
    return not (run.parallel or uneven or run.cpu > 1.1 * run.wall + 0.002)
