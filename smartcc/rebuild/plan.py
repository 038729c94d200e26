"""A plan: all that smartcc chooses for a program."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field, replace

from smartcc.rebuild.project import Link
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit


@dataclass(frozen=True)
class Plan:
    """A recipe for each unit and choices for each link; one that is left out is stock.

    A unit's compiler is that of its own command. ``profiles`` are stored ones, for the units that
    are not to get a new one. A plan ``without_own_lto`` ignores the user's -flto. It links quickly
    and keeps its symbols, so it serves for experiments, and is never a result.
    """

    recipes: Mapping[Unit, Recipe] = field(default_factory=dict)
    links: Mapping[Link, Recipe] = field(default_factory=dict)
    profiles: Mapping[Unit, str] = field(default_factory=dict)
    without_own_lto: bool = False

    def __post_init__(self) -> None:
        for name in ("recipes", "links", "profiles"):
            chosen = {key: value for key, value in getattr(self, name).items() if value}
            object.__setattr__(self, name, chosen)

    def __hash__(self) -> int:
        return hash(frozenset(self.recipes.items()))

    def recipe(self, unit: Unit) -> Recipe:
        return self.recipes.get(unit, STOCK)

    def choices(self, link: Link) -> Recipe:
        return self.links.get(link, STOCK)

    def with_recipe(self, unit: Unit, recipe: Recipe) -> Plan:
        return replace(self, recipes={**self.recipes, unit: recipe})

    def describing(self, unit: Unit) -> Recipe:
        """Return the unit's recipe with the links' standalone choices, as the KD names a trial."""
        recipe = self.recipe(unit)
        return Recipe(recipe.settings | self._of_all_links.standalone.settings, recipe.passes)

    @property
    def link_choices(self) -> Recipe:
        """The choices that only links have, and no unit, apart from the allocator."""
        return self._of_all_links.only(*knobs.FOR_LINKS, knobs.FAST_PATHS)

    @property
    def _of_all_links(self) -> Recipe:
        return Recipe({n: v for each in self.links.values() for n, v in each.settings.items()})

    @property
    def allocator(self) -> str:
        return max((k.settings.get(knobs.MALLOC, "") for k in self.links.values()), default="")

    @property
    def fullest(self) -> Recipe:
        """The recipe that stands for the plan in messages."""
        return max(self.recipes.values(), key=lambda each: len(each.text), default=STOCK)
