"""What a strategy may know when it starts."""

from __future__ import annotations

from collections.abc import Iterator
from dataclasses import dataclass
from random import Random
from typing import Any

from smartcc.kd.programs import Program
from smartcc.models.network import Tables
from smartcc.search.space import Point, Space
from smartcc.strategies import learning
from smartcc.strategies.options import Options
from smartcc.toolchain.recipe import Recipe
from smartcc.trials.loop import Trials


@dataclass(frozen=True)
class Context:
    """``features`` are the program's, ``known`` the KD's programs, and ``model`` the driver's."""

    trials: Trials
    options: Options
    features: dict[str, Any]
    known: list[Program]
    model: dict[str, Any] | None = None
    network: Tables | None = None

    @property
    def family(self) -> str:
        return self.trials.builder.leading_unit.compiler.family

    def random(self) -> Random:
        return Random(self.options.seed)


def point_of(space: Space, recipe: Recipe) -> Point:
    return space.point(recipe.settings, recipe.passes)


def recipe_of(point: Point) -> Recipe:
    return Recipe(dict(point.settings), point.sequence)


def results(program: Program) -> Iterator[tuple[Recipe, float]]:
    """Each measured recipe with its log speed-up."""
    for each in program.measurements:
        yield Recipe.parse(each.recipe, program.family), learning.gain_of(each)
