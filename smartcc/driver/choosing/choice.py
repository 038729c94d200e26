"""Gives a unit a locked, tuned, recognised or predicted recipe, or a reason to stay stock."""

from __future__ import annotations

import os

from smartcc.analysis import guards, hazards, own_calls, unit_analysis
from smartcc.driver.choosing import portable, treating
from smartcc.driver.choosing.queries import Queries
from smartcc.store.home import BUILD_VARIABLE
from smartcc.toolchain import knobs, processor, reasons
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterator

    from smartcc.driver.lock.lookup import Lock
    from smartcc.store.decisions import CheckedRecipe, Decision

LOCK, TUNED, RECOGNISED = "lock", "tuned", "recognised"
PREDICTED, STOCK_ORIGIN = "predicted", "stock"
_DIRECT_CALLS = Recipe({knobs.DIRECT_CALLS: "on"})


class Choice:
    """What one unit gets. ``content`` is the digest of the files that it reads, if known.

    ``needs_stock`` is false if the recipe's object needs no comparison with stock's.
    """

    def __init__(self, treatment: Treatment, origin: str, reason: str | None = None) -> None:
        self.treatment, self.origin, self.reason = treatment, origin, reason
        self.content: str | None = None
        self.stale, self.needs_stock = False, True
        self.counts = ""  # the stored profile, before it is fitted
        self.expected: float | None = None


def stock(unit: Unit, reason: str) -> Choice:
    return Choice(Treatment(unit, STOCK), STOCK_ORIGIN, reason)


def _candidates(
    unit: Unit, found: unit_analysis.Analysis, ranked: list[tuple[str, float]]
) -> Iterator[tuple[Recipe, float | None]]:
    """Yield the recipes to try, best first, each with its expected speed-up if there is one.

    The model's instruction counts do not show what a dense loop nest gains, so a fixed rule for
    such nests comes before the KD's ranking.
    """
    family, features = unit.compiler.family, found.features
    offered: list[tuple[Recipe, float | None]] = [
        (Recipe.parse(text, family), gain) for text, gain in ranked
    ]
    raised = [each for each in offered if each[0].settings.get(knobs.LEVEL) == "3"]
    if features["is_dense"] and features["uses_floats"]:
        raised += [(Recipe({knobs.LEVEL: "3", knobs.PADDING: "on"}), None)]
        raised += [(Recipe({knobs.LEVEL: "3"}), None)]
        offered = [*raised, *offered]
    if features["nests"] and (features["uses_floats"] or unit.command.level != "3"):
        for recipe, gain in raised:
            yield Recipe(recipe.settings | {knobs.LONG_LOOPS: "on"}, recipe.passes), gain
    yield from offered


def _as_checked(unit: Unit, checked: CheckedRecipe) -> Recipe:
    """Return the recipe exactly as it was checked, or stock if that is not safe.

    This is for a unit that can have no unchecked recipe, and whose options differ from the checked
    ones only in ways that do not affect its arithmetic.
    """
    recipe = Recipe.parse(checked.recipe, unit.compiler.family)
    is_risky = recipe.second_compiler or recipe.only(knobs.NATIVE, knobs.FAST_MATH)
    return STOCK if is_risky or not checked.content or checked.is_stale() else unit.fit(recipe)


def in_one_compile(unit: Unit) -> Treatment:
    """Return the treatment that gives direct calls to a unit which needs no other guards."""
    treatment = Treatment(unit, _DIRECT_CALLS)
    treatment.added = own_calls.FLAGS
    return treatment


