"""One program under evaluation. No recipe is measured twice, in this run or in a later one."""

from __future__ import annotations

import contextlib
import json
import time
from collections.abc import Iterator
from contextlib import closing
from dataclasses import dataclass, replace
from functools import cached_property
from pathlib import Path
from typing import Any

from smartcc.corpus import setup
from smartcc.corpus.manifest import CorpusProgram
from smartcc.kd import database, models, programs, starter
from smartcc.kd.programs import Measurement, Program
from smartcc.measure import statistics
from smartcc.measure.clock import OutOfTime
from smartcc.measure.timing import Rejected
from smartcc.rebuild.builder import Candidate
from smartcc.rebuild.replay import Replay
from smartcc.strategies import cobayn, learning, names, table
from smartcc.strategies.context import Context, recipe_of
from smartcc.strategies.options import Options
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.trials.cluster import Cluster
from smartcc.trials.loop import IDENTICAL, OK, Scouts, Sighting, Trial
from smartcc.tune.incumbent import Incumbent

_SAMPLES, _FRESH_SAMPLES = 2, 6


@dataclass(frozen=True)
class Finding:
    """What a strategy chose. ``gain`` is what the search saw, and ``learned`` all that it tried."""

    candidate: Candidate
    gain: float = 0.0
    trials: int = 0
    seconds: float = 0.0
    learned: Program | None = None


class Subject:
    """``others`` is the KD without this program, and all that any model here is trained on."""

    def __init__(
        self,
        program: CorpusProgram,
        known: list[Program],
        store: Path,
        replay: Replay,
        options: Options,
        cluster: Cluster,
    ) -> None:
        self._replay, self._cluster, self._store = replay, cluster, store
        self._budget = replay.clock.seconds
        self.others = [each for each in known if each.name != program.name]
        self._survey, self._trials = setup.set_up(program, replay, options.jobs, may_round=True)
        self._options, self.builder = setup.seeded(options, program), self._trials.builder
        self._blank = self._survey.record(program.name, self._trials, {})
        own = [each for each in known if each.identity == self._blank.identity]
        stored = self._stored("trials").over(own[0] if own else None)
        self._survey.features.update(stored.features)
        self._searched = {each.recipe: each for each in stored.measurements}
        self._fresh = {each.recipe: each for each in self._stored("fresh").measurements}

    def predicted(self) -> Finding:
        """By the driver's own choice, from a model that has not seen this program."""
        with closing(database.connect(self._replay.home)) as connection:
            models.store(connection, self._survey.family, json.dumps(self._model))
        return Finding(Incumbent(self.builder).predicted())

    def fixed(self) -> Finding:
        """The one vetted recipe that does best on the other programs."""
        family = self._survey.family
        best = learning.best_fixed(self.others, starter.vetted(family))
        return Finding(self.builder.candidate(Recipe.parse(best, family)))

    def search(self, strategy: str, most: float, fed: list[Program]) -> Finding:
        trials, known = self._trials, learning.merged([*self.others, *fed])
        model = self._model if strategy in names.OWN else None
        network = cobayn.learned(known) if known and strategy == names.AUTO else None
        context = replace(self._context(strategy), known=known, model=model, network=network)
        with self._recalling(), contextlib.suppress(OutOfTime):
            started = time.monotonic()
            search = table.search(context)
            thinking = time.monotonic() - started
            search.run(most, _SAMPLES)
        tried = list(trials.done.values())
        # Only smartcc's own strategies would rather keep stock than take a loss.
        stock = [Trial(self.builder.candidate(STOCK), trials.stock)]
        best = max(
            tried + stock * (strategy in names.OWN or not tried), key=lambda t: t.binary.gain
        )
        running = sum(sum(map(sum, each.binary.samples[:_SAMPLES])) for each in tried)
        seconds = thinking + running + len(tried) * self.builder.seconds_to_build
        learned = self._survey.record(self._blank.name, trials, search.tried)
        return Finding(best.candidate, best.binary.gain, len(tried), seconds, learned)

    @cached_property
    def table(self) -> dict[Recipe, float]:
        """The gain of every setting of COBAYN's seven flags; empty if time ran out."""
        space = cobayn.space(self._context("ric"))
        recipes = [recipe_of(point) for point in cobayn.every_point(space)]
        with self._recalling(), contextlib.suppress(OutOfTime):
            finished = self._trials.run(map(self.builder.candidate, recipes), _SAMPLES)
            return {
                recipe: each.binary.gain for recipe, each in zip(recipes, finished, strict=True)
            }
        return {}

    def speedup(self, candidate: Candidate) -> statistics.Estimate | None:
        """Over stock, on runs that no search has seen; None if the build is wrong."""
        if not any(candidate):
            return statistics.NO_CHANGE
        if (name := _name(candidate)) not in self._fresh:
            self._start_afresh()
            (trial,) = self._trials.run([candidate], 0)
            path, outcome, samples = trial.binary.path, trial.binary.outcome, []
            try:
                if path and outcome == OK and trial.binary is not self._trials.stock:
                    samples = [self._trials.timer.sample(path) for _ in range(_FRESH_SAMPLES)]
            except Rejected as rejection:
                outcome = rejection.outcome
            self._fresh[name] = Measurement(name, outcome, self._trials.timer.method, samples)
            self._keep("fresh", self._fresh)
        if (found := self._fresh[name]).outcome != OK:
            return None
        return statistics.estimate(found.samples) if found.samples else statistics.NO_CHANGE

    def level(self, level: str) -> statistics.Estimate | None:
        return self.speedup(self.builder.candidate(Recipe({knobs.LEVEL: level})))

    @cached_property
    def _model(self) -> dict[str, Any] | None:
        vetted = starter.vetted(self._survey.family)
        return learning.make_model(self.others, vetted) if self.others else None

    def _context(self, strategy: str) -> Context:
        allow = frozenset(["fast-math"] * (strategy in names.FLAGS))
        options = replace(self._options, strategy=strategy, allow=allow)
        return Context(self._trials, options, self._survey.features, [])

    def _start_afresh(self) -> None:
        self._replay.clock.seconds = self._replay.clock.spent + self._budget
        self._trials.done.clear()

    @contextlib.contextmanager
    def _recalling(self) -> Iterator[None]:
        """Within this, a trial that is stored is not run, and one that is run gets stored."""
        self._start_afresh()
        trials = self._trials
        with self._cluster.sharing(trials):
            workers = trials.scouts

            def recall(candidate: Candidate, samples: int) -> Sighting | None:
                if each := self._searched.get(_name(candidate)):
                    code = () if each.method == IDENTICAL else (each.recipe,)
                    return Sighting(code, each.outcome, each.samples)
                return workers.run(candidate, samples) if workers else None

            trials.scouts = Scouts(recall, workers.count if workers else 0)
            try:
                yield
            finally:
                trials.scouts = None
                for candidate, trial in trials.done.items():
                    if any(candidate) and (name := _name(candidate)) not in self._searched:
                        self._searched[name] = trials.measurement(name, trial)
                self._keep("trials", self._searched)

    def _stored(self, kind: str) -> Program:
        path = programs.text_path(self._store / kind, self._blank.family, self._blank.name)
        return self._blank.over(programs.read_text(path) if path.exists() else None)

    def _keep(self, kind: str, measured: dict[str, Measurement]) -> None:
        record = self._survey.record(self._blank.name, self._trials, {})
        programs.write_text(self._store / kind, replace(record, measurements=[*measured.values()]))


def _name(candidate: Candidate) -> str:
    texts = [recipe.text for recipe in candidate]
    return texts[0] if len(set(texts)) == 1 else " | ".join(texts)
