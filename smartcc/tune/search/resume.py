"""Each trial is stored as it ends, so that a search which is cut short, or run again, goes on."""

from __future__ import annotations

from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.trial import Trial
from smartcc.store import decisions, programs, searches
from smartcc.store.programs import Measurement
from smartcc.toolchain import digests
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.job import Job
from smartcc.tune.strategies.survey import Survey

_NO_FULL_BUILD = "stand-in "  # release 1.0 also stored trials without LTO, which are not comparable


class TrialLog:
    """The trials of one search.

    ``past`` has the costs that earlier searches found for this code and workload, best first.
    Stock's ``time_shares``, and what was measured ``before`` the first trial, go to the KD too.
    """

    def __init__(self, job: Job, bench: Bench, scope: Scope, host: TrialLog | None = None) -> None:
        """A second compiler's trials are stored in ``host``, the log of the user's compiler."""
        self._job, self._bench, self._program = job, bench, scope.project.path
        self._second_compiler, family = (
            scope.project.second_compiler,
            scope.leading_unit.original.compiler.family,
        )
        workload, sources = job.workload, bench.builder.sources
        facts = [decisions.this_cpu(), str(job.is_timed), *bench.profiles.source.key]
        facts += [str(workload.weights), scope.allocator, *scope.shared.profiles.values()]
        for unit in scope.project.units:
            facts += [*unit.original.key(), sources[unit].content]
        self._basis: str = host._basis if host else digests.of_words(tuple(facts))
        self._is_alone = not (self._second_compiler or scope.shared.recipes)
        self.past: dict[Recipe, float] = {}
        self.tried: dict[Recipe, Trial] = {}
        self.time_shares: dict[str, float] | None = None
        self.before: list[Measurement] = []
        for text, cost in searches.resume(job.connection, self._program, self._basis).items():
            if text.startswith(_NO_FULL_BUILD):
                continue
            if (recipe := Recipe.parse(text, family)).second_compiler == self._second_compiler:
                self.past[recipe.for_second_compiler("")] = cost

    def add(self, recipe: Recipe, trial: Trial) -> None:
        text = recipe.for_second_compiler(self._second_compiler).text
        searches.add(self._job.connection, self._program, self._basis, text, -trial.binary.score)
        self.tried[recipe] = trial

    def teach(self, survey: Survey) -> None:
        """Give the KD the measurements so far, for predicting and tuning other programs.

        Nothing is stored for a second compiler, or if another program's recipes have a part in each
        gain.
        """
        if self.tried and self._job.is_timed and self._is_alone:
            survey = survey.with_times(self.time_shares)
            record = survey.record(self._program, self._bench.meter, self.tried)
            record.measurements.extend(self.before)
            programs.store(self._job.connection, record)
