"""The part of a search that makes only the large choices, for training and for comparisons."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import replace

from smartcc.learn.search.space import Space
from smartcc.learn.search.strategies import RandomSearch
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune.strategies.context import Context, recipe_of
from smartcc.tune.strategies.space import space_for


def within(whole: Space) -> Space:
    """Return the part of a search's space that has only the large choices."""
    kept = {n: [v for v in whole.choices.get(n, ()) if v in knobs.LARGE[n]] for n in knobs.LARGE}
    return replace(whole, choices={n: values for n, values in kept.items() if values}, passes=())


def random(context: Context) -> tuple[Space, RandomSearch]:
    space = within(space_for(context))
    return space, RandomSearch(space, [], context.random())


def for_links(space: Space) -> Recipe:
    """Return the space's choices that a link can get without a run."""
    return Recipe({n: space.choices[n][0] for n in knobs.STANDALONE if n in space.choices})


def expert(space: Space) -> Recipe:
    wanted = for_links(space).settings | {knobs.LEVEL: "3", knobs.PGO: "on", knobs.LTO: "on"}
    return recipe_of(space.point(wanted))


def one_by_one(context: Context) -> Iterator[Recipe]:
    """Yield the recipes that show what each large choice gives.

    Those are what a build can get without a run, an expert's recipe, and each single change of it.
    """
    space = within(space_for(context))
    untuned, start = for_links(space), expert(space)
    yield from map(untuned.only, untuned.settings)
    yield from (untuned, Recipe(untuned.settings | {knobs.LEVEL: "3"}), start)
    for name, values in space.choices.items():
        yield from (recipe_of(space.point(start.settings | {name: v})) for v in (*values, ""))
