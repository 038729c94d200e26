"""Each trial is stored as it ends, so that a search which is cut short, or run again, goes on."""

from __future__ import annotations

import sqlite3

from smartcc.kd import decisions, programs, searches
from smartcc.strategies.survey import Survey
from smartcc.toolchain import digests
from smartcc.toolchain.recipe import Recipe
from smartcc.trials.loop import Trial, Trials


class TrialLog:
    """``past`` has the costs that earlier searches found for this code and workload, best first."""

    def __init__(
        self, connection: sqlite3.Connection, survey: Survey, trials: Trials, is_timed: bool
    ) -> None:
        self._connection, self._survey, self._trials = connection, survey, trials
        self._program, self._is_timed = trials.builder.project.path, is_timed
        workload = trials.workload
        facts = [decisions.this_cpu(), str(is_timed), str(workload), workload.folder]
        facts += [workload.stdin, str(workload.check), str(workload.may_round)]
        for unit, analysis in survey.analyses.items():
            facts += [*unit.original.key(), analysis.content]
        self._basis = digests.of_words(tuple(facts))
        costs = searches.resume(connection, self._program, self._basis)
        self.past = {Recipe.parse(text, survey.family): cost for text, cost in costs.items()}

    def add(self, recipe: Recipe, trial: Trial) -> None:
        searches.add(self._connection, self._program, self._basis, recipe.text, -trial.binary.score)
        self.teach({recipe: trial})

    def teach(self, tried: dict[Recipe, Trial]) -> None:
        """Give the KD these measurements, for predicting and tuning other programs."""
        if tried and self._is_timed:
            record = self._survey.record(self._program, self._trials, tried)
            programs.store(self._connection, record)
