"""The part of a tuned recipe that outlasts an edit."""

from __future__ import annotations

from functools import cache

from smartcc.kd import starter
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit


def vetted_part(unit: Unit, recipe: Recipe) -> Recipe:
    """What may be applied to code that the recipe was not checked on.

    That is a vetted recipe within it, the profile, LTO, and the instruction set, on which the
    program's units must agree. Padding changes no instruction and a level for size is the
    compiler's own, so they stay too.
    """
    if recipe.guest:
        return STOCK
    inside = [each for each in _vetted(unit.compiler.family) if recipe.contains(each)]
    best = max(inside, key=lambda each: len(each.text.split()), default=STOCK)
    is_small = recipe.settings.get(knobs.LEVEL, "2") not in knobs.SPEED_LEVELS
    lasting = recipe.only(
        knobs.PGO, knobs.LTO, knobs.NATIVE, knobs.PADDING, *[knobs.LEVEL] * is_small
    )
    return unit.fit(Recipe(best.settings | lasting.settings, best.passes))


@cache
def _vetted(family: str) -> list[Recipe]:
    return [Recipe.parse(text, family) for text in starter.vetted(family)]
