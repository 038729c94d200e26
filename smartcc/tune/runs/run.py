"""A run: anything that executes a project's code, and so gives counts, a verdict or a time."""

from __future__ import annotations

from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Sample
from smartcc.measure.workload import Workload
from smartcc.rebuild.project import Link
from smartcc.toolchain.unit import Unit
from smartcc.tune.blending import Counts, Part
from smartcc.tune.building import Built
from smartcc.tune.counters import Counters
from smartcc.tune.layout import source_of
from smartcc.tune.time_shares import Times

Files = Mapping[Link, Path]  # one build of a project
# The name of a command or test, and that of one case which it reports, if any.
Timed = tuple[str, str]
# One turn of a run on stock and one on a new build: both costs of everything that it times.
Pair = dict[Timed, Sample]
OVERALL: Timed = ("", "")  # the figure that stands for the whole run


class Run:
    """The interface through which the pipeline treats all runs alike.

    Each method's default suits a run that cannot do that job. ``links`` has the links that the run
    is seen to use, and ``checked`` those on which it has given a verdict. ``parts`` has its counts,
    once the profile is taken, and ``times`` says where its time goes, if it ``was_sampled``. A
    build is refused if anything that is timed is confirmed to run below ``slowest`` times stock's
    speed.
    """

    slowest = 0.99
    is_real_use = True  # unlike a test, which need not resemble what users do
    teaches = True  # its counts go into the profile

    def __init__(self, kind: str, command: str, links: Set[Link] = frozenset()) -> None:
        self.kind, self.command, self.links = kind, command, set(links)
        self.checked: set[Link] = set()
        self.parts: list[Part] = []
        self.times: Times = {}
        self.was_sampled = False

    @property
    def sources(self) -> set[str]:
        """The source files whose code it may execute."""
        return {source_of(unit) for link in self.links for unit in link.units}

    @property
    def gives_verdicts(self) -> bool:
        return False

    @property
    def is_worth_timing(self) -> bool:
        """Whether it can be repeated often enough to time, and its time is spent in this code."""
        return False

    @property
    def pair_seconds(self) -> float:
        """The wall time of one ``take_pair``."""
        return 0.0

    def set_baseline(self, stock: Built, deadline: Deadline) -> None:
        """Make this build the reference for all later verdicts and times."""

    def count(self, counters: Counters, deadline: Deadline) -> list[Counts]:
        return []

    def note_profile(self, counted: Set[Unit], ran: Set[Unit]) -> None:
        """Take note of which units had counters, and which of those were executed by any run."""

    def check(self, files: Files, deadline: Deadline) -> None:
        """Raise Rejected if this build does worse than stock."""

    def pairs_at_hand(self) -> list[Pair]:
        """Return the timings that the last ``check`` gave, which cost no further run."""
        return []

    def take_pair(self, files: Files, deadline: Deadline) -> Pair:
        """Time stock and this build once each, or return {} if there is nothing to time.

        Raises Rejected if the build fails.
        """
        return {}

    def as_workload(self) -> Workload | None:
        """Return a workload by which a search can repeat this run on many builds, if any."""
        return None

    def left_out(self) -> Iterator[tuple[str, str]]:
        """Yield the tests that check nothing, each with the reason."""
        return iter(())

    def finish(self, deadline: Deadline) -> None:
        """Clean up, so that no log of a rejected build is left behind."""
