"""A program as the KD knows it: the features of its hottest unit, and what was measured on it."""

from __future__ import annotations

import json
from collections.abc import Mapping, Sequence
from dataclasses import dataclass, replace
from typing import Any

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.errors import SmartccError
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.trials import tracing
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import IDENTICAL, Trial
from smartcc.store import decisions
from smartcc.store.programs import CALLS, STATIC_FEATURES, TIME_SHARES, Measurement, Program
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit

_MOST_COMPARED = 8  # only this many units, the slowest to compile, are analysed


@dataclass(frozen=True)
class Survey:
    hottest: Unit
    features: dict[str, Any]

    @classmethod
    def of(cls, units: Sequence[Unit], builder: Builder) -> Survey:
        """Survey the unit that static analysis estimates to be the hottest."""
        alike = [unit for unit in units if unit.compiler.family == units[0].compiler.family]
        alike.sort(key=lambda unit: -builder.costs.of([unit]))
        found = [cls(unit, _features(unit, builder)) for unit in alike[:_MOST_COMPARED]]
        return max(found, key=lambda each: each.features["heat"])

    @property
    def family(self) -> str:
        return self.hottest.compiler.family

    def record(self, name: str, meter: Meter, tried: Mapping[Recipe, Trial]) -> Program:
        """Return the program's KD record, with the recipes that its hottest unit took in full."""
        unit = self.hottest
        plain = Recipe({knobs.LEVEL: str(unit.command.level)})
        whole = {
            trial.plan.describing(unit) or plain: trial
            for recipe, trial in tried.items()
            if recipe.without(*knobs.FOR_SOME_LINKS) in (trial.plan.recipe(unit), plain)
        }
        return self.with_measurements(
            name, [measurement(recipe.text, trial, meter) for recipe, trial in whole.items()]
        )

    def with_times(self, shares: Mapping[str, float] | None) -> Survey:
        """Return the survey with the shares of stock's time, if they are known."""
        return replace(self, features=self.features | {TIME_SHARES: shares}) if shares else self

    def with_measurements(self, name: str, measurements: list[Measurement]) -> Program:
        kept, unit = (*STATIC_FEATURES, CALLS, TIME_SHARES, tracing.KEY), self.hottest
        features = json.loads(json.dumps({f: self.features[f] for f in kept if f in self.features}))
        compiler, level = unit.compiler, str(unit.command.level)
        cpu = decisions.this_cpu()
        return Program(name, compiler.family, compiler.version, cpu, level, features, measurements)


def measurement(recipe: str, trial: Trial, meter: Meter) -> Measurement:
    method = IDENTICAL if trial.binary is meter.stock else meter.harness.method
    return Measurement(recipe, trial.binary.outcome, method, list(trial.binary.samples))


def _features(unit: Unit, builder: Builder) -> dict[str, Any]:
    unit = builder.sources.as_it_was(unit)
    try:
        return Analyst(builder.replay.tools_of(unit.call)).analyse(unit).features
    except AnalysisFailed as error:
        raise SmartccError(f"{error}; make sure that it builds, then tune again.") from None
