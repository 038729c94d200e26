"""``smartcc tune``."""

from __future__ import annotations

import argparse
import math
import os
import shutil
from collections.abc import Iterator
from contextlib import closing
from dataclasses import astuple

from smartcc.cli import output
from smartcc.errors import SmartccError
from smartcc.kd import database
from smartcc.kd.home import Home
from smartcc.measure.processes import Clock
from smartcc.measure.workload import EXE, Workload
from smartcc.tuning.replay import Replay
from smartcc.tuning.trials import Trials
from smartcc.tuning.tune import Options, Report, Tuner

_SECONDS_BETWEEN_LINES = 10


def run(arguments: argparse.Namespace) -> int:
    program, workload = _workload(arguments)
    if arguments.output:
        folder = os.path.dirname(arguments.output) or "."
        if os.path.isdir(arguments.output) or not os.access(folder, os.W_OK):
            raise SmartccError(f"cannot write {arguments.output}; give --output a writable file.")
    clock = Clock(arguments.budget, arguments.started)
    options = Options(
        arguments.trials or math.inf,
        arguments.strategy,
        arguments.seed,
        arguments.timing,
        arguments.without,
        arguments.jobs,
    )
    home = Home.find(dict(os.environ))
    with closing(database.connect(home)) as connection, closing(Replay(home, clock)) as replay:
        tuner = Tuner(replay, connection, options, output.say, _Progress(clock))
        report = tuner.tune(program, workload)
        if arguments.output:
            shutil.copy(report.executable, arguments.output)
    estimate = report.estimate
    data = {
        "adopted": report.adopted,
        "speedup": estimate.speedup,
        "interval": [estimate.low, estimate.high],
        "trials": report.trials,
        "rejected": report.rejected,
        "seconds": round(clock.spent, 2),
        "recipes": {source: recipe.as_json() for source, recipe in report.recipes.items()},
        "timing": report.method,
    }
    output.result(arguments, data, _lines(program, report, clock))
    return 0


def _workload(arguments: argparse.Namespace) -> tuple[str, Workload]:
    words = arguments.words
    if not words:
        arguments.usage_error("name the program and its arguments, as in: tune -- ./app input.txt")
    if arguments.run and words[1:]:
        arguments.usage_error("with --run, the program takes no arguments")
    if arguments.run and not any(EXE in script for script in arguments.run):
        arguments.usage_error(f"a --run command must call the program as {EXE}")
    program = words[0] if os.path.isfile(words[0]) else shutil.which(words[0])
    if program is None:
        raise SmartccError(f"there is no program {words[0]}; build it with CC=smartcc first.")
    if arguments.input and not os.path.isfile(arguments.input):
        raise SmartccError(f"--input {arguments.input} is not a file; each run reads it anew.")
    stdin = arguments.input or os.devnull
    scripts = tuple(arguments.run)
    return program, Workload(
        tuple(words), os.getcwd(), scripts, stdin, arguments.prepare, arguments.check
    )


class _Progress:
    """A line for each new leader, and one now and then besides."""

    def __init__(self, clock: Clock) -> None:
        self._clock, self._best, self._last = clock, 0.0, 0.0

    def __call__(self, trials: Trials) -> None:
        clock, best = self._clock, max(trials.leader.gain, 0.0)
        if best > self._best + 0.005 or clock.spent > self._last + _SECONDS_BETWEEN_LINES:
            self._best, self._last = max(best, self._best), clock.spent
            output.say(
                f"{clock.spent:4.0f} of {clock.seconds:.0f} s, "
                f"{output.count(len(trials.done), 'trial')}, "
                f"best so far {math.exp(best):.2f}x (unconfirmed)"
            )


def _lines(program: str, report: Report, clock: Clock) -> Iterator[str]:
    rebuild = "rebuild from scratch with the same options, for instance: CC=smartcc make -B"
    yield (
        f"Tried {output.count(report.trials, 'recipe')} in {clock.spent:.0f} s with "
        f"{report.method} timing, and rejected {report.rejected}."
    )
    if report.adopted:
        yield f"Speed-up over stock: {output.speedup(*astuple(report.estimate))}"
        for recipe in dict.fromkeys(report.recipes.values()):
            sharing = sum(recipe == each for each in report.recipes.values())
            yield f"Recipe for {output.count(sharing, 'unit')}: {recipe}"
        yield f"To use it, {rebuild}"
        return
    yield f"No faster build of {program} was confirmed."
    if report.unconfirmed:
        yield "The budget ran out too soon to tell; raise --budget, or shorten the workload."
    if report.kept_earlier:
        yield "The result of the earlier tuning stays in force."
    if report.pinned:
        yield f"The predicted build was wrong or slower, so it stays stock from now on; {rebuild}"
