"""What a strategy may know when it starts."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass
from random import Random
from typing import Any

from smartcc.commands.tools import Tools
from smartcc.learn.models.network import Tables
from smartcc.learn.search.space import Point, Space
from smartcc.rebuild.scope import Scope
from smartcc.store.programs import Program
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.tune.strategies.options import Options
from smartcc.tune.strategies.proposing import Proposal


@dataclass(frozen=True)
class Context:
    """The inputs of a strategy.

    ``features`` describes the program, ``known`` has the KD's programs, and ``model`` is the
    driver's prediction model. smartcc's own strategies start from the ``earlier`` recipes, and
    leave out the choices that have ``failed``. ``trace`` gathers the program's dynamic features.
    ``network`` is one over COBAYN's flags that has been learned already, if any. A search may
    vary the choices ``for_links`` too, where no earlier stage has decided them. ``start`` is the
    best recipe that was tried before the strategy, and ``on_proposal`` hears the network's.
    """

    scope: Scope
    tools: Tools
    options: Options
    features: dict[str, Any]
    trace: Callable[[], list[float]]
    known: Sequence[Program] = ()
    model: dict[str, Any] | None = None
    network: Tables | None = None
    earlier: Sequence[Recipe] = ()
    failed: Collection[str] = ()
    is_slow: bool = False  # the budget holds only a few builds
    for_links: Recipe = STOCK
    start: Recipe | None = None
    on_proposal: Callable[[Proposal], None] = lambda proposal: None

    @property
    def family(self) -> str:
        return self.scope.family

    def random(self) -> Random:
        return Random(self.options.seed)


def point_of(space: Space, recipe: Recipe) -> Point:
    return space.point(recipe.settings, recipe.passes)


def recipe_of(point: Point) -> Recipe:
    return Recipe(dict(point.settings), point.sequence)