class Chooser:
    """Chooses units' recipes.

    If ``direct_calls`` is true, a library's unit gets direct calls. With ``may_compile_once``, the
    caller is able to make the unit's object without running stock.
    """

    def __init__(
        self,
        queries: Queries,
        analyst: unit_analysis.Analyst,
        direct_calls: bool = False,
        may_compile_once: bool = False,
    ) -> None:
        self._direct_calls, self._may_compile_once = direct_calls, may_compile_once
        self._queries, self._analyst, self._tools = queries, analyst, analyst.tools

    def choose(self, unit: Unit, is_high_effort: bool = False) -> Choice:
        if stored := self.tuned(unit) or self.recognised(unit):
            return stored
        if BUILD_VARIABLE in unit.call.variables:  # `smartcc build` ships only what it has checked
            return stock(unit, reasons.PINNED)
        return self.for_the_link(unit) if is_high_effort else self.predicted(unit)

    def recognised(self, unit: Unit) -> Choice | None:
        """Reuse the recipe of the same code tuned elsewhere, as far as it is safe when untested."""
        is_driven = BUILD_VARIABLE in unit.call.variables  # that build tests what it makes
        own = self._queries.namesakes(unit)
        others = [] if is_driven else self._queries.portable_namesakes(unit)
        if not (own or others) or unit_analysis.is_too_large(unit):
            return None
        if (unit.command.level == "1" or unit.command.asks_for_lto) and not is_driven:
            return None
        is_cross = not self._tools.is_for_this_machine(unit.compiler)
        own = [] if is_cross else own
        if not (own or others) or hazards.reason_for_stock(unit, self._analyst):
            return None
        if found := self._best_match(unit, own):
            recipe = Recipe.parse(found.for_other_options, unit.compiler.family)
        elif found := self._best_match(unit, others):
            recipe = portable.recipe_for(found.recipe, is_cross)
        else:
            return None
        if recipe.settings.get(knobs.LEVEL, "3") not in ("3", unit.command.level):
            recipe = recipe.without(knobs.LEVEL)  # code may rely on inlining to link
        if not hazards.may_pad(self._analyst.analyse(unit)):
            recipe = recipe.without(knobs.PADDING)
        if not (self._direct_calls or is_driven):
            recipe = recipe.without(knobs.DIRECT_CALLS)
        elif not recipe.has_own_profile:  # that fits only the calls that it counted
            recipe = self._with_calls(unit, recipe)
        counts = self._queries.home.path(found.profile) if found.profile else ""
        if choice := self._stored(unit, unit.fit(recipe), counts, RECOGNISED, stale=False):
            choice.content = self._analyst.analyse(unit).content
        return choice

    def _best_match(self, unit: Unit, namesakes: list[Decision]) -> Decision | None:
        if not namesakes:
            return None
        content, home = self._analyst.analyse(unit).content, self._queries.home
        paths = [home.path(each.profile) if each.profile else "" for each in namesakes]

        def find() -> int | None:
            from smartcc.driver.choosing import recognition

            return recognition.best_match(unit, namesakes, paths, self._analyst)

        basis = content, [each.content for each in namesakes], paths, [*map(os.path.exists, paths)]
        key = "recognised", unit.digest(), os.path.basename(paths[0])
        return None if (at := self._tools.memo.recall(key, find, basis)) is None else namesakes[at]

    def for_the_link(self, unit: Unit) -> Choice:
        """Give the unit an LTO object with the predicted recipe, as high effort asks.

        Even cold code gets one, because it may hold functions that hot code calls. The ordinary
        object is only there to be replaced, so it is compiled as stock, which is faster.
        """
        plain = self._by_the_model(unit, is_free=True)
        if plain.reason not in (None, reasons.NO_GAIN_EXPECTED):
            return plain
        wanted = self._with_calls(unit, Recipe(plain.treatment.recipe.settings | {knobs.LTO: "on"}))
        recipe = unit.fit(guards.of(unit, self._analyst).fit(wanted))
        if not Treatment(unit, recipe).has_lto_object:
            return self.predicted(unit)
        treatment = self._treat(unit, recipe, "")
        if not unit.command.links:
            lto_object, treatment = treatment, Treatment(unit, recipe)
            treatment.lto_treatment = lto_object
        choice = Choice(treatment, PREDICTED)
        choice.expected, choice.content = plain.expected, self._analyst.analyse(unit).content
        return choice

    def locked(self, unit: Unit, lock: Lock) -> Choice | None:
        from smartcc.driver.lock.lookup import Locked, closest, code_options, differ_in_hardening

        entries, compiler, given = lock.entries(unit), unit.compiler, lock.options(unit)
        if entries and (model := lock.portable_entry(unit, self._tools)):
            return self._portable(unit, model["recipe"], lock)
        entry = closest([each for each in entries if each["compiler"] == compiler.label], given)
        if entry is None:
            return stock(unit, reasons.OTHER_COMPILER) if entries else None
        locked = Locked(entry, lock.root)
        has_other_options = code_options(entry["options"]) != code_options(given)
        recipe, stale = self._still_applicable(unit, locked, has_other_options)
        if has_other_options and not recipe and differ_in_hardening(entry["options"], given):
            recipe = _as_checked(unit, locked)
        if not recipe:
            return None if stale else stock(unit, reasons.LOCKED_STOCK)
        if recipe.second_compiler and not self._tools.second_compiler(
            recipe.second_compiler, unit.call
        ):
            return stock(unit, reasons.OTHER_COMPILER)
        spelled_out = {}
        if processor.lacks_level(recipe.settings.get(knobs.NATIVE, "")):
            return stock(unit, reasons.OTHER_PROCESSOR)
        if there := locked.processor:
            here = self._tools.processor(compiler)
            if recipe.settings.get(knobs.NATIVE) == "on" and not processor.can_run(there, here):
                return stock(unit, reasons.OTHER_PROCESSOR)
            spelled_out = processor.spelled_out(compiler.family, there, here)
        if knobs.PGO in recipe.settings and not os.path.isfile(locked.profile):
            return stock(unit, reasons.BAD_LOCK)
        may_differ = lock.portable_profile and (stale or lock.has_outside_headers(unit))
        if (
            may_differ
            and portable.suits(unit)
            and self._has_lost_its_profile(unit, recipe, locked.profile)
        ):
            recipe = Recipe(recipe.settings | {knobs.PGO: knobs.PORTABLE})
            locked.profile = lock.portable_profile
        if not (choice := self._stored(unit, recipe, locked.profile, LOCK, stale)):
            return stock(unit, reasons.OTHER_COMPILER)
        (choice.treatment.lto_treatment or choice.treatment).portable = spelled_out
        return choice

    def _portable(self, unit: Unit, text: str, lock: Lock) -> Choice:
        """Give the unit what is safe of the recipe that the lock holds for another compiler."""
        is_cross = not self._tools.is_for_this_machine(unit.compiler)
        if not (recipe := unit.fit(portable.recipe_for(text, is_cross))):
            return stock(unit, reasons.LOCKED_STOCK)
        if reason := hazards.reason_for_stock(unit, self._analyst):
            return stock(unit, reason)
        choice = self._stored(unit, recipe, lock.portable_profile, LOCK, stale=False)
        return choice or stock(unit, reasons.OTHER_COMPILER)

    def _has_lost_its_profile(self, unit: Unit, recipe: Recipe, counts: str) -> bool:
        from smartcc.driver.choosing import fitting

        if recipe.second_compiler or not recipe.has_own_profile:
            return False
        fitted, total = fitting.weights(unit, recipe, counts, self._analyst)
        return sum(fitted.values()) < fitting.ENOUGH * total

    def tuned(self, unit: Unit) -> Choice | None:
        decision = self._queries.decision(unit)
        if decision is None:
            return None
        if not decision.recipe:  # a stale pin is never returned, so this one still holds
            return stock(unit, reasons.PINNED)
        recipe, stale = self._still_applicable(
            unit, decision, self._queries.has_other_options(unit)
        )
        if not (recipe or stale):
            return stock(unit, reasons.PINNED)
        counts = self._queries.home.path(decision.profile) if decision.profile else ""
        if counts and not os.path.exists(counts):
            recipe = recipe.only(knobs.NATIVE)
        if recipe.second_compiler and not self._tools.second_compiler(
            recipe.second_compiler, unit.call
        ):
            return stock(unit, reasons.OTHER_COMPILER)
        if choice := self._stored(unit, recipe, counts, TUNED, stale):
            choice.content = None if stale else decision.content
        return choice

    def _still_applicable(
        self, unit: Unit, checked: CheckedRecipe, has_other_options: bool
    ) -> tuple[Recipe, bool]:
        """Return what still applies of a stored recipe, and whether the unit has changed."""
        is_edited = checked.is_stale()
        text = checked.after_edit if is_edited else checked.recipe
        text = checked.for_other_options if has_other_options else text
        recipe, stale = Recipe.parse(text, unit.compiler.family), is_edited or has_other_options
        is_unchecked = stale or not checked.content
        if recipe.second_compiler:  # no vetted recipe changes the compiler
            return STOCK if is_unchecked else recipe, stale
        recipe = unit.fit(recipe)
        if recipe and is_unchecked and hazards.reason_for_stock(unit, self._analyst):
            recipe = recipe.only(knobs.NATIVE)  # the program's units must agree on this
        return recipe, stale

    def _stored(
        self, unit: Unit, recipe: Recipe, counts: str, origin: str, stale: bool
    ) -> Choice | None:
        """Turn a stored recipe into a choice.

        Return None if nothing of the recipe applies, or if it needs a missing ``opt`` or second
        compiler.
        """
        if not (recipe.has_own_profile or portable.suits(unit)):
            recipe = recipe.without(knobs.PGO)
        counts = counts if knobs.PGO in recipe.settings else ""
        if not recipe.second_compiler:
            if guards.are_needed(recipe):
                recipe = unit.fit(guards.of(unit, self._analyst).fit(recipe))
            treatment = self._treat(unit, recipe, counts if knobs.PGO in recipe.settings else "")
        elif call := self._tools.second_compiler(recipe.second_compiler, unit.call):
            from smartcc.toolchain import second_compilers

            treatment = Treatment(unit, recipe, counts)
            second_unit = second_compilers.unit_for(call, unit)
            if knobs.LTO not in guards.of(second_unit, self._analyst).fit(recipe).settings:
                return None
            treatment.lto_treatment = self._treat(second_unit, second_unit.fit(recipe), counts)
        else:
            return None
        if not recipe or (recipe.passes and not treatment.opt):
            return None
        choice = Choice(treatment, origin)
        choice.stale, choice.counts = stale, counts
        return choice

    def predicted(self, unit: Unit) -> Choice:
        plain = self._by_the_model(unit)
        is_open = plain.reason in (reasons.NO_GAIN_EXPECTED, reasons.TOO_LARGE)
        return (self._only_direct_calls(unit) if is_open else None) or plain

    def _only_direct_calls(self, unit: Unit) -> Choice | None:
        """Let a unit that would stay stock inline the functions that it exports, if it may."""
        analyst = self._analyst
        if not (self._direct_calls and own_calls.are_indirect(unit)) or unit.command.asks_for_lto:
            return None
        if unit_analysis.is_too_large(unit) or hazards.reason_for_stock(unit, analyst):
            return None
        if self._may_compile_once and own_calls.need_no_stock(unit, analyst):
            choice = Choice(in_one_compile(unit), PREDICTED)
            choice.needs_stock = False
        elif own_calls.exist(unit, analyst) and self._may_inline_exports(unit):
            choice = Choice(self._treat(unit, _DIRECT_CALLS, ""), PREDICTED)
        else:
            return None
        choice.content = analyst.analyse(unit).content
        return choice

    def _may_inline_exports(self, unit: Unit) -> bool:
        known = guards.of(unit, self._analyst)
        return bool(known.for_direct_calls and known.fit(_DIRECT_CALLS))

    def _by_the_model(self, unit: Unit, is_free: bool = False) -> Choice:
        if unit_analysis.is_too_large(
            unit, unit_analysis.MAX_SOURCE_BYTES if is_free else unit_analysis.AMALGAMATION_BYTES
        ):
            return stock(unit, reasons.TOO_LARGE)
        if unit.command.asks_for_lto:  # its code is generated at the link, which is not checked
            return stock(unit, reasons.OWN_LTO)
        if reason := hazards.reason_for_stock(unit, self._analyst):
            return stock(unit, reason)
        found = self._analyst.analyse(unit)
        ranked = self._queries.worthwhile(unit, found, is_free) if found.features["repeats"] else []
        for recipe, expected in _candidates(unit, found, ranked):
            if knobs.PADDING in recipe.settings and not hazards.may_pad(found):
                continue
            # Only a whole recipe was vetted and measured, so a part of one will not do.
            if unit.fit(recipe) != recipe or not self._tools.supports(unit.compiler, recipe):
                continue
            recipe = unit.fit(self._with_calls(unit, recipe))
            if guards.are_needed(recipe) and not guards.of(unit, self._analyst).fit(recipe):
                return stock(unit, reasons.FLOAT_SENSITIVE)
            if (treatment := self._treat(unit, recipe, "")).recipe == recipe:
                choice = Choice(treatment, PREDICTED)
                choice.expected, choice.content = expected, found.content
                return choice
        return stock(unit, reasons.NO_GAIN_EXPECTED)

    def _with_calls(self, unit: Unit, recipe: Recipe) -> Recipe:
        is_wanted = self._direct_calls and unit.may_be_interposed()
        return (
            Recipe(recipe.settings | {knobs.DIRECT_CALLS: "on"}, recipe.passes)
            if is_wanted
            else recipe
        )

    def _treat(self, unit: Unit, recipe: Recipe, counts: str) -> Treatment:
        return treating.treatment(unit, recipe, counts, self._analyst)
