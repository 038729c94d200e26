"""Which of a project's units a search may change, and what the others get meanwhile."""

from __future__ import annotations

from collections.abc import Mapping
from dataclasses import dataclass, field

from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


@dataclass(frozen=True)
class Scope:
    """``searched`` is hottest first. ``held`` units keep what tuning another program gave them.

    The rest stay stock, except that the instruction set is one choice for the whole program: it
    can change alignment, and so the ABI between units.
    """

    searched: list[Unit]
    held: Mapping[Unit, Treatment] = field(default_factory=dict)

    def recipe(self, unit: Unit, wanted: Recipe) -> Recipe:
        if unit in self.held:
            return self.held[unit].recipe
        if any(knobs.NATIVE in each.recipe.settings for each in self.held.values()):
            wanted = Recipe(wanted.settings | {knobs.NATIVE: "on"}, wanted.passes)
        return unit.fit(wanted if unit in self.searched else wanted.only(knobs.NATIVE))
