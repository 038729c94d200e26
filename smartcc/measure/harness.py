"""Checked runs of a workload."""

from __future__ import annotations

from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import checking, processes
from smartcc.measure.checking import Check, Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.figures import Figure
from smartcc.measure.processes import Limits
from smartcc.measure.running import SERVER_FAILED, Execution, Runner
from smartcc.measure.workload import Workload

AUTO, PAIRED, SOLO = "auto", "paired", "solo"
_MORE_STOCK_RUNS = 3


class Refused(SmartccError):
    """The workload fails with the reference build, against which the others are checked."""

    def __init__(self, workload: Workload, rejection: Rejected) -> None:
        advice = {
            processes.TIMEOUT: "if it does not hang, shorten its input or raise --budget",
            checking.WRONG_OUTPUT: "correct the check"
            if workload.check
            else "make its output repeatable, or judge it with --check",
        }.get(rejection.outcome, "give a workload that succeeds")
        if rejection.outcome == SERVER_FAILED:
            advice = "check --serve, and that it listens on {port} or that --ready succeeds"
        super().__init__(f"the workload `{workload}` {rejection}; {advice}.")
        self.rejection = rejection


@dataclass(frozen=True)
class Harness:
    """Runs builds on a workload and checks them against ``stock``, the reference build.

    ``seconds`` is the duration of a stock run. Only one thread at a time may use a harness.
    """

    runner: Runner
    check: Check
    figure: Figure | None
    stock: Path
    limits: Limits
    method: str
    seconds: float

    @property
    def times_the_cpu(self) -> bool:
        """Whether a run's cost is its CPU time, or its server's, rather than its wall time."""
        return self.method == PAIRED or bool(self.runner.workload.serve)

    def run(self, programs: Sequence[Path], deadline: Deadline) -> list[Execution]:
        """Run one build, or two on one core. Raises Rejected unless each does what stock does."""
        runs = self.runner.run(programs, self.limits, deadline, one_core=len(programs) > 1)

        def learn_more() -> None:
            for _ in range(_MORE_STOCK_RUNS):
                self.run([self.stock], deadline)

        try:
            stock_first = sorted(runs, key=lambda each: each.build != self.stock)
            require_use(stock_first, self.runner.workload)
            for run in stock_first:
                if run.build == self.stock:
                    self.check.learn(run, deadline)
                else:
                    self.check.judge(run, deadline, learn_more)
        except Rejected as rejection:
            if rejection.build == self.stock:
                if len(programs) == 1:
                    raise Refused(self.runner.workload, rejection) from None
                # If stock passes alone, the other build is at fault.
                self.run([self.stock], deadline)
                rejection.build = next((each for each in programs if each != self.stock), None)
            raise
        return runs

    def run_untimed(
        self, build: Path, deadline: Deadline, variables: Mapping[str, str]
    ) -> Execution:
        """Run an instrumented build to collect its data.

        Raises Rejected if it fails, but does not compare its output.
        """
        limits = replace(self.limits, seconds=3 * self.limits.seconds)  # counters cost time
        checking.require_success(runs := self.runner.run([build], limits, deadline, variables))
        return runs[0]

    def with_stock(self, stock: Path, longest: float, deadline: Deadline) -> Harness:
        """Return a harness with another build as the reference.

        What is known to vary in the output is kept if the two builds agree. Otherwise the check
        starts afresh, so that their difference is not learned as stock's own variation.
        """
        workload, harness = self.runner.workload, replace(self, stock=stock, limits=Limits(longest))
        (run,) = self.runner.run([stock], harness.limits, deadline)
        try:
            checking.require_success([run])
            self.check.judge(run, deadline, lambda: None)
        except Rejected:
            harness = replace(harness, check=checking.of(workload, self.figure))
            *_, (run,) = [harness.run([stock], deadline) for _ in range(_MORE_STOCK_RUNS)]
        limits = Limits(max(most_seconds(run), self.limits.seconds), self.limits.memory)
        return replace(harness, limits=limits, seconds=run.wall)


def most_seconds(stock: Execution) -> float:
    return 10 * stock.wall + 2


def require_use(runs: list[Execution], workload: Workload) -> None:
    checking.require_success(runs)
    if not all(run.slot.used_the_build() for run in runs):
        raise SmartccError(
            f"the workload `{workload}` never loads {workload.originals[0]}; give "
            "--target the file that it uses, which must not be statically linked."
        )
