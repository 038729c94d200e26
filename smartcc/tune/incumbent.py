"""What a project's units get before a search: a predicted recipe, or some program's tuned one."""

from __future__ import annotations

import os

from smartcc.driver.analysis import Analyst
from smartcc.driver.choice import Chooser
from smartcc.driver.queries import Queries
from smartcc.rebuild.builder import Builder, Candidate
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


class Incumbent:
    """``held`` units matter to other tuned programs, the ``holders``, and so may not change."""

    def __init__(self, builder: Builder) -> None:
        self._builder, queries = builder, Queries(builder.replay.home)
        self.held: dict[Unit, Treatment] = {}
        self.holders: dict[str, None] = {}
        self._predicted: dict[Unit, Recipe] = {}
        self._earlier: dict[Unit, Recipe] = {}
        for unit in builder.project.units:
            tools = builder.replay.tools_of(unit.call)
            chooser = Chooser(queries, Analyst(tools), tools)
            self._predicted[unit] = chooser.predicted(unit).treatment.recipe
            if not (decision := queries.decision(unit.original)):
                continue
            is_own = decision.unit == unit.original.digest()
            if decision.program == builder.project.path or not is_own:
                self._earlier[unit] = Recipe.parse(decision.recipe, unit.compiler.family)
            elif decision.matters and os.path.exists(decision.program):
                self.held[unit] = (
                    chooser.tuned(unit.original) or chooser.predicted(unit)
                ).treatment
                self.holders[decision.program] = None

    def predicted(self) -> Candidate:
        """What a build gives now, had this program never been tuned."""
        return tuple(
            self.held[unit].recipe if unit in self.held else recipe
            for unit, recipe in self._predicted.items()
        )

    def earlier(self) -> Candidate | None:
        recipes = [self._earlier.get(unit, STOCK) for unit in self._builder.project.units]
        return self._builder.within_scope(recipes) if any(recipes) else None

    def earlier_recipes(self) -> list[Recipe]:
        searched = self._builder.scope.searched
        return list(dict.fromkeys(filter(None, map(self._earlier.get, searched))))
