"""The part of a tuned recipe that outlasts an edit."""

from __future__ import annotations

from functools import cache

from smartcc.store import starter
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit

_LASTING = (knobs.PGO, knobs.LTO, knobs.DIRECT_CALLS, knobs.NATIVE, knobs.PADDING)


def vetted_part(unit: Unit, recipe: Recipe) -> Recipe:
    """What may be applied to code that the recipe was not checked on.

    That is a vetted recipe within it, the profile, LTO, direct calls, and the instruction set, on
    which all units must agree. Padding changes no instruction and a level for size is the
    compiler's own, so they stay too.
    """
    if recipe.second_compiler:
        return STOCK
    inside = [each for each in _vetted(unit.compiler.family) if recipe.contains(each)]
    best = max(inside, key=lambda each: len(each.text.split()), default=STOCK)
    is_small = recipe.settings.get(knobs.LEVEL, "2") not in knobs.SPEED_LEVELS
    lasting = recipe.only(*_LASTING, *[knobs.LEVEL] * is_small)
    return unit.fit(Recipe(best.settings | lasting.settings, best.passes))


@cache
def _vetted(family: str) -> list[Recipe]:
    return [Recipe.parse(text, family) for text in starter.vetted(family)]
