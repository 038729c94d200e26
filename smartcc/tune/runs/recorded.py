"""A recording as a run. It gives counts and samples only, since real use is never repeated."""

from __future__ import annotations

from collections.abc import Iterable

from smartcc.measure.clock import Deadline
from smartcc.rebuild.project import Link
from smartcc.store.home import Home
from smartcc.store.recordings import Recording
from smartcc.tune.blending import RECORDING, Counts
from smartcc.tune.counters import Counters
from smartcc.tune.runs.run import Run


class RecordedRun(Run):
    def __init__(self, recording: Recording, outputs: Iterable[Link], home: Home) -> None:
        links = {link for link in outputs if link.path in recording.outputs}
        super().__init__(RECORDING, recording.command, links)
        self.times = recording.times(home)
        self._counts = Counts(
            RECORDING, recording.counts(home), recording.sources, recording.functions
        )

    @property
    def sources(self) -> set[str]:
        return set(self._counts.sources.values())

    def count(self, counters: Counters, deadline: Deadline) -> list[Counts]:
        return [self._counts]
