"""``smartcc build``."""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
import sys
from pathlib import Path

from smartcc.cli import build_report, output, parser, progress, tune
from smartcc.commands import driven
from smartcc.errors import SmartccError
from smartcc.measure import orphans
from smartcc.measure.clock import Clock
from smartcc.measure.workload import EXE, Workload
from smartcc.store.settings.lookup import Settings
from smartcc.tune.driving import compilers, systems, untuned
from smartcc.tune.driving.command import CommandFailed
from smartcc.tune.driving.steps import BuildDriver
from smartcc.tune.driving.systems import BuildSteps
from smartcc.tune.job import Budget
from smartcc.tune.strategies.options import Options

_AS_FOR_TUNE = ("allow", "compilers", "without", "jobs")
# The result is the tuned plan alone, with its LTO, whatever the settings say of everyday builds.
_FOR_A_RELEASE = {"SMARTCC_EFFORT": "normal", "SMARTCC_LTO_AFTER_EDIT": "now"}


def run(arguments: argparse.Namespace) -> int:
    settings, folder = Settings(dict(os.environ)), os.getcwd()
    if driven.VARIABLE in os.environ:
        raise SmartccError("this runs inside another `smartcc build`; give that the plain command.")
    options, words = _options(arguments, settings), arguments.words
    steps = BuildSteps(words, may_test=True) if words else systems.find(Path(folder), options.jobs)
    for program, *_ in (*steps.configure[:1], steps.command):
        if not shutil.which(program):
            advice = (
                "give a shell command as: -- sh -c 'COMMAND'" if " " in program else "install it"
            )
            raise SmartccError(f"there is no program {program}; {advice}.")
    environment = compilers.environment(settings)
    if (mode := settings.look_up("mode", settings.project(folder))[0]) != "auto":
        return _without_tuning(arguments, steps, environment, settings, mode)
    environment |= _FOR_A_RELEASE | {"SMARTCC_ALLOW": ",".join(sorted(options.allow))}
    may_round, tests = "fast-math" in options.allow, tuple(arguments.test)
    workload = Workload((), folder, environment=environment, may_round=may_round, tests=tests)
    clock = Clock(math.inf, arguments.started)
    budget = Budget(clock, arguments.budget, True) if arguments.budget else Budget(clock)
    if not words:
        output.say(f"to run: {' && '.join(map(shlex.join, [*steps.configure, steps.command]))}")
    orphans.adopt()
    with tune.started(folder, workload, options, budget, settings) as job:
        job.progress.has_end = False
        driver = BuildDriver(job, steps, arguments.run)
        try:
            with progress.of_tuning(job.progress):
                facts, lines = driver.build(build_report.describe, arguments.again)
        except CommandFailed as failure:
            with driver.log.open("rb") as log:
                shutil.copyfileobj(log, sys.stderr.buffer)
            output.say(
                f"`{failure.command}` fails without any tuning, with status {failure.status}."
            )
            return failure.status
    output.result(arguments, facts | {"log": str(driver.log)}, lines)
    return 0


def _options(arguments: argparse.Namespace, settings: Settings) -> Options:
    if any(EXE in each for each in (*arguments.run, *arguments.test)):
        arguments.usage_error(f"name the program by its path, as in ./app, and not as {EXE}")
    if arguments.compilers and arguments.without & {"pgo", "lto"}:
        arguments.usage_error("--compilers needs PGO and LTO")
    bare = parser.build()[1]["tune"].parse_args([] if arguments.budget else ["--trials=1"])
    vars(bare).update({name: vars(arguments)[name] for name in _AS_FOR_TUNE})
    return tune.wishes(bare, settings)[2]


def _without_tuning(
    arguments: argparse.Namespace,
    steps: BuildSteps,
    environment: dict[str, str],
    settings: Settings,
    mode: str,
) -> int:
    try:
        is_seen = untuned.build(steps, environment, settings.home)
    except CommandFailed as failure:
        output.say(f"`{failure.command}` fails with status {failure.status}.")
        return failure.status
    if not is_seen and mode == "strict":
        raise SmartccError("the mode is strict, but the build compiled nothing through smartcc.")
    done = "ran once through smartcc" if is_seen else "ran once, and never called smartcc"
    output.result(arguments, *build_report.without_tuning(f"the mode is {mode}. The build {done}."))
    return 0
