"""What a confirmed winner must also pass: each workload, the holdouts and the project's tests."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure import scoring, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Harness
from smartcc.measure.processes import Limits
from smartcc.measure.running import Run, Runner
from smartcc.measure.scoring import Parts
from smartcc.measure.statistics import Estimate
from smartcc.measure.workload import EXE
from smartcc.rebuild import preload
from smartcc.rebuild.project import Project
from smartcc.trials.bench import longest_run
from smartcc.tune import finals
from smartcc.tune.in_time import each_in_time
from smartcc.tune.job import Job

SLOWER, FAILED_TEST = "slower", "failed_test"
HOLDOUT_SAMPLES = 12
_SLOWEST = 0.98


@dataclass(frozen=True)
class Figures:
    """One workload's speed-up, and that of each case that it reports."""

    command: str
    holdout: bool
    estimate: Estimate = statistics.NO_CHANGE
    cases: tuple[tuple[str, Estimate], ...] = ()


def unchanged(job: Job) -> list[Figures]:
    runs = [Figures(command, False) for command in job.workload.commands]
    return runs + [Figures(command, True) for command in job.workload.holdouts]


def accept(
    job: Job,
    project: Project,
    stock: Path,
    holdouts: Sequence[Harness],
    build: Path,
    confirmed: list[Parts],
    deadline: Deadline,
    latest: Deadline,
) -> list[Figures]:
    """Raises Rejected if the build is wrong or slower anywhere, and else perhaps OutOfTime."""
    found = _figures(job.workload.commands, False, confirmed)
    for left, harness in zip(range(len(holdouts), 0, -1), holdouts, strict=True):
        harness = harness.with_stock(stock, longest_run(latest), latest)
        score, share = scoring.speed(harness), deadline.within(deadline.left / left)
        taken = [score.parts(build, stock, latest) for _ in range(finals.FEWEST_SAMPLES)]
        more = range(HOLDOUT_SAMPLES - len(taken))
        taken += each_in_time(score.parts(build, stock, share) for _ in more)
        found += _figures(harness.runner.workload.commands, True, taken)
    for each in found if job.is_timed else ():
        if each.estimate.high < _SLOWEST:
            raise Rejected(SLOWER, f"runs `{each.command}` at {each.estimate.speedup:.2f}x")
    for command in job.workload.tests:
        _run_test(job, project, command, build, stock)
    return found


def _figures(commands: list[str], holdout: bool, taken: list[Parts]) -> list[Figures]:
    found = []
    for number, command in enumerate(commands):
        samples = [scoring.by_command(parts)[number] for parts in taken]
        cases = [part for part in taken[0] if part[0] == number and part[1]]
        named = tuple(
            (case[1], statistics.estimate([parts[case] for parts in taken])) for case in cases
        )
        drift = statistics.drift(samples)
        found.append(Figures(command, holdout, statistics.estimate(samples, drift), named))
    return found


def _run_test(job: Job, project: Project, command: str, build: Path, stock: Path) -> None:
    """Outside the budget, as nothing tells how long a project's tests take."""
    job.progress.say(f"running the test `{command}`")
    job.progress.begin("testing", 0)
    workload = replace(job.workload, serve=None, prepare=None, indirect=False).only(command)
    runner = Runner(
        preload.redirected(workload, project, job.replay, always=True), job.replay.new_folder()
    )

    def run(program: Path) -> Run:
        return runner.run([program], Limits(), Deadline(job.replay.clock))[0]

    if failure := (tested := run(build)).failure:
        if stocks := run(stock).failure:
            raise SmartccError(f"the test `{command}` {stocks[1]} with stock too; correct it.")
        raise Rejected(FAILED_TEST, f"fails the test `{command}`, which {failure[1]}")
    if EXE not in command and not tested.slot.used_the_build():
        job.progress.say(f"the test `{command}` never loads {job.program}, so it shows nothing")
