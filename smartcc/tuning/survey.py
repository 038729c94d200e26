"""A project's units as they are now: their features, their inputs, and the KD's view of them."""

from __future__ import annotations

import contextlib
from typing import Any

from joblib import Parallel, delayed

from smartcc.driver.analysis import Analysis, AnalysisFailed, Analyst
from smartcc.errors import SmartccError
from smartcc.kd import decisions
from smartcc.kd.programs import Program
from smartcc.measure.timing import Rejected
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tuning.builder import Builder, Extras
from smartcc.tuning.trials import Trial, Trials


class Survey:
    """The ``hottest`` unit stands for the program in the KD; until it is measured, by estimate."""

    def __init__(self, builder: Builder) -> None:
        self._builder, units = builder, builder.project.units
        *found, _ = Parallel(builder.cores.count, backend="threading")(
            [*map(delayed(self._analyse), units), delayed(self._compile_stock)()]
        )
        self.analyses: dict[Unit, Analysis] = dict(zip(units, found, strict=True))
        same = [unit for unit in units if unit.compiler.family == units[0].compiler.family]
        self.hottest = max(same, key=lambda unit: self.analyses[unit].features["heat"])

    def _compile_stock(self) -> None:
        """This keeps the other cores busy. A failure shows again when stock is built."""
        builder = self._builder
        with contextlib.suppress(Rejected):
            builder.compile(builder.stock, Extras(), builder.replay.new_folder())

    def _analyse(self, unit: Unit) -> Analysis:
        try:
            # Anew, since a build's own depfile may have left system headers out of the inputs.
            with self._builder.cores.take():
                return Analyst(self._builder.replay.tools_of(unit.call)).extract(unit)
        except AnalysisFailed as error:
            raise SmartccError(f"{error}; make sure that it builds, then tune again.") from None

    @property
    def family(self) -> str:
        return self.hottest.compiler.family

    @property
    def features(self) -> dict[str, Any]:
        return self.analyses[self.hottest].features

    def record(self, name: str, trials: Trials, tried: dict[Recipe, Trial]) -> Program:
        """The program with each recipe that its hottest unit took whole."""
        unit = self.hottest
        plain = Recipe({knobs.LEVEL: str(unit.command.level)})
        measurements = [
            trials.measurement(recipe.text, trial)
            for recipe, trial in tried.items()
            if recipe in (unit.fit(recipe), plain)
        ]
        kept = ("hot_function", "hot", "unit", "loop_depth")
        features = {field: self.features[field] for field in kept}
        compiler, level = unit.compiler, str(unit.command.level)
        cpu = decisions.this_cpu()
        return Program(name, compiler.family, compiler.version, cpu, level, features, measurements)
