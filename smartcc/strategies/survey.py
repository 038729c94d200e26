"""A project's units as they are now: their features, their inputs, and the KD's view of them."""

from __future__ import annotations

import json
from typing import Any

from joblib import Parallel, delayed

from smartcc.driver.analysis import Analysis, AnalysisFailed, Analyst
from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.kd.programs import STATIC_FEATURES, Program
from smartcc.measure.timing import Rejected
from smartcc.rebuild.builder import Builder, Extras
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.trials import tracing
from smartcc.trials.loop import Trial, Trials

_ADVICE = "make sure that it builds, then tune again."


class Survey:
    """The ``hottest`` unit stands for the program in the KD; until it is measured, by estimate."""

    def __init__(self, builder: Builder) -> None:
        self._builder, units = builder, builder.project.units
        *found, failure = Parallel(builder.cores.count, backend="threading")(
            [*map(delayed(self._features), units), delayed(self._compile_stock)()]
        )
        if failure:
            raise SmartccError(f"{builder.project.path} {failure}; {_ADVICE}")
        self.analyses: dict[Unit, Analysis] = {}
        for unit, features in zip(units, found, strict=True):
            # Not the driver's list of inputs, from which a build's -MMD leaves system headers out.
            inputs = builder.objects.inputs[unit]
            content = digests.of_files(unit.call.folder, inputs)
            self.analyses[unit] = Analysis(features, inputs, content)
        same = [unit for unit in units if unit.compiler.family == units[0].compiler.family]
        self.hottest = max(same, key=lambda unit: self.analyses[unit].features["heat"])

    def _compile_stock(self) -> Rejected | None:
        builder = self._builder
        try:
            builder.compile(builder.stock, Extras(), builder.replay.new_folder())
        except Rejected as rejection:
            return rejection
        return None

    def _features(self, unit: Unit) -> dict[str, Any]:
        analyst = Analyst(self._builder.replay.tools_of(unit.call))
        if known := analyst.remembered(unit):
            return known.features
        try:
            with self._builder.cores.take():
                return analyst.extract(unit).features
        except AnalysisFailed as error:
            raise SmartccError(f"{error}; {_ADVICE}") from None

    @property
    def family(self) -> str:
        return self.hottest.compiler.family

    @property
    def features(self) -> dict[str, Any]:
        return self.analyses[self.hottest].features

    def inputs(self, unit: Unit) -> list[str]:
        """The files that the unit reads, as they are named in the user's tree."""
        return [
            path.removeprefix(self._builder.project.root) for path in self.analyses[unit].inputs
        ]

    def record(self, name: str, trials: Trials, tried: dict[Recipe, Trial]) -> Program:
        """The program with each recipe that its hottest unit took whole."""
        unit = self.hottest
        plain = Recipe({knobs.LEVEL: str(unit.command.level)})
        measurements = [
            trials.measurement(recipe.text, trial)
            for recipe, trial in tried.items()
            if recipe in (unit.fit(recipe), plain)
        ]
        kept = (*STATIC_FEATURES, tracing.KEY)
        features = json.loads(json.dumps({f: self.features[f] for f in kept if f in self.features}))
        compiler, level = unit.compiler, str(unit.command.level)
        cpu = decisions.this_cpu()
        return Program(name, compiler.family, compiler.version, cpu, level, features, measurements)
