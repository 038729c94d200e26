"""What each unit costs to compile, in CPU seconds.

The journal's times are used until a compile has been measured.
"""

from __future__ import annotations

import os
from collections.abc import Iterable

from smartcc.rebuild.project import Link, Project
from smartcc.store.home import Home
from smartcc.store.journal import Journal
from smartcc.toolchain.unit import Unit

# These estimate the cost of a unit whose time is not in the journal.
_BYTES_A_SECOND, _SECONDS_TO_START, _SECONDS_FOR_CXX_HEADERS = 150_000, 0.02, 0.5


class Costs:
    def __init__(self, project: Project, home: Home) -> None:
        journal = Journal(home)

        def recorded(path: str) -> float:
            return entry.seconds if (entry := journal.find(path)) else 0.0

        self._seen: set[Unit] = set()
        self._seconds = {
            unit: (0 if unit.command.links else recorded(unit.output())) or _guess(unit)
            for unit in project.units
        }
        self._links = {link: recorded(link.path) for link in project.links}
        # A link that compiles, or that has the user's LTO, does its units' work or some of it.
        for link in project.links:
            own = [unit for unit in link.units if unit.call is link.call]
            sharing = link.units if link.call.command.asks_for_lto else own
            if sharing and (seconds := self._links[link]):
                whole = self.of(sharing)
                for unit in sharing:
                    self._seconds[unit] *= seconds / whole + (unit not in own)

    def of(self, units: Iterable[Unit]) -> float:
        return sum(self._seconds[unit] for unit in units)

    def of_own_lto(self, link: Link) -> float:
        """Return the cost of a link with the user's own LTO.

        It parses nothing and drops unused code, so it can cost far less than its units.
        """
        return self._links[link] or self.of(link.units)

    def wall(self, units: Iterable[Unit], jobs: int) -> float:
        """Estimate the wall time to compile these units, which is at least that of the slowest."""
        seconds = [self._seconds[unit] for unit in units]
        return max([sum(seconds) / jobs, *seconds])

    def is_measured(self, unit: Unit) -> bool:
        return unit in self._seen

    def note(self, unit: Unit, seconds: float) -> None:
        """Record the first measured compile of a unit, if it took longer than was expected.

        The journal's time is too short if a wrapper had the object in its cache.
        """
        if unit not in self._seen:
            self._seen.add(unit)
            self._seconds[unit] = max(self._seconds[unit], seconds)


def _guess(unit: Unit) -> float:
    size = os.path.getsize(unit.path) if os.path.isfile(unit.path) else 0
    headers = _SECONDS_FOR_CXX_HEADERS if unit.is_cxx else 0.0
    return _SECONDS_TO_START + size / _BYTES_A_SECOND + headers
