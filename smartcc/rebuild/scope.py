"""Which units a search may change and how far. This turns a recipe into a plan."""

from __future__ import annotations

from collections.abc import Collection, Mapping, Sequence
from dataclasses import dataclass, field

from smartcc.analysis.guards import Guards
from smartcc.link import direct_calls
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.shared import Shared
from smartcc.toolchain import knobs, steps
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit

_LTO = {knobs.LTO: "on"}
_FOR_NO_UNIT = (*knobs.FOR_LINKS, *knobs.FOR_SOME_LINKS)


@dataclass(frozen=True)
class Scope:
    """The parts of a project that a search may change.

    ``hot`` units, hottest first, get the whole of a recipe. ``warm`` units also run, and get only
    the choices that all units must share for a profile and for LTO.

    ``shared`` units and links keep the choices that other programs were checked with. The rest stay
    stock, except that the instruction set is one choice for the whole program: it can change
    alignment, and so the ABI between units. ``partly_run`` units get no choice that could slow down
    their code that did not run.

    Every plan has the ``allocator``. A link gets each choice that it is ``offered`` if the recipe
    names it, and a search that ``keeps_fast_paths`` need not name those. Each unit's ``guards``
    limit its recipe, and allow none for the units that are ``left_stock``. Units that fail to
    compile with their profile are added to ``without_profile`` as they are found.
    """

    project: Project
    hot: Sequence[Unit]
    warm: Sequence[Unit] = ()
    shared: Shared = field(default_factory=Shared)
    partly_run: Collection[Unit] = ()
    lto_links: Collection[Link] = ()
    can_order_passes: bool = False
    allocator: str = ""
    offered: Mapping[Link, Recipe] = field(default_factory=dict)
    keeps_fast_paths: bool = False
    guards: Mapping[Unit, Guards] = field(default_factory=dict)
    left_stock: Sequence[Unit] = ()
    without_profile: set[Unit] = field(default_factory=set)

    @property
    def leading_unit(self) -> Unit:
        """The unit whose compiler family decides which choices are searched."""
        return (self.hot or self.project.units)[0]

    @property
    def family(self) -> str:
        return self.leading_unit.compiler.family

    def plan(self, recipe: Recipe) -> Plan:
        # Prediction learns from the recipes without a profile and LTO, so those stay as they are.
        if self.keeps_fast_paths and recipe.only(knobs.PGO, knobs.LTO):
            recipe = Recipe(recipe.settings | {knobs.FAST_PATHS: "on"})
        return self.plan_of(dict.fromkeys(self.hot, recipe))

    def plan_of(self, recipes: Mapping[Unit, Recipe]) -> Plan:
        """Make a plan from the hot units' recipes. The first sets the program-wide choices."""
        # A second compiler's code enters the user's build only as LTO objects.
        if self.project.second_compiler:
            recipes = {unit: Recipe(each.settings | _LTO) for unit, each in recipes.items()}
        leading = next(iter(recipes.values()), STOCK)
        common = early_part(leading, self.family).settings
        common |= leading.only(knobs.PGO, knobs.LTO, knobs.PADDING).settings
        plan = self._fitted({**dict.fromkeys(self.warm, Recipe(common)), **recipes}, leading)
        links = {link: self._link_choices(link, plan, leading) for link in self.project.links}
        for link in self.project.links if knobs.DIRECT_CALLS in leading.settings else ():
            if link not in self.shared.links and not direct_calls.obstacle(link.call):
                links[link] = Recipe(links[link].settings | {knobs.DIRECT_CALLS: "on"})
        for link in links.keys() & self.offered.keys():
            named = self.offered[link].only(*leading.settings)
            links[link] = Recipe(links[link].settings | named.settings)
        if self.allocator and self.project.links[0] not in self.shared.links:
            program = self.project.links[0]
            links[program] = Recipe(links[program].settings | {knobs.MALLOC: self.allocator})
        return Plan(plan.recipes, links, plan.profiles)

    def without(self, plan: Plan, names: Sequence[str]) -> Plan:
        """The plan with these choices taken out."""
        settings = plan.link_choices.settings
        had = {unit: plan.recipe(unit) for unit in self.hot}
        recipes = {
            u: Recipe(r.settings | settings, r.passes).without(*names) for u, r in had.items()
        }
        return self.plan_of(recipes)

    def _fitted(self, wanted: Mapping[Unit, Recipe], leading: Recipe) -> Plan:
        """Return a plan that gives each unit as much of its recipe as it supports and may have."""
        fixed = self.shared.recipes
        everywhere = next(iter(fixed.values()), leading).only(knobs.NATIVE).settings
        linked = {unit for link in self.lto_links for unit in link.units}
        recipes = dict(fixed)
        for unit in self.project.units if everywhere else wanted:
            recipe = wanted.get(unit, STOCK).without(*_FOR_NO_UNIT, knobs.NATIVE)
            recipe = recipe if unit in linked else recipe.without(knobs.LTO)
            recipe = recipe.without(knobs.PGO) if unit in self.without_profile else recipe
            if unit not in fixed:
                recipe = _harmless(recipe, unit) if unit in self.partly_run else recipe
                passes = recipe.passes if self.can_order_passes else ()
                recipe = Recipe(recipe.settings | everywhere, passes)
            elif fixed[unit] and not fixed[unit].passes:  # LTO leaves the ordinary object as it is
                recipe = Recipe(fixed[unit].settings | recipe.only(knobs.LTO).settings)
            else:
                continue
            if unit.compiler.family == self.family:
                recipes[unit] = unit.fit(
                    self.guards[unit].fit(recipe) if unit in self.guards else recipe
                )
        kept = {unit: path for unit, path in self.shared.profiles.items() if unit in fixed}
        return Plan(recipes, {}, {} if knobs.PGO in leading.settings else kept)

    def _link_choices(self, link: Link, plan: Plan, leading: Recipe) -> Recipe:
        """Return the choices for a link.

        Under LTO, smartcc's or the user's own, the link generates its units' code.
        """
        if link in self.shared.links:
            return self.shared.links[link]
        is_own, inside = link.call.command.asks_for_lto, set(link.units)
        units = [u for u in (*self.hot, *self.warm) if u in inside and plan.recipe(u)]
        units = [u for u in units if is_own or knobs.LTO in plan.recipe(u).settings]
        if not units or not (is_own or link in self.lto_links):
            return STOCK
        recipe = plan.recipe(units[0])
        if is_own or any(unit in self.partly_run for unit in units):
            recipe = _harmless(recipe, units[0])
        settings = recipe.settings | leading.only(*knobs.FOR_LINKS).settings
        choices = steps.link_recipe([Recipe(settings | _LTO)])
        return choices.without(knobs.LTO) if is_own else choices


def early_part(recipe: Recipe, family: str) -> Recipe:
    """The choices that change the code before it is instrumented, and so need their own profile."""
    return recipe.only(*(name for name in recipe.settings if knobs.KNOBS[family][name].early))


def _harmless(recipe: Recipe, unit: Unit) -> Recipe:
    """Remove the choices that could slow down code that the workload did not run.

    A lower level switches gcc's vectoriser off too, but a profile switches it on again.
    """
    switches = knobs.SWITCHES_OFF[unit.compiler.family]
    risky = [name for name, value in recipe.settings.items() if f"{name}={value}" in switches]
    is_lower = (recipe.settings.get(knobs.LEVEL), unit.command.level) == ("2", "3")
    if is_lower and knobs.PGO not in recipe.settings:
        risky.append(knobs.LEVEL)
    return recipe.without(*risky)
