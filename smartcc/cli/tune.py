"""``smartcc tune``."""

from __future__ import annotations

import argparse
import contextlib
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from smartcc.cli import output, progress, tune_report, workloads
from smartcc.errors import SmartccError
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.measure.workload import Workload
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.store import database, housekeeping
from smartcc.store.settings import settings_file
from smartcc.store.settings.lookup import Settings
from smartcc.toolchain import knobs, processor
from smartcc.tune.job import Budget, Job
from smartcc.tune.pipeline import tune
from smartcc.tune.progress import Progress
from smartcc.tune.strategies.options import Options

# The options that make sense only with a workload, and their defaults.
_FOR_WORKLOADS = dict.fromkeys("output input prepare check ready maximize minimize".split()) | {
    "holdout": [],
    "weights": (),
    "strategy": "auto",
    "objective": "time",
}


def run(arguments: argparse.Namespace) -> int:
    settings = Settings(dict(os.environ))
    program, workload, options = wishes(arguments, settings)
    if not (workload.argv or arguments.trials or arguments.budget):  # nothing asks for a search
        options = replace(options, trials=1)
    clock = Clock(math.inf, arguments.started)
    budget = Budget(clock, arguments.budget, True) if arguments.budget else Budget(clock)
    orphans.adopt()
    with started(program, workload, options, budget, settings, arguments.scheduler) as job:
        if arguments.dry_run:
            output.result(arguments, *tune_report.dry_run(job))
        else:
            _tune(arguments, job)
    return 0


@contextlib.contextmanager
def started(
    program: str,
    workload: Workload,
    options: Options,
    budget: Budget,
    settings: Settings,
    scheduler: str | None = None,
) -> Iterator[Job]:
    home, limit = settings.home, settings.amount("disk_limit")
    watched = Progress(budget.clock, output.say, budget.seconds)
    try:
        with (
            closing(database.connect(home)) as connection,
            closing(Cluster(scheduler, output.say)) as cluster,
            closing(Replay(home, budget.clock)) as replay,
        ):
            yield Job(
                program, workload, options, budget, replay, connection, cluster, watched, limit / 2
            )
    finally:
        housekeeping.keep_within(home, limit)


def _tune(arguments: argparse.Namespace, job: Job) -> None:
    if job.workload.argv:
        job = replace(job, workload=workloads.with_standard_input(job.workload, job.replay))
    with progress.of_tuning(job.progress):
        report = tune(job)
    if arguments.output:
        shutil.copy(report.executable, arguments.output)
    output.result(arguments, tune_report.data(report), tune_report.lines(report))


def wishes(arguments: argparse.Namespace, settings: Settings) -> tuple[str, Workload, Options]:
    """Return the file to tune, the workload that runs it, and the options for the search.

    When a whole project is tuned, its folder takes the place of the file.
    """
    allow = allowed(settings) if arguments.allow is None else knobs.implied_by(arguments.allow)
    if lacking := sorted(filter(processor.lacks_level, allow)):
        raise SmartccError(f"this processor cannot run {lacking[0]}; allow a lower level.")
    program, workload = _workload(arguments, may_round="fast-math" in allow)
    if arguments.output:
        output.check_writable(arguments.output)
    options = Options(
        trials=arguments.trials or math.inf,
        strategy=arguments.strategy,
        seed=arguments.seed,
        timing=arguments.timing,
        without=frozenset(name.replace("-", "_") for name in arguments.without),
        allow=allow,
        objective=arguments.objective,
        jobs=arguments.jobs,
        compilers=tuple(dict.fromkeys(map(_compiler, arguments.compilers))),
    )
    return program, workload, options


def _compiler(name: str) -> str:
    if not (path := shutil.which(name)):
        raise SmartccError(
            f"there is no compiler {name}; install it, or take it out of --compilers."
        )
    return os.path.abspath(path)


def allowed(settings: Settings) -> frozenset[str]:
    project = settings.project(os.getcwd())
    if faults := settings.faults(project):
        raise SmartccError(f"{faults[0]}; correct that, or builds will not use what tuning finds.")
    text, origin = settings.look_up("allow", project)
    try:
        return knobs.implied_by(settings_file.listed(text, knobs.ALLOW_WORDS))
    except ValueError as error:
        raise SmartccError(f"{origin}: {error}.") from None


def _workload(arguments: argparse.Namespace, may_round: bool) -> tuple[str, Workload]:
    is_auto = (arguments.strategy, arguments.objective) == ("auto", "time")
    if arguments.compilers and (arguments.without & {"pgo", "lto"} or not is_auto):
        arguments.usage_error(
            "--compilers needs PGO and LTO, the strategy auto and the objective time"
        )
    if arguments.words or arguments.target or arguments.run or arguments.serve:
        if arguments.dry_run:
            arguments.usage_error("--dry-run is for a whole project, so give no workload")
        program, workload = workloads.named(arguments)
    else:
        for name in (
            name for name, plain in _FOR_WORKLOADS.items() if vars(arguments)[name] != plain
        ):
            arguments.usage_error(f"--{name} needs a workload, as in: tune -- ./app input.txt")
        program, workload = os.getcwd(), Workload((), os.getcwd())
    holdouts, tests = tuple(arguments.holdout), tuple(arguments.test)
    return program, replace(workload, may_round=may_round, holdouts=holdouts, tests=tests)
