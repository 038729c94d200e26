"""``smartcc tune``: find the units, search, confirm the winner, store it and learn from it."""

from __future__ import annotations

import contextlib
import math
import sqlite3
from collections.abc import Callable
from dataclasses import dataclass, field
from pathlib import Path

from smartcc.driver.analysis import Analyst
from smartcc.driver.choice import Chooser
from smartcc.driver.knowledge import Knowledge
from smartcc.errors import SmartccError
from smartcc.kd import decisions, programs
from smartcc.measure import statistics, timing
from smartcc.measure.processes import OutOfTime
from smartcc.measure.statistics import Estimate
from smartcc.measure.workload import Workload
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.tuning import adoption, finals, learning
from smartcc.tuning.builder import Builder, Candidate
from smartcc.tuning.discovery import find_project
from smartcc.tuning.replay import Replay
from smartcc.tuning.searching import Search, space_for
from smartcc.tuning.survey import Survey
from smartcc.tuning.trials import Trial, Trials

_SECONDS_TO_LEARN = 2.5  # nearly all of it importing scikit-learn
_SUGGESTIONS = 4
_SLOWER = math.log(0.99)


@dataclass(frozen=True)
class Options:
    trials: float = math.inf
    strategy: str = "auto"
    seed: int = 0
    timing: str = timing.AUTO
    without: frozenset[str] = frozenset()
    jobs: int = 1


@dataclass
class Report:
    """``executable`` is the best build, and lasts as long as the scratch folder does."""

    program: str
    executable: Path
    method: str
    trials: int
    rejected: int
    adopted: bool = False
    pinned: bool = False
    kept_earlier: bool = False
    unconfirmed: bool = False
    estimate: Estimate = statistics.NO_CHANGE
    recipes: dict[str, Recipe] = field(default_factory=dict)


class Tuner:
    """``say`` hears of each stage, and ``progress`` of each trial."""

    def __init__(
        self,
        replay: Replay,
        connection: sqlite3.Connection,
        options: Options,
        say: Callable[[str], None],
        progress: Callable[[Trials], None],
    ) -> None:
        self._replay, self._connection, self._options = replay, connection, options
        self._say, self._progress = say, progress

    def tune(self, program: str, workload: Workload) -> Report:
        clock, options = self._replay.clock, self._options
        budget = clock.seconds
        try:
            builder = Builder(find_project(program, self._replay), self._replay, options.jobs)
            count = len(builder.project.units)
            self._say(f"building {program} as stock ({count} unit{'s' * (count != 1)})")
            survey = Survey(builder)
            trials = Trials(builder, workload, options.timing)
            predicted, earlier = self._present_candidates(builder)
            seeds = [*filter(None, dict.fromkeys(earlier)), *self._first_population(survey)]
            space = space_for(builder, options.without)
            search = Search(trials, space, options.strategy, seeds, options.seed)
        except OutOfTime:
            raise SmartccError(
                f"{budget:g} s is too short to build {program} and run it; raise --budget."
            ) from None
        timer = trials.timer
        self._say(f"stock takes {timer.stock_seconds:.3f} s; searching with {timer.method} timing")
        trials.on_trial = lambda: self._progress(trials)
        to_learn = min(_SECONDS_TO_LEARN, budget / 5)
        clock.reserve = to_learn + finals.seconds_wanted(trials, budget)
        try:
            with contextlib.suppress(OutOfTime):
                search.run(options.trials, first=[predicted] if any(predicted) else [])
            clock.reserve = to_learn
            self._say("confirming on fresh runs")
            report = self._conclude(survey, trials, predicted, earlier)
        finally:  # finished trials are kept, also after an interruption
            if search.tried:
                record = survey.record(builder.project.path, trials, search.tried)
                programs.store(self._connection, record)
        learning.retrain(self._connection, survey.family)
        return report

    def _present_candidates(self, builder: Builder) -> tuple[Candidate, Candidate]:
        """What prediction gives each unit, and what an earlier tuning chose for it."""
        predicted, earlier = [], []
        knowledge = Knowledge(self._replay.home)
        for unit in builder.project.units:
            tools = self._replay.tools_of(unit.call)
            predicted.append(
                Chooser(knowledge, Analyst(tools), tools).predicted(unit).treatment.recipe
            )
            decision = knowledge.decision(unit)
            same = decision and unit.compiler.family == builder.project.units[0].compiler.family
            earlier.append(
                Recipe.parse(decision.recipe, unit.compiler.family) if decision and same else STOCK
            )
        return tuple(predicted), tuple(earlier)

    def _first_population(self, survey: Survey) -> list[Recipe]:
        family, strategy = survey.family, self._options.strategy
        if strategy == "random":
            return []
        wanted = _SUGGESTIONS if strategy == "auto" else 10
        suggested = learning.suggestions(self._connection, family, survey.features, wanted)
        if strategy == "ga":
            return suggested
        guided, plain = knobs.GUIDED[family], knobs.COARSE[family]
        first = [Recipe.parse(text, family) for text in (*guided[:2], *plain[:4])]
        rest = [Recipe.parse(text, family) for text in (*guided[2:], *plain[4:8])]
        return [*first, *suggested, *rest]

    def _conclude(
        self, survey: Survey, trials: Trials, predicted: Candidate, earlier: Candidate
    ) -> Report:
        project, home = trials.builder.project, self._replay.home
        winner, estimate = self._confirmed_winner(trials)
        assert trials.stock.path
        counts = len(trials.done), trials.rejected
        report = Report(project.path, trials.stock.path, trials.timer.method, *counts)
        if winner and estimate and winner.binary.path and estimate.low > finals.ADOPTION_THRESHOLD:
            adoption.adopt(self._connection, home, survey, trials, winner, estimate)
            report.adopted, report.estimate = True, estimate
            report.executable = winner.binary.path
            report.recipes = dict(
                zip((u.path for u in project.units), winner.candidate, strict=True)
            )
            return report
        report.unconfirmed = not trials.done or (winner is not None and estimate is None)
        if any(earlier) and not _is_bad(trials.done.get(earlier)):
            report.kept_earlier = True
        elif _is_bad(trials.done.get(predicted)):
            stock = Trial(trials.builder.candidate(STOCK), trials.stock)
            adoption.adopt(self._connection, home, survey, trials, stock, statistics.NO_CHANGE)
            report.pinned = True
        elif any(earlier):
            decisions.forget(self._connection, project.path)
        return report

    def _confirmed_winner(self, trials: Trials) -> tuple[Trial | None, Estimate | None]:
        """Only a finalist that misbehaves gives way: a second try would raise false adoptions."""
        for trial in finals.race(trials, self._replay.clock):
            estimate = finals.confirm(trials, trial.binary)
            if trial.binary.gain > -math.inf:
                return trial, estimate
        return None, None


def _is_bad(trial: Trial | None) -> bool:
    """Whether a trial was wrong, or slower than stock."""
    return trial is not None and trial.binary.gain < _SLOWER
