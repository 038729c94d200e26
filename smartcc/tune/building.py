"""Building a project link by link, so that one which fails holds up no other."""

from __future__ import annotations

from collections.abc import Callable, Collection, Sequence
from dataclasses import dataclass, field, replace
from pathlib import Path

from smartcc.errors import SmartccError
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.rebuild import counting, threads
from smartcc.rebuild.builder import Builder, StockFailed
from smartcc.rebuild.links import LinkExtras
from smartcc.rebuild.objects import Object
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune.limits import without_direct_calls

_FOR_COUNTERS = {knobs.LEVEL: "3"}


@dataclass
class Built:
    """The result of building links. Each has a file or a fault, such as "failed to build"."""

    files: dict[Link, Path] = field(default_factory=dict)
    faults: dict[Link, str] = field(default_factory=dict)
    objects: dict[Unit, Object] = field(default_factory=dict)  # those with counters
    errors: dict[Link, SmartccError] = field(default_factory=dict)

    def require(self, links: Sequence[Link]) -> dict[Link, Path]:
        """Return the files of these links, or raise the error of the first that has none."""
        for link in (each for each in links if each in self.errors):
            raise self.errors[link]
        return {link: self.files[link] for link in links}


class LinkBuilder:
    """Builds each link of a project separately.

    Counts fit only code that was inlined alike, so builds with counters get direct calls too, if
    those are among the ``allowed`` settings.
    """

    def __init__(self, builder: Builder, allowed: dict[str, str]) -> None:
        self.builder = builder
        self._counted = Recipe(Recipe(allowed).only(knobs.DIRECT_CALLS).settings | _FOR_COUNTERS)
        self._parts = {link: builder.part(Project([link])) for link in builder.project.links}

    def stock(self, links: Sequence[Link], deadline: Deadline) -> Built:
        return self._each(links, self.builder.stock_file, deadline)

    def with_plan(self, links: Sequence[Link], plan: Plan, deadline: Deadline) -> Built:
        def build(link: Link, until: Deadline) -> Path:
            return self._parts[link].build(plan, until)

        return self._each(links, build, deadline)

    def with_counters(
        self,
        links: Sequence[Link],
        units: Collection[Unit],
        runtime: LinkExtras,
        deadline: Deadline,
        for_programs: Sequence[str] = (),
    ) -> Built:
        """Build with counters in these units. Executables are also linked with ``for_programs``."""
        barred = without_direct_calls(self.builder.project)
        indirect = self._counted.without(knobs.DIRECT_CALLS)
        plan = Plan({u: u.fit(indirect if u in barred else self._counted) for u in units})

        objects: dict[Link, dict[Unit, Object]] = {}

        def build(link: Link, until: Deadline) -> Path:
            counted = [unit for unit in link.units if unit in units]
            flags = [*runtime.flags, *([] if link.is_library else for_programs)]
            extras = replace(runtime, flags=flags)
            file, objects[link] = counting.build(self._parts[link], plan, counted, extras, until)
            return file

        built = self._each(links, build, deadline)
        built.objects = {u: each for link in built.files for u, each in objects[link].items()}
        return built

    def _each(
        self, links: Sequence[Link], make: Callable[[Link, Deadline], Path], deadline: Deadline
    ) -> Built:
        built = Built()

        def attempt(link: Link, until: Deadline) -> None:
            try:
                built.files[link] = make(link, until)
            except Rejected as rejection:
                built.faults[link] = str(rejection)
            except StockFailed as error:
                built.faults[link], built.errors[link] = str(error.rejection), error
            except SmartccError as error:
                built.faults[link], built.errors[link] = f"failed to build ({error})", error

        slowest_first = sorted(links, key=lambda link: -self.builder.costs.of(link.units))
        threads.each(attempt, slowest_first, self.builder.cores.count, deadline)
        built.files = {link: built.files[link] for link in links if link in built.files}
        return built
