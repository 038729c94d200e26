"""From a plan to a program in scratch, by the driver's own commands."""

from __future__ import annotations

import threading
from collections.abc import Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.linking import allocation, fidelity
from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.cores import Cores
from smartcc.measure.processes import Limits
from smartcc.rebuild import threads
from smartcc.rebuild.cache import Cache
from smartcc.rebuild.links import Linker, LinkExtras, LinkOrder
from smartcc.rebuild.objects import PLAIN, STAND_IN, Object, Objects, Order, Variant
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import BUILD_FAILED, Replay
from smartcc.rebuild.sources import Sources
from smartcc.toolchain import knobs, lto_options
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


@dataclass(frozen=True)
class Extras:
    """What a build needs besides its plan. Builds of a lower ``rank`` get cores first."""

    profiles: Mapping[Unit, str] = field(default_factory=dict)
    variants: Mapping[Unit, Variant] = field(default_factory=dict)
    link: LinkExtras = field(default_factory=LinkExtras)
    rank: int = 0


class Builder:
    """Any number of threads may build at once; together they keep to ``jobs`` cores.

    The ``baseline`` is stock, but for the units that another program's result holds. The state
    folder's cache grows by at most ``room`` bytes. For a guest's project, all that is stock comes
    from the ``host``.
    """

    def __init__(
        self,
        project: Project,
        replay: Replay,
        jobs: int,
        baseline: Plan | None = None,
        room: float = 0,
        host: Builder | None = None,
    ) -> None:
        self.project, self.replay, self._host = project, replay, host
        self.cores: Cores = host.cores if host else Cores(jobs)
        self.baseline = baseline or Plan()
        self.cache: Cache = host.cache if host else Cache(replay.home, room)
        self.sources = Sources(project, replay, jobs)
        stock = host.objects if host else None
        self.objects: Objects = Objects(
            project, replay, self.cache, self.cores, self.sources, stock
        )
        self.costs = self.objects.costs
        self._linker = Linker(project, replay, self.cache, self.cores)
        for link in project.links:
            self._linker.take_users_own(
                link, {u: o.content for u, o in self.objects.reused.items()}
            )
        self._allocators: dict[str, list[str]] = {}
        self._stock: Path | None = None
        self._stock_lock = threading.Lock()

    def stock(self, deadline: Deadline) -> Path:
        """The baseline's build, which is made once. It gives way to one with counters."""
        if self._host:
            return self._host.stock(deadline)
        with self._stock_lock:
            try:
                self._stock = self._stock or self.build(self.baseline, deadline, Extras(rank=1))
            except Rejected as rejection:
                raise SmartccError(
                    f"{self.project.path} {rejection} from the commands that made it; "
                    "make sure that it builds, then tune again."
                ) from None
            return self._stock

    def build(self, plan: Plan, deadline: Deadline, extras: Extras | None = None) -> Path:
        """The main file of a new build. Raises Rejected if there is none."""
        extras = extras or Extras()
        orders = self.orders(plan, extras)
        objects = self.compile(orders, deadline, extras.rank)
        main = self.replay.new_folder() / Path(self.project.links[0].found_at).name
        for number, link in enumerate(self.project.links):
            choices, output = plan.choices(link), builds.path_of(main, number)
            twins = [unit for unit in link.units if _is_twin(orders[unit])]
            takes_twins = twins and choices.without(knobs.MALLOC)
            swapped = self._faithful(link, twins, objects, deadline) if takes_twins else {}
            is_guests = self._host and not (plan.stand_in or extras.variants)
            unfit = {
                unit: Order(unit) if is_guests else _ordinary(orders[unit])
                for unit in (link.units if is_guests else twins)
                if unit not in swapped
            }
            taken = objects | self.compile(unfit, deadline, extras.rank)
            if not swapped and not link.call.command.asks_for_lto:
                choices = choices.only(knobs.MALLOC)
            # A stand-in's objects make the link quick, whatever its options.
            more = replace(extras.link, keep_symbols=True) if plan.stand_in else extras.link
            is_experiment = choices.without(knobs.LEVEL, knobs.LTO, knobs.MALLOC)
            limits = self.objects.limits(link.units) if is_experiment else Limits()
            contents = {unit: taken[unit].content for unit in link.units}
            profiles = filter(None, (orders[unit].profile for unit in swapped))
            counts = next(profiles, "") if knobs.CS_PGO in choices.settings else ""
            words = [*dict.fromkeys(w for unit in swapped for w in lto_options.for_the_link(unit))]
            if name := choices.settings.get(knobs.MALLOC):
                try:
                    words += self.allocator(name, deadline)
                except allocation.Unfit as error:
                    raise Rejected(BUILD_FAILED, f"cannot have {name}, as {error}") from None
            order = LinkOrder(
                link, choices, contents, [*swapped.values()], more, limits, counts, words
            )
            self._linker.link(order, output, deadline, extras.rank)
            is_new = any(plan.recipe(unit) != self.baseline.recipe(unit) for unit in link.units)
            if not more.flags and (swapped or (is_new and not (plan.stand_in or extras.variants))):
                stock = builds.path_of(self.stock(deadline), number)
                if difference := fidelity.difference(str(stock), str(output), order.swapped):
                    raise Rejected(BUILD_FAILED, difference)
        return main

    def allocator(self, name: str, deadline: Deadline) -> list[str]:
        """What gives the program's link this one. Raises allocation.Unfit."""
        if name not in self._allocators:
            call, stock = self.project.links[0].call, str(self.stock(deadline))
            self._allocators[name] = allocation.words(call, stock, name, self.replay.tools_of(call))
        return self._allocators[name]

    def without_idle_lto(self, plan: Plan, deadline: Deadline, extras: Extras) -> Plan:
        """The plan as it is built: a link in which no twin can stand in has no LTO."""
        orders, links, linked = self.orders(plan, extras), dict(plan.links), set()
        for link, choices in plan.links.items():
            if knobs.LTO in choices.settings:
                twins = {unit: orders[unit] for unit in link.units if _is_twin(orders[unit])}
                if self._faithful(link, [*twins], self.compile(twins, deadline), deadline):
                    linked.update(link.units)
                else:
                    links[link] = choices.only(knobs.MALLOC)
        idle = {u for link in plan.links for u in link.units} - linked - {*self.baseline.recipes}
        recipes = {u: r.without(knobs.LTO) if u in idle else r for u, r in plan.recipes.items()}
        return replace(plan, recipes=recipes, links=links)

    def orders(self, plan: Plan, extras: Extras) -> dict[Unit, Order]:
        def order(unit: Unit) -> Order:
            is_new = plan.recipe(unit) or unit.command.asks_for_lto
            usual = STAND_IN if plan.stand_in and is_new else PLAIN
            profile = plan.profiles.get(unit) or extras.profiles.get(unit, "")
            return Order(unit, plan.recipe(unit), profile, extras.variants.get(unit, usual))

        return {unit: order(unit) for unit in self.project.units}

    def compile(
        self, orders: Mapping[Unit, Order], deadline: Deadline, rank: int = 0
    ) -> dict[Unit, Object]:
        """The slowest start first, and spare threads keep the build's place in line for cores."""

        def get(unit: Unit, deadline: Deadline) -> Object:
            return self.objects.get(orders[unit], deadline, rank)

        units = sorted(orders, key=lambda unit: -self.costs.of([unit]))
        return dict(
            zip(units, threads.each(get, units, 2 * self.cores.count, deadline), strict=True)
        )

    def _faithful(
        self, link: Link, units: list[Unit], twins: Mapping[Unit, Object], deadline: Deadline
    ) -> dict[Unit, bytes]:
        """The stock object of each unit whose twin the driver would swap into this link."""
        plain = self.compile({unit: Order(unit) for unit in units}, deadline)
        return {
            unit: plain[unit].content
            for unit in units
            if fidelity.can_stand_in(link.call, plain[unit].content, twins[unit].content)
        }


def _is_twin(order: Order) -> bool:
    return Treatment(order.unit, order.recipe).has_twin


def _ordinary(order: Order) -> Order:
    return replace(order, recipe=order.recipe.without(knobs.LTO))
