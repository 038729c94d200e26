"""What a unit gets: its tuned recipe, else a predicted one, else a reason to stay stock."""

from __future__ import annotations

import os
import sqlite3

from smartcc.driver import analysis
from smartcc.driver.tools import Tools
from smartcc.kd import decisions, models
from smartcc.kd.home import Home
from smartcc.toolchain import knobs, reasons
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

TUNED, PREDICTED, STOCK_ORIGIN = "tuned", "predicted", "stock"


class Choice:
    def __init__(self, treatment: Treatment, origin: str, reason: str | None = None) -> None:
        self.treatment, self.origin, self.reason = treatment, origin, reason
        self.stale = False
        self.expected: float | None = None


def stock(unit: Unit, reason: str) -> Choice:
    return Choice(Treatment(unit, STOCK), STOCK_ORIGIN, reason)


class Chooser:
    def __init__(self, connection: sqlite3.Connection, home: Home, tools: Tools) -> None:
        self._connection, self._home, self._tools = connection, home, tools

    def choose(self, unit: Unit) -> Choice:
        return self.tuned(unit) or self.predicted(unit)

    def tuned(self, unit: Unit) -> Choice | None:
        decision = decisions.find(self._connection, unit.key())
        if decision is None:
            return None
        if not decision.recipe:
            return stock(unit, reasons.PINNED)
        profile = self._home.path(decision.profile) if decision.profile else ""
        stale = decision.is_stale()
        recipe = Recipe.parse(
            decision.after_edit if stale else decision.recipe, unit.compiler.family
        )
        if unit.fit(recipe) != recipe or (profile and not os.path.exists(profile)):
            return None
        if not recipe or (stale and self._is_float_sensitive(unit)):
            return None
        treatment = self._treat(unit, recipe, profile if knobs.PGO in recipe.settings else "")
        if recipe.passes and not treatment.opt:
            return None
        choice = Choice(treatment, TUNED)
        choice.stale = stale
        return choice

    def predicted(self, unit: Unit) -> Choice:
        from smartcc.driver import prediction

        if analysis.is_too_large(unit):
            return stock(unit, reasons.TOO_LARGE)
        if self._is_float_sensitive(unit):
            return stock(unit, reasons.FLOAT_SENSITIVE)
        features = analysis.analyse(unit, self._tools).features
        family = unit.compiler.family
        if features["repeats"] and (model := models.load(self._connection, family)):
            ranked = prediction.rank(model, features)
            for text, expected in prediction.worthwhile(ranked, str(unit.command.level)):
                recipe = Recipe.parse(text, family)
                # Only a whole recipe was vetted and measured, so a part of one will not do.
                if unit.fit(recipe) == recipe and self._tools.supported(unit.compiler, recipe):
                    choice = Choice(self._treat(unit, recipe, ""), PREDICTED)
                    choice.expected = expected
                    return choice
        return stock(unit, reasons.NO_GAIN_EXPECTED)

    def neighbours(self, unit: Unit) -> list[str]:
        from smartcc.driver import prediction

        features = analysis.analyse(unit, self._tools).features
        model = models.load(self._connection, unit.compiler.family)
        if not model or features["hot_function"] is None:
            return []
        names = dict.fromkeys(each["name"] for each in prediction.rank(model, features))
        return list(names)[: prediction.NEIGHBOURS]

    def _is_float_sensitive(self, unit: Unit) -> bool:
        return unit.floats_depend_on_optimisation() and bool(
            analysis.analyse(unit, self._tools).features["uses_floats"]
        )

    def _treat(self, unit: Unit, recipe: Recipe, profile: str) -> Treatment:
        opt = self._tools.llvm_tool(unit.compiler, "opt") if recipe.passes else ""
        return Treatment(unit, recipe, profile, opt)
