"""From a plan to a program in scratch, by the driver's own commands."""

from __future__ import annotations

import copy
import threading
from collections.abc import Collection, Mapping
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.link import fidelity, selection
from smartcc.link.lto_objects import LtoObject
from smartcc.link.request import LinkRequest
from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.cores import Cores
from smartcc.measure.processes import Limits
from smartcc.rebuild import threads
from smartcc.rebuild.cache import Cache
from smartcc.rebuild.links import Linker, LinkExtras, LinkOrder
from smartcc.rebuild.objects import NO_LTO, PLAIN, Object, Objects, Order, Variant
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.rebuild.replay import BUILD_FAILED, Replay
from smartcc.rebuild.sources import Sources
from smartcc.toolchain import knobs
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


class StockFailed(SmartccError):
    """A link fails when it is built again with the user's own commands."""

    def __init__(self, link: Link, rejection: Rejected) -> None:
        super().__init__(
            f"{link.path} {rejection} from the commands that made it; make sure that it builds, "
            "then tune again."
        )
        self.rejection = rejection


@dataclass(frozen=True)
class Extras:
    """What a build needs besides its plan. Builds of a lower ``rank`` get cores first."""

    profiles: Mapping[Unit, str] = field(default_factory=dict)
    variants: Mapping[Unit, Variant] = field(default_factory=dict)
    link: LinkExtras = field(default_factory=LinkExtras)
    rank: int = 0


