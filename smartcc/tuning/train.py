"""``smartcc train``: run the trial loop on each program of a corpus."""

from __future__ import annotations

import contextlib
import os
from dataclasses import dataclass
from pathlib import Path

from smartcc.driver.invocation import Invocation
from smartcc.errors import SmartccError
from smartcc.kd.journal import Entry
from smartcc.kd.programs import Program
from smartcc.measure import timing
from smartcc.measure.processes import OutOfTime
from smartcc.measure.timing import Rejected, Timer
from smartcc.measure.workload import Workload
from smartcc.toolchain import knobs, options
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Call
from smartcc.tuning.builder import Builder
from smartcc.tuning.choices import space_for
from smartcc.tuning.corpus import CorpusProgram
from smartcc.tuning.project import Project
from smartcc.tuning.replay import Replay
from smartcc.tuning.searching import Search
from smartcc.tuning.survey import Survey
from smartcc.tuning.trials import OK, Trials

STOCK_LEVEL = "2"
_COARSE_SAMPLES = 5


@dataclass(frozen=True)
class Options:
    trials: int
    seed: int
    jobs: int


def stock_call(replay: Replay, cxx: bool, words: list[str], folder: Path) -> Call:
    """An optimised compile-and-link with the compiler that SMARTCC_CC or SMARTCC_CXX names."""
    invocation = Invocation(
        "smartc++" if cxx else "smartcc", [f"-O{STOCK_LEVEL}"], dict(os.environ)
    )
    variables = options.replay_variables(dict(os.environ))
    compiler = invocation.compiler
    compiler = os.path.abspath(compiler) if "/" in compiler else compiler
    words = [*invocation.words, *words]
    return replay.call(Entry("the corpus", compiler, words, str(folder), variables, ""))


def call_of(program: CorpusProgram, replay: Replay) -> Call:
    words = [*program.sources, *(f"-l{name}" for name in program.libraries), "-o", program.name]
    return stock_call(replay, program.is_cxx, words, program.folder)


def already_measured(program: CorpusProgram, call: Call, stored: list[Program]) -> Program | None:
    """An earlier run's result with this compiler, so that an interrupted run goes on."""
    wanted = (program.name, call.compiler.version)
    return next((each for each in stored if (each.name, each.version) == wanted), None)


def measure(program: CorpusProgram, call: Call, replay: Replay, chosen: Options) -> Program:
    """Time every coarse recipe well, search on from there, and check the other inputs too."""
    builder = Builder(Project.of_one_command(call), replay, chosen.jobs)
    first, *others = (
        Workload((program.name, *words), str(program.folder)) for words in program.inputs
    )
    family = call.compiler.family
    seeds = [Recipe.parse(text, family) for text in (*knobs.COARSE[family], *knobs.GUIDED[family])]
    try:
        survey, trials = Survey(builder), Trials(builder, first, timing.AUTO)
        search = Search(trials, space_for(builder), "ga", seeds, chosen.seed)
        search.run(min(len(knobs.COARSE[family]), chosen.trials), _COARSE_SAMPLES)
        for workload in others:
            _check_on(workload, trials, replay)
    except OutOfTime:
        raise SmartccError(f"the budget is too short for {program.name}; raise --budget.") from None
    with contextlib.suppress(OutOfTime):
        search.run(chosen.trials)
    return survey.record(program.name, trials, search.tried)


def _check_on(workload: Workload, trials: Trials, replay: Replay) -> None:
    assert trials.stock.path
    timer = Timer(workload, trials.stock.path, replay.new_folder(), replay.clock)
    timer.calibrate(timing.SOLO, (replay.home.folder, str(replay.scratch)))
    for trial in trials.ranked():
        try:
            if trial.binary.path and trial.binary.outcome == OK:
                timer.check(trial.binary.path)
        except Rejected as rejection:
            trial.binary.outcome = rejection.outcome
