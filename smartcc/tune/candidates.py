"""The third stage: from a plan to the files that would ship, and to tests of the same code."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterable, Iterator, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import threads
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.objects import Order
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import BUILD_FAILED
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates, link_choices
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.layout import source_of
from smartcc.tune.profiling import Profiled
from smartcc.tune.runs.run import Files
from smartcc.tune.strategies import space


@dataclass(frozen=True)
class Candidate:
    """A plan with all its profiles, and the ``files`` of the outputs and test programs.

    ``counts`` has this tune's own part of each unit's profile. A plan for another compiler covers
    only what was searched, and ``rest`` is then the candidate for the other outputs.
    """

    builder: Builder
    scope: Scope
    plan: Plan
    files: Files
    counts: Mapping[Unit, str] = field(default_factory=dict)
    rest: Candidate | None = None


def ever_plainer(recipe: Recipe) -> Iterator[Recipe]:
    """The recipe, then without LTO, without the profile, and without both.

    Each is followed by itself without the allocator and the fast paths, which cost least to give
    up. The first is also tried without only one of the two.
    """
    steps: list[tuple[str, ...]] = [
        (),
        *((name,) for name in knobs.FOR_SOME_LINKS),
        knobs.FOR_SOME_LINKS,
    ]
    for names in ((knobs.LTO,), (knobs.PGO,), (knobs.LTO, knobs.PGO)):
        steps += [names, (*names, *knobs.FOR_SOME_LINKS)]
    yield from dict.fromkeys(recipe.without(*names) for names in steps)


def drop_bad_profiles(
    job: Job, builder: Builder, scope: Scope, plan: Plan, deadline: Deadline
) -> bool:
    """Note in the scope each unit that compiles only without its profile, which can crash gcc.

    Returns whether there is any. The objects that it makes serve the plan's next build.
    """

    def fault_of(order: Order, deadline: Deadline) -> str:
        try:
            builder.objects.get(order, deadline)
        except Rejected as rejection:
            return str(rejection)
        return ""

    orders = [order for order in builder.orders(plan, Extras()).values() if order.profile]
    orders.sort(key=lambda order: -builder.costs.of([order.unit]))
    faults = threads.each(fault_of, orders, builder.cores.count, deadline)
    before = len(scope.without_profile)
    for order, fault in zip(orders, faults, strict=True):
        if fault and not fault_of(Order(order.unit, order.recipe.without(knobs.PGO)), deadline):
            name = os.path.basename(order.unit.path)
            job.progress.say(f"no pgo for {name}, as with it that {fault}")
            scope.without_profile.add(order.unit)
    return len(scope.without_profile) > before


class Assembler:
    """Builds candidates. A link that two plans treat alike is built once."""

    def __init__(self, job: Job, found: Found, profiled: Profiled) -> None:
        self._job, self._found, self._profiled = job, found, profiled
        self._builder = profiled.builder.builder.part(found.project)
        self._files: dict[tuple[object, ...], Path] = {}
        self._refusing_profiles = profiled.scope.without_profile
        self._refusing_lto: set[Link] = set()
        self._unfit: dict[Link, set[str]] = defaultdict(set)

    def remember(self, plan: Plan, files: Files) -> None:
        """Take files that a search has built from this plan."""
        self._files |= {_key(plan, link): file for link, file in files.items()}

    def build(self, plan: Plan, deadline: Deadline) -> Candidate:
        """Build a plan. A link that fails goes without a choice, a unit's profile or LTO.

        Raises Rejected if that does not help.
        """
        profiled, builder = self._profiled, self._builder
        fresh = profiled.profiles.for_plan(plan, deadline)
        plan = replace(plan, profiles={**fresh, **plan.profiles})
        self._job.progress.begin(
            f"building with {plan.fullest}", estimates.seconds_to_build(builder, plan)
        )
        while True:
            plan = self._without_refused(plan)
            whole = self._without_refused(self._with_tests(plan, deadline))
            if not (faults := self._build_missing(whole, deadline)):
                break
            if self._drop_unfit_choices(whole, faults, deadline):
                continue
            failing = builder.part(Project([*faults]))
            has_dropped = drop_bad_profiles(self._job, failing, profiled.scope, whole, deadline)
            if not (has_dropped or self._drop_lto(whole, faults)):
                link, fault = next(iter(faults.items()))
                name = os.path.relpath(link.path)
                raise Rejected(BUILD_FAILED, f"makes {name} a file that {fault}")
        files = {link: self._files[_key(whole, link)] for link in builder.project.links}
        unlimited = Deadline(deadline.clock)  # the objects are at hand
        plan = builder.without_idle_lto(plan, unlimited, Extras(), profiled.scope.shared.recipes)
        own = profiled.profiles.own
        counts = {u: own[u, path] for u, path in plan.profiles.items() if (u, path) in own}
        return Candidate(builder, profiled.scope, plan, files, counts)

    def _with_tests(self, plan: Plan, deadline: Deadline) -> Plan:
        """Extend a plan to the test programs.

        The tests' own compiles of a source get its recipe, and their links get its links' choices.
        """
        recipes, links, profiles = dict(plan.recipes), dict(plan.links), dict(plan.profiles)
        taken, built = self._profiled.profile, set(self._builder.project.units)
        for copy, unit in self._found.copies.items():
            if copy in built and (recipe := plan.recipe(unit)):
                own = taken.paths.get(copy) if taken else None
                path = plan.profiles.get(unit) if copy.compiler.family == CLANG else own
                if path and knobs.PGO in recipe.settings and copy not in self._refusing_profiles:
                    recipes[copy], profiles[copy] = copy.fit(recipe), path
                else:
                    recipes[copy] = copy.fit(recipe.without(knobs.PGO))
        with_lto = {
            source_of(unit): choices.without(*knobs.STANDALONE)
            for link, choices in plan.links.items()
            if knobs.LTO in choices.settings
            for unit in link.units
        }
        outputs = {link: plan.choices(link) for link in self._found.shipped}
        for link in set(self._builder.project.links).difference(outputs):
            sources = (source for source in map(source_of, link.units) if source in with_lto)
            can_have_lto = link not in self._refusing_lto and not space.why_no_lto(link)
            if can_have_lto and (source := next(sources, None)):
                links[link] = with_lto[source]
            added = link_choices.for_test(self._builder, link, outputs, deadline)
            links[link] = link_choices.joined([added], links.get(link, STOCK))
        return Plan(recipes, links, profiles)

    def _without_refused(self, plan: Plan) -> Plan:
        units, links = self._refusing_profiles, self._refusing_lto
        fit = {link: choices.without(*self._unfit[link]) for link, choices in plan.links.items()}
        return Plan(
            {u: r.without(knobs.PGO) if u in units else r for u, r in plan.recipes.items()},
            {k: choices.standalone if k in links else choices for k, choices in fit.items()},
            {unit: path for unit, path in plan.profiles.items() if unit not in units},
        )

    def _build_missing(self, plan: Plan, deadline: Deadline) -> dict[Link, str]:
        missing = [k for k in self._builder.project.links if _key(plan, k) not in self._files]
        built = self._profiled.builder.with_plan(missing, plan, deadline)
        self.remember(plan, built.files)
        return built.faults

    def _drop_unfit_choices(self, plan: Plan, links: Iterable[Link], deadline: Deadline) -> bool:
        """Note the choices that these links cannot have even on stock's objects, if any."""
        tried = {link: plan.choices(link).standalone for link in links}
        kept = link_choices.fitting(self._builder, tried, deadline, self._job.progress.say)
        for link, choices in tried.items():
            self._unfit[link].update(choices.without(*kept[link].settings).settings)
        return kept != tried

    def _drop_lto(self, plan: Plan, faults: Mapping[Link, str]) -> bool:
        failed = [link for link in faults if knobs.LTO in plan.choices(link).settings]
        for link in failed:
            name = os.path.relpath(link.path)
            self._job.progress.say(f"no lto for {name}, as with it that {faults[link]}")
        self._refusing_lto.update(failed)
        return bool(failed)


def _key(plan: Plan, link: Link) -> tuple[object, ...]:
    """All that a link's file depends on."""
    units = ((plan.recipe(unit), plan.profiles.get(unit)) for unit in link.units)
    return link, plan.choices(link), *units
