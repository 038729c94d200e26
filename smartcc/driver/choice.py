"""What a unit gets: its locked, tuned or predicted recipe, or a reason to stay stock."""

from __future__ import annotations

import os

from smartcc.driver import analysis, hazards
from smartcc.driver.queries import Queries
from smartcc.driver.tools import Tools
from smartcc.toolchain import knobs, processor, profile, reasons
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from smartcc.lock.lookup import Lock

LOCK, TUNED, PREDICTED, STOCK_ORIGIN = "lock", "tuned", "predicted", "stock"


class Choice:
    """``content`` is the digest of the files that the unit reads, where that is known."""

    def __init__(self, treatment: Treatment, origin: str, reason: str | None = None) -> None:
        self.treatment, self.origin, self.reason = treatment, origin, reason
        self.content: str | None = None
        self.stale = False
        self.expected: float | None = None


def stock(unit: Unit, reason: str) -> Choice:
    return Choice(Treatment(unit, STOCK), STOCK_ORIGIN, reason)


class Chooser:
    def __init__(self, queries: Queries, analyst: analysis.Analyst, tools: Tools) -> None:
        self._queries, self._analyst, self._tools = queries, analyst, tools

    def choose(self, unit: Unit) -> Choice:
        return self.tuned(unit) or self.predicted(unit)

    def locked(self, unit: Unit, lock: Lock) -> Choice | None:
        entries, compiler = lock.entries(unit), unit.compiler
        entry = next((each for each in entries if each["compiler"] == compiler.label), None)
        if entry is None:
            return stock(unit, reasons.OTHER_COMPILER) if entries else None
        stale = lock.is_stale(entry)
        recipe = unit.fit(Recipe.parse(entry["after_edit" if stale else "recipe"], compiler.family))
        if not recipe:
            return stock(unit, reasons.LOCKED_STOCK)
        portable = {}
        if there := entry.get("processor"):
            here = self._tools.processor(compiler)
            if knobs.NATIVE in recipe.settings and not processor.can_run(there, here):
                return stock(unit, reasons.OTHER_PROCESSOR)
            portable = processor.spelled_out(compiler.family, there, here)
        counts = ""
        if knobs.PGO in recipe.settings:
            counts = os.path.join(
                lock.profiles, entry["profile"], profile.FILE_NAMES[compiler.family]
            )
            if not os.path.isfile(counts):
                return stock(unit, reasons.BAD_LOCK)
        choice = Choice(self._treat(unit, recipe, counts), LOCK)
        choice.stale, choice.treatment.portable = stale, portable
        return (
            stock(unit, reasons.OTHER_COMPILER)
            if recipe.passes and not choice.treatment.opt
            else choice
        )

    def tuned(self, unit: Unit) -> Choice | None:
        decision = self._queries.decision(unit)
        if decision is None:
            return None
        if not decision.recipe:
            return stock(unit, reasons.PINNED)
        counts = self._queries.home.path(decision.profile) if decision.profile else ""
        stale = decision.is_stale()
        text = decision.after_edit if stale else decision.recipe
        recipe = Recipe.parse(text, unit.compiler.family)
        is_lost = counts and not os.path.exists(counts)
        if (
            unit.fit(recipe) != recipe
            or is_lost
            or (stale and hazards.reason_for_stock(unit, self._analyst))
        ):
            recipe = recipe.only(knobs.NATIVE)  # the program's units must agree on this
        if not recipe:
            return None
        treatment = self._treat(unit, recipe, counts if knobs.PGO in recipe.settings else "")
        if recipe.passes and not treatment.opt:
            return None
        choice = Choice(treatment, TUNED)
        choice.stale, choice.content = stale, None if stale else decision.content
        return choice

    def predicted(self, unit: Unit) -> Choice:
        if analysis.is_too_large(unit):
            return stock(unit, reasons.TOO_LARGE)
        if reason := hazards.reason_for_stock(unit, self._analyst):
            return stock(unit, reason)
        found = self._analyst.analyse(unit)
        ranked = self._queries.worthwhile(unit, found) if found.features["repeats"] else []
        for text, expected in ranked:
            recipe = Recipe.parse(text, unit.compiler.family)
            if knobs.PADDING in recipe.settings and not hazards.may_pad(unit, found):
                continue
            # Only a whole recipe was vetted and measured, so a part of one will not do.
            if unit.fit(recipe) == recipe and self._tools.supports(unit.compiler, recipe):
                choice = Choice(self._treat(unit, recipe, ""), PREDICTED)
                choice.expected, choice.content = expected, found.content
                return choice
        return stock(unit, reasons.NO_GAIN_EXPECTED)

    def _treat(self, unit: Unit, recipe: Recipe, counts: str) -> Treatment:
        opt = self._tools.llvm_tool(unit.compiler, "opt") if recipe.passes else ""
        treatment = Treatment(unit, recipe, "", opt)
        if counts:
            from smartcc.driver import profiles

            treatment.profile = profiles.fitting(treatment, counts, self._tools)
        return treatment
