"""The part of a tuned recipe that outlasts an edit."""

from __future__ import annotations

from functools import cache

from smartcc.store import starter
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit

_LASTING = (knobs.PGO, knobs.LTO, knobs.DIRECT_CALLS, knobs.NATIVE, knobs.PADDING)


def vetted_part(unit: Unit, recipe: Recipe) -> Recipe:
    """Return the part of a recipe that is safe on code that it was not checked on.

    That is the largest vetted recipe within it, the profile, LTO, direct calls, and the instruction
    set, on which all units must agree. Padding stays too, because it changes no instruction, and so
    does a level that optimises for size, because that is one of the compiler's standard levels.
    """
    if recipe.second_compiler:
        return STOCK
    inside = [each for each in _vetted(unit.compiler.family) if recipe.contains(each)]
    best = max(inside, key=lambda each: len(each.text.split()), default=STOCK)
    is_small = recipe.settings.get(knobs.LEVEL, "2") not in knobs.SPEED_LEVELS
    lasting = recipe.only(*_LASTING, knobs.LEVEL) if is_small else recipe.only(*_LASTING)
    return unit.fit(Recipe(best.settings | lasting.settings, best.passes))


@cache
def _vetted(family: str) -> list[Recipe]:
    return [Recipe.parse(text, family) for text in starter.vetted(family)]
