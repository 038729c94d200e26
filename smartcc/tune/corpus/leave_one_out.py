"""One program under evaluation. No recipe is measured twice, in this run or in a later one."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from itertools import islice
from pathlib import Path
from typing import Any

from smartcc.errors import SmartccError
from smartcc.learn.models.network import Tables
from smartcc.learn.search.space import Space
from smartcc.measure import statistics
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.scoring import TIME
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.replay import Replay
from smartcc.rebuild.trials.cluster import Cluster
from smartcc.rebuild.trials.leaderboard import Leaderboard
from smartcc.rebuild.trials.loop import Trials
from smartcc.rebuild.trials.trial import IDENTICAL, OK, Screening, Trial
from smartcc.store import database, models, programs, starter
from smartcc.store.programs import Measurement, Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import estimates, incumbent, link_choices
from smartcc.tune.corpus import setup
from smartcc.tune.corpus.manifest import CorpusProgram
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.strategies import cobayn, large, learning, survey
from smartcc.tune.strategies.context import recipe_of
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.search import Search
from smartcc.tune.strategies.space import space_for
from smartcc.tune.strategies.table import AUTO, Strategy

_SAMPLES, _FRESH_SAMPLES = 2, 6
_FINALISTS, _FINAL_SAMPLES = 3, 4


@dataclass(frozen=True)
class Pick:
    """What a strategy chose. ``gain`` is what the search saw, and ``learned`` all that it tried."""

    plan: Plan
    gain: float = 0.0
    trials: int = 0
    seconds: float = 0.0
    learned: Program | None = None


@dataclass(frozen=True)
class Models:
    """The models learned from the KD without one program. ``networks`` is keyed by strategy."""

    prediction: dict[str, Any] | None
    networks: dict[str, Tables | None]

    @classmethod
    def fit(cls, others: list[Program], strategies: list[Strategy], options: Options) -> Models:
        if not others:
            model = None
        elif any(each.name == AUTO for each in strategies):
            model = learning.make_model(others, starter.vetted(others[0].family), options.reduction)
        else:  # the network is slow to learn, and only that strategy asks it
            model = learning.make_ranker(others, starter.vetted(others[0].family))
        networks = {
            s.name: cobayn.over_flags(others, setup.for_strategy(options, s.name), **s.arguments)
            for s in strategies
            if s.has_network
        }
        return cls(model, networks)


class Fold:
    """Evaluates one program with models that have not seen it.

    Each search may take ``budget`` seconds.
    """

    def __init__(
        self,
        program: CorpusProgram,
        known: list[Program],
        fitted: Models,
        store: Path,
        replay: Replay,
        options: Options,
        cluster: Cluster,
        budget: float,
    ) -> None:
        self._replay, self._cluster, self._store = replay, cluster, store
        self._fitted, self._budget = fitted, budget
        self._others = [each for each in known if each.name != program.name]
        options = setup.seeded(options, program)
        family = setup.compiler_of(program, replay).family
        path = programs.text_path(store / "trials", family, program.name)
        earlier = [programs.read_text(path), *known] if path.exists() else known
        self._bench, self._survey, self._context = setup.set_up(
            program, replay, options, True, earlier
        )
        self._board, self._scope = Leaderboard(self._bench.meter), self._context.scope
        self._blank = self._survey.record(program.name, self._bench.meter, {})
        own = [each for each in known if each.identity == self._blank.identity]
        stored = self._stored("trials").over(own[0] if own else None)
        self._survey.features.update(stored.features)
        self._searched = {each.recipe: each for each in stored.measurements}

    def predicted(self) -> Pick:
        """Return the plan that the driver predicts, from a model that has not seen this program."""
        with closing(database.connect(self._replay.home)) as connection:
            models.store(connection, self._survey.family, json.dumps(self._fitted.prediction))
        has_direct_calls = knobs.DIRECT_CALLS in self._for_links.settings
        units = incumbent.predicted(
            self._scope.project, self._replay, Incumbent(), has_direct_calls
        )
        return Pick(replace(units, links=self._scope.plan(self._for_links).links))

    def fixed(self) -> Pick:
        """The one vetted recipe that does best on the other programs, with all that is allowed."""
        family = self._survey.family
        best = learning.best_fixed(self._others, starter.vetted(family), self._blank.cpu)
        return Pick(
            self._scope.plan(link_choices.joined([self._for_links], Recipe.parse(best, family)))
        )

    def expert(self) -> Pick:
        return Pick(self._scope.plan(large.expert(self._space)))

    def best(self, needs_no_run: bool) -> Pick:
        """Return the best setting of the large choices that has been measured on this program.

        The best of many trials was partly lucky, so the first few are timed again.
        """
        if not self._searched:
            raise SmartccError(
                f"nothing has been measured on {self._blank.name}, so there is no best; "
                "train on it first, or name a search before `best`."
            )

        def is_candidate(recipe: Recipe) -> bool:
            choices = self._space.choices
            is_large = all(v in choices.get(name, ()) for name, v in recipe.settings.items())
            needs_a_run = recipe.without(knobs.LEVEL, *knobs.STANDALONE)
            return is_large and not recipe.passes and not (needs_no_run and needs_a_run)

        family = self._survey.family
        ranked = sorted(self._searched.values(), key=lambda each: -learning.gain_of(each))
        recipes = (Recipe.parse(each.recipe, family) for each in ranked if "|" not in each.recipe)
        plans = map(self._scope.plan, islice(filter(is_candidate, recipes), _FINALISTS))

        def gain(plan: Plan) -> float:
            again = self._measured("finals", plan, _FINAL_SAMPLES)
            first = self._searched.get(self.name(plan), again)
            return learning.gain_of(replace(again, samples=[*first.samples, *again.samples]))

        return Pick(max(plans, key=gain, default=Plan()))

    @cached_property
    def _space(self) -> Space:
        return large.within(space_for(self._context))

    @property
    def _for_links(self) -> Recipe:
        return large.for_links(self._space)

    def search(self, strategy: Strategy, most: float, fed: list[Program]) -> Pick:
        known, meter = learning.merged([*self._others, *fed]), self._bench.meter
        options = setup.for_strategy(self._context.options, strategy.name)
        model, network = self._fitted.prediction, self._fitted.networks.get(strategy.name)
        context = replace(self._context, options=options, known=known, model=model, network=network)
        with self._trials() as trials, contextlib.suppress(OutOfTime):
            started, deadline = time.monotonic(), self._deadline()
            search = Search(context, trials)
            setting_up = time.monotonic() - started
            search.run(most, deadline, _SAMPLES)
        tried = list(trials.done.values())
        # Only smartcc's own strategies would rather keep stock than take a loss.
        stock = [Trial(Plan(), meter.stock)] if strategy.is_own or not tried else []
        best = max(tried + stock, key=lambda trial: trial.binary.gain)
        running = sum(sum(map(sum, each.binary.samples[:_SAMPLES])) for each in tried)
        building = len(tried) * estimates.work_of(self._bench.builder, Plan(), self._scope.hot)
        learned = self._survey.record(self._blank.name, meter, search.tried)
        return Pick(
            best.plan, best.binary.gain, len(tried), setting_up + running + building, learned
        )

    @cached_property
    def all_flags(self) -> dict[Recipe, float]:
        """The gain of every setting of COBAYN's seven flags; empty if time ran out."""
        space = cobayn.space(setup.for_strategy(self._context.options, "ric"))
        recipes = [recipe_of(point) for point in cobayn.every_point(space)]
        with self._trials() as trials, contextlib.suppress(OutOfTime):
            finished = trials.run(map(self._scope.plan, recipes), self._deadline(), _SAMPLES)
            return {
                recipe: each.binary.gain for recipe, each in zip(recipes, finished, strict=True)
            }
        return {}

    def speedup(self, plan: Plan) -> statistics.Estimate | None:
        """Measure a plan's speed-up over stock on fresh runs.

        Returns None if its build is wrong.
        """
        if (found := self._measured("fresh", plan, _FRESH_SAMPLES)).outcome != OK:
            return None
        return statistics.estimate(found.samples) if found.samples else statistics.NO_CHANGE

    def _measured(self, kind: str, plan: Plan, count: int) -> Measurement:
        """Time a plan beside stock, unless the store has runs of this ``kind`` for it."""
        meter, deadline = self._bench.meter, self._deadline()
        known = {each.recipe: each for each in self._stored(kind).measurements}
        if (name := self.name(plan)) not in known:
            binary = Trials(self._bench, self._board).one(plan, deadline, 0).binary
            count = 0 if binary is meter.stock else count
            samples = meter.samples(binary, meter.stock, count, deadline)
            known[name] = Measurement(name, binary.outcome, meter.harness.method, samples)
            self._keep(kind, known)
        return known[name]

    def level(self, level: str) -> statistics.Estimate | None:
        return self.speedup(self._scope.plan(Recipe({knobs.LEVEL: level})))

    def recipes(self, plan: Plan) -> list[Recipe]:
        """Return the recipes that identify a plan.

        If the plan only gives all hot units the same recipe, the other units are left out, so that
        its name does not depend on which units sampling found.
        """
        hot = [plan.describing(unit) for unit in self._scope.hot]
        if len(set(hot)) == 1 and plan.recipes.keys() <= set(self._scope.hot):
            return hot
        return [plan.describing(unit) for unit in self._scope.project.units]

    def name(self, plan: Plan) -> str:
        texts = [recipe.text for recipe in self.recipes(plan)]
        return texts[0] if len(set(texts)) == 1 else " | ".join(texts)

    def _deadline(self) -> Deadline:
        return Deadline(self._replay.clock).within(self._budget)

    @contextlib.contextmanager
    def _trials(self) -> Iterator[Trials]:
        """Yield a trial loop that reuses stored results, and stores new ones afterwards."""

        def stored(plan: Plan) -> Screening | None:
            if not (each := self._searched.get(self.name(plan))):
                return None
            return Screening(
                () if each.method == IDENTICAL else (each.recipe,), each.outcome, each.samples
            )

        with self._cluster.workers(self._bench, TIME) as workers:
            trials = Trials(self._bench, self._board, workers, stored=stored)
            try:
                yield trials
            finally:
                for plan, trial in trials.done.items():
                    if plan != Plan() and (name := self.name(plan)) not in self._searched:
                        self._searched[name] = survey.measurement(name, trial, self._bench.meter)
                self._keep("trials", self._searched)

    def _stored(self, kind: str) -> Program:
        path = programs.text_path(self._store / kind, self._blank.family, self._blank.name)
        return self._blank.over(programs.read_text(path) if path.exists() else None)

    def _keep(self, kind: str, measured: dict[str, Measurement]) -> None:
        record = self._survey.record(self._blank.name, self._bench.meter, {})
        record.features.pop(programs.TIME_SHARES, None)  # each run samples those anew
        programs.write_text(self._store / kind, replace(record, measurements=[*measured.values()]))
