"""Building a project link by link, so that one which fails holds up no other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path
from typing import TypeVar

from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting, threads
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.links import LinkExtras
from smartcc.rebuild.objects import Object
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit

_Made = TypeVar("_Made")
_FOR_COUNTERS = {knobs.LEVEL: "3"}


@dataclass
class Built:
    """A link has a file, or a fault as the predicate of a sentence."""

    files: dict[Link, Path] = field(default_factory=dict)
    faults: dict[Link, str] = field(default_factory=dict)
    objects: dict[Unit, Object] = field(default_factory=dict)  # those with counters


class LinkBuilder:
    """Counts fit only code that was inlined alike, so the ``allowed`` direct calls count too."""

    def __init__(self, builder: Builder, allowed: dict[str, str]) -> None:
        self.builder = builder
        self._counted = Recipe(Recipe(allowed).only(knobs.DIRECT_CALLS).settings | _FOR_COUNTERS)
        self._parts = {link: builder.part(Project([link])) for link in builder.project.links}

    def stock(self, links: Sequence[Link], deadline: Deadline) -> Built:
        return Built(
            *self._each(links, lambda link, until: self._parts[link].stock(until), deadline)
        )

    def with_plan(
        self, links: Sequence[Link], plan: Plan, extras: Extras, deadline: Deadline
    ) -> Built:
        def build(link: Link, until: Deadline) -> Path:
            return self._parts[link].build(plan, until, extras)

        return Built(*self._each(links, build, deadline))

    def with_counters(
        self,
        links: Sequence[Link],
        units: Collection[Unit],
        runtime: LinkExtras,
        deadline: Deadline,
        for_programs: Sequence[str] = (),
    ) -> Built:
        """In these units. An executable's link gets the objects ``for_programs`` too."""
        plan = Plan({unit: unit.fit(self._counted) for unit in units})

        def build(link: Link, until: Deadline) -> tuple[Path, dict[Unit, Object]]:
            counted = [unit for unit in link.units if unit in units]
            more = replace(
                runtime, flags=[*runtime.flags, *([] if link.is_library else for_programs)]
            )
            return counting.build(self._parts[link], plan, counted, more, until)

        made, faults = self._each(links, build, deadline)
        objects = {unit: each for _, counted in made.values() for unit, each in counted.items()}
        return Built({link: file for link, (file, _) in made.items()}, faults, objects)

    def _each(
        self, links: Sequence[Link], make: Callable[[Link, Deadline], _Made], deadline: Deadline
    ) -> tuple[dict[Link, _Made], dict[Link, str]]:
        made, faults = dict[Link, _Made](), dict[Link, str]()

        def attempt(link: Link, until: Deadline) -> None:
            try:
                made[link] = make(link, until)
            except Rejected as rejection:
                faults[link] = str(rejection)
            except SmartccError as error:
                faults[link] = str(error).removeprefix(f"{link.path} ").partition(";")[0]

        slowest_first = sorted(links, key=lambda link: -self.builder.costs.of(link.units))
        threads.each(attempt, slowest_first, self.builder.cores.count, deadline)
        return {link: made[link] for link in links if link in made}, faults