class Builder:
    """Builds plans. Any number of threads may build at once, and together they use ``jobs`` cores.

    The state folder's cache grows by at most ``room`` bytes. For a second compiler's project, stock
    objects and links come from ``host``, the builder with the user's compiler.
    """

    def __init__(
        self,
        project: Project,
        replay: Replay,
        jobs: int,
        room: float = 0,
        host: Builder | None = None,
    ) -> None:
        self.project, self.replay, self._host = project, replay, host
        self.cores: Cores = host.cores if host else Cores(jobs)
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
        self._stock_files: dict[Link, Path] = {}
        self._stock_locks = {link: threading.Lock() for link in project.links}

    def part(self, project: Project) -> Builder:
        """A builder for some of the project's links. The two share all that they make."""
        other = copy.copy(self)
        other.project = project
        return other

    def stock(self, deadline: Deadline) -> Path:
        """The main file of a new copy of the stock build."""
        files = [self.stock_file(link, deadline) for link in self.project.links]
        return builds.join(files, self.replay.new_folder())

    def stock_file(self, link: Link, deadline: Deadline) -> Path:
        """What the user's own commands make from the sources as they are. It is linked once."""
        if self._host and link.host:
            return self._host.stock_file(link.host, deadline)
        with self._stock_locks[link]:
            if link not in self._stock_files:
                alone = self.part(replace(self.project, links=[link]))
                try:
                    self._stock_files[link] = alone.build(Plan(), deadline, Extras(rank=1))
                except Rejected as rejection:
                    raise StockFailed(link, rejection) from None
            return self._stock_files[link]

    def build(self, plan: Plan, deadline: Deadline, extras: Extras | None = None) -> Path:
        """Build a plan and return its main file, or raise Rejected."""
        extras = extras or Extras()
        orders = self.orders(plan, extras)
        objects = self.compile(orders, deadline, extras.rank)
        main = self.replay.new_folder() / Path(self.project.links[0].found_at).name
        for number, link in enumerate(self.project.links):
            choices, output = plan.choices(link), builds.path_of(main, number)
            lto_objects = [unit for unit in link.units if _has_lto_object(orders[unit])]
            takes_lto_objects = lto_objects and choices.generates_code
            swapped = self._swappable(link, orders, deadline) if takes_lto_objects else {}
            is_for_second_compiler = self._host and not (plan.without_own_lto or extras.variants)
            unfit = {
                unit: Order(unit) if is_for_second_compiler else _ordinary(orders[unit])
                for unit in (link.units if is_for_second_compiler else lto_objects)
                if unit not in swapped
            }
            taken = objects | self.compile(unfit, deadline, extras.rank)
            if not swapped and not link.call.command.asks_for_lto:
                choices = choices.standalone
            more = replace(extras.link, keep_symbols=True) if plan.without_own_lto else extras.link
            is_experiment = choices.without(knobs.LEVEL, knobs.LTO).generates_code
            limits = self.objects.limits(link.units) if is_experiment else Limits()
            is_changed = any(map(plan.recipe, link.units)) and not (
                plan.without_own_lto or extras.variants
            )
            is_checked = not more.flags and (choices or is_changed)
            stock = str(self.stock_file(link, deadline)) if is_checked else ""
            request = LinkRequest(link.call, choices, self.replay.tools_of(link.call), stock)
            request.lto_objects = [LtoObject.of(unit, orders[unit].profile) for unit in swapped]
            request.objects = list(swapped.values())
            contents = {unit: taken[unit].content for unit in link.units}
            self._linker.link(
                LinkOrder(link, request, contents, more, limits), output, deadline, extras.rank
            )
            is_unchecked = stock and is_changed and not swapped  # LTO's own rules compare the rest
            if is_unchecked and (difference := fidelity.difference(stock, str(output), [])):
                raise Rejected(BUILD_FAILED, difference)
        return main

    def without_idle_lto(
        self, plan: Plan, deadline: Deadline, extras: Extras, kept: Collection[Unit]
    ) -> Plan:
        """Return the plan without LTO in the links that can use none of its LTO objects.

        The ``kept`` units keep their LTO choice, because other programs use their LTO objects.
        """
        orders, links, linked = self.orders(plan, extras), dict(plan.links), set()
        for link, choices in plan.links.items():
            if knobs.LTO in choices.settings:
                if self._swappable(link, orders, deadline):
                    linked.update(link.units)
                else:
                    links[link] = choices.standalone
        idle = {u for link in plan.links for u in link.units} - linked - {*kept}
        recipes = {u: r.without(knobs.LTO) if u in idle else r for u, r in plan.recipes.items()}
        return replace(plan, recipes=recipes, links=links)

    def orders(self, plan: Plan, extras: Extras) -> dict[Unit, Order]:
        def order(unit: Unit) -> Order:
            usual = NO_LTO if plan.without_own_lto and unit.command.asks_for_lto else PLAIN
            profile = plan.profiles.get(unit) or extras.profiles.get(unit, "")
            return Order(unit, plan.recipe(unit), profile, extras.variants.get(unit, usual))

        return {unit: order(unit) for unit in self.project.units}

    def compile(
        self, orders: Mapping[Unit, Order], deadline: Deadline, rank: int = 0
    ) -> dict[Unit, Object]:
        """Compile the orders, slowest first.

        There are more threads than cores, so that the spare ones keep this build's place in the
        queue.
        """

        def get(unit: Unit, deadline: Deadline) -> Object:
            return self.objects.get(orders[unit], deadline, rank)

        units = sorted(orders, key=lambda unit: -self.costs.of([unit]))
        return dict(
            zip(units, threads.each(get, units, 2 * self.cores.count, deadline), strict=True)
        )

    def _swappable(
        self, link: Link, orders: Mapping[Unit, Order], deadline: Deadline
    ) -> dict[Unit, bytes]:
        """The stock object of each unit whose LTO object the driver would swap into this link."""
        lto_objects = self.compile(
            {u: orders[u] for u in link.units if _has_lto_object(orders[u])}, deadline
        )
        plain = self.compile({unit: Order(unit) for unit in link.units}, deadline)
        inputs = {}
        for unit in link.units:
            each = selection.Input(plain[unit].content, b"", unit.command.instruction_sets())
            if unit in lto_objects and fidelity.can_stand_in(
                link.call, each.ordinary, lto_objects[unit].content
            ):
                each.lto_object = lto_objects[unit].content
                if any(other.is_cxx for other in link.units):
                    each.unwinds = self.objects.lto_object_unwinds(orders[unit])
            inputs[each] = unit
        return {inputs[each]: each.ordinary for each in selection.for_lto(list(inputs))}


def _has_lto_object(order: Order) -> bool:
    return Treatment(order.unit, order.recipe).has_lto_object


def _ordinary(order: Order) -> Order:
    return replace(order, recipe=order.recipe.without(knobs.LTO))
