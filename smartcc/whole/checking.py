"""Building a project's plan, and keeping it only if the tests do as well with it as with stock."""

from __future__ import annotations

import os
from collections.abc import Iterator
from dataclasses import dataclass, replace

from smartcc.errors import some_of
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.objects import Order
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates
from smartcc.tune.job import Job
from smartcc.whole.building import Built, LinkBuilder
from smartcc.whole.layout import Layout, source_of
from smartcc.whole.learning import Learned
from smartcc.whole.substitution import Files
from smartcc.whole.testing import Tests

_MOST_NAMED = 3


@dataclass(frozen=True)
class Checked:
    """A plan with its ``profiles``, whose ``files`` passed the tests."""

    plan: Plan
    files: Files


class Checker:
    def __init__(
        self, job: Job, layout: Layout, builder: LinkBuilder, tests: Tests, learned: Learned
    ) -> None:
        scope, self._profiles = learned.scope, learned.profile.paths if learned.profile else {}
        self._job, self._layout, self._builder, self._tests = job, layout, builder, tests
        self._links, self._shared = scope.project.links, scope.shared.recipes

    def stock(self) -> Files:
        return self._builder.stock(self._links, self._job.budget.latest).files

    def check(self, plan: Plan, deadline: Deadline) -> Checked | str:
        """Or else its fault, as the predicate of a sentence. A link may have to do without LTO,
        and a unit without its profile.
        """
        job = self._job
        plan = replace(
            plan, links={k: r for k, r in plan.links.items() if k in self._layout.outputs}
        )
        to_build = estimates.seconds_to_compile(self._builder.builder, [*plan.recipes])
        job.progress.begin(f"building with {plan.fullest}", to_build)
        built, extras = self._build(plan, deadline)
        if refusing := self._refusing_profiles(self._with_copies(plan), built, extras, deadline):
            plainer = {u: r.without(knobs.PGO) for u, r in plan.recipes.items() if u in refusing}
            self._profiles = {u: path for u, path in self._profiles.items() if u not in refusing}
            plan = replace(plan, recipes={**plan.recipes, **plainer})
            built, extras = self._build(plan, deadline)
        plan = self._without_failed_lto(plan, built, extras, deadline)
        for link, fault in built.faults.items():
            return f"makes {os.path.relpath(link.path)} a file that {fault}"
        if fault := self.fault_of(built.files, deadline):
            return fault
        whole = self._builder.builder.part(Project(self._links))
        plan = whole.without_idle_lto(plan, deadline, extras, self._shared)
        kept = {unit: path for unit, path in extras.profiles.items() if unit in plan.recipes}
        return Checked(replace(plan, profiles={**kept, **plan.profiles}), built.files)

    def fault_of(self, files: Files, deadline: Deadline) -> str:
        broken = [f"`{name}`" for name in self._tests.broken_by(files, self.stock, deadline)]
        return f"fails {some_of(broken, _MOST_NAMED)}" if broken else ""

    def _build(self, plan: Plan, deadline: Deadline) -> tuple[Built, Extras]:
        checked = self._with_copies(plan)
        wanting = (unit for unit, each in checked.recipes.items() if knobs.PGO in each.settings)
        extras = Extras({unit: self._profiles[unit] for unit in wanting if unit in self._profiles})
        return self._builder.with_plan(self._links, checked, extras, deadline), extras

    def _refusing_profiles(
        self, plan: Plan, built: Built, extras: Extras, deadline: Deadline
    ) -> set[Unit]:
        """The units of failed links that do not compile with theirs. A profile can crash gcc."""
        objects, found = self._builder.builder.objects, set()
        for unit in {u for link in built.faults for u in link.units} & extras.profiles.keys():
            order = Order(unit, plan.recipe(unit).without(knobs.LTO), extras.profiles[unit])
            try:
                objects.get(order, deadline)
            except Rejected as rejection:
                name = os.path.basename(unit.path)
                self._job.progress.say(f"no pgo for {name}, as with it that {rejection}")
                found.add(unit)
        return found

    def _with_copies(self, plan: Plan) -> Plan:
        """Where the tests run only their own copy of a source, it is checked with the recipe."""
        loaded = {path for each in self._tests.suites for path in each.loaded}
        links = (link for path, link in self._layout.places.items() if path in loaded)
        run = {source_of(unit) for link in links for unit in link.units if unit in plan.recipes}
        recipes = {
            copy: copy.fit(plan.recipe(unit).without(knobs.LTO))
            for copy, unit in self._layout.copies.items()
            if copy in self._profiles and source_of(copy) not in run
        }
        return replace(plan, recipes={**plan.recipes, **recipes})

    def _without_failed_lto(
        self, plan: Plan, built: Built, extras: Extras, deadline: Deadline
    ) -> Plan:
        failed = [link for link in built.faults if knobs.LTO in plan.choices(link).settings]
        for link in failed:
            name, fault = os.path.relpath(link.path), built.faults.pop(link)
            self._job.progress.say(f"no lto for {name}, as with it that {fault}")
        plan = replace(
            plan, links={**plan.links, **{k: plan.choices(k).standalone for k in failed}}
        )
        again = self._builder.with_plan(failed, plan, extras, deadline)
        built.files |= again.files
        built.faults |= again.faults
        return plan


def ever_plainer(recipe: Recipe) -> Iterator[Recipe]:
    """No plan is adopted unmeasured that has neither a profile nor LTO."""
    steps = (recipe, recipe.without(knobs.LTO), recipe.without(knobs.PGO))
    return (each for each in dict.fromkeys(steps) if each.only(knobs.PGO, knobs.LTO))
