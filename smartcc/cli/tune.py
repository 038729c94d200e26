"""``smartcc tune``."""

from __future__ import annotations

import argparse
import contextlib
import fcntl
import math
import os
import shutil
import stat
import sys
import termios
from collections.abc import Iterator
from contextlib import closing
from dataclasses import replace

from smartcc.cli import output, progress, tune_report
from smartcc.errors import SmartccError
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.measure.workload import EXE, PORT, Workload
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
        job = replace(job, workload=_with_standard_input(job.workload, job.replay))
    with progress.of_tuning(job.progress):
        report = tune(job)
    if arguments.output:
        shutil.copy(report.executable, arguments.output)
    output.result(arguments, tune_report.data(report), tune_report.lines(report))


def _with_standard_input(workload: Workload, replay: Replay) -> Workload:
    """If standard input is redirected from a file, make that file each run's input.

    A pipe is not used, because it might never end.
    """
    mode = os.fstat(0).st_mode if sys.stdin and workload.stdin == os.devnull else 0
    if stat.S_ISFIFO(mode) and any(fcntl.ioctl(0, termios.FIONREAD, bytes(4))):
        output.say("the workload does not get standard input from a pipe; give a file as --input")
    if not stat.S_ISREG(mode):
        return workload
    if os.lseek(0, 0, os.SEEK_CUR):  # such as the script that a shell is reading
        return workload
    if not os.path.isfile(path := os.path.realpath("/proc/self/fd/0")):  # a here-document
        path = str(shutil.copy("/proc/self/fd/0", replay.new_path()))
    return replace(workload, stdin=path)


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
        without=arguments.without,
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
    target, scripts, serve = arguments.target, tuple(arguments.run), arguments.serve
    if not (arguments.words or target or scripts or serve):
        for name in (
            name for name, plain in _FOR_WORKLOADS.items() if vars(arguments)[name] != plain
        ):
            arguments.usage_error(f"--{name} needs a workload, as in: tune -- ./app input.txt")
        _check_usage(arguments, ["."], names_it=False)
        tests = tuple(arguments.test)
        return os.getcwd(), Workload((), os.getcwd(), may_round=may_round, tests=tests)
    if arguments.dry_run:
        arguments.usage_error("--dry-run is for a whole project, so give no workload")
    words = arguments.words or ([os.path.abspath(target)] if target and scripts else [])
    words = words or ([word for word in serve.split()[:1] if word != EXE] if serve else [])
    names_it = any(EXE in script for script in ([serve] if serve else scripts))
    _check_usage(arguments, words, names_it)
    program = words[0] if os.path.isfile(words[0]) else shutil.which(words[0])
    if program is None:
        advice = "check its name" if target else "build it with CC=smartcc first"
        raise SmartccError(f"there is no program {words[0]}; {advice}.")
    if target and not os.path.isfile(target):
        raise SmartccError(f"--target {target} is not a file; build it with CC=smartcc first.")
    if arguments.input and not os.path.isfile(arguments.input):
        raise SmartccError(f"--input {arguments.input} is not a file; each run reads it anew.")
    indirect = bool(target) and bool(scripts or not os.path.samefile(target, program))
    indirect |= bool(serve) and not names_it
    if indirect and not shutil.which(words[0]):
        words[0] = os.path.abspath(program)
    return target or program, Workload(
        argv=tuple(words),
        folder=os.getcwd(),
        scripts=scripts,
        stdin=arguments.input or os.devnull,
        prepare=arguments.prepare,
        check=arguments.check,
        may_round=may_round,
        indirect=indirect,
        serve=serve,
        ready=arguments.ready,
        figure=arguments.maximize or arguments.minimize,
        maximizes=bool(arguments.maximize),
        weights=arguments.weights,
        holdouts=tuple(arguments.holdout),
        tests=tuple(arguments.test),
    )


def _check_usage(arguments: argparse.Namespace, words: list[str], names_it: bool) -> None:
    scripts, serve, count = arguments.run, arguments.serve, max(len(arguments.run), 1)
    faults = {
        "name the program and its arguments, as in: tune -- ./app input.txt": not words,
        "a server needs clients; give each as --run": serve and not scripts,
        "with --run, the program takes no arguments": scripts and words[1:],
        f"a --run command must call the program as {EXE}": (
            scripts and not (names_it or serve or arguments.target)
        ),
        "--compilers needs PGO and LTO, the strategy auto and the objective time": (
            arguments.compilers
            and (arguments.without or (arguments.strategy, arguments.objective) != ("auto", "time"))
        ),
        "--ready is for a server; give that as --serve": arguments.ready and not serve,
        f"nothing tells when the server is up; have it listen on {PORT}, or give --ready": (
            serve and PORT not in serve and not arguments.ready
        ),
        f"--weights has {len(arguments.weights)} numbers; give {count}, one for each --run": (
            len(arguments.weights) not in (0, count)
        ),
    }
    for sentence in (sentence for sentence, applies in faults.items() if applies):
        arguments.usage_error(sentence)
