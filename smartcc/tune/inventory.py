"""What a tune of a whole project has to work with, before anything is run."""

from __future__ import annotations

import os
from collections.abc import Callable, Iterator, Sequence
from dataclasses import dataclass

from smartcc.errors import SmartccError, some_of
from smartcc.measure.suites.suite import Suite
from smartcc.rebuild.costs import Costs
from smartcc.rebuild.replay import Replay
from smartcc.store import recordings
from smartcc.store.recordings import Recording
from smartcc.tune.blending import RECORDING
from smartcc.tune.layout import Layout
from smartcc.tune.recording import collecting

HOW_TO_RECORD = "record a real run with `smartcc record -- COMMAND`"
HOW_TO_TEACH = f"name the tests with --test 'COMMAND', or {HOW_TO_RECORD}"
_BUILDS = 4  # to look at each unit, with counters, and with the plan, whose link does all again


@dataclass(frozen=True)
class Inventory:
    layout: Layout
    suites: list[Suite]
    recordings: list[Recording]

    @classmethod
    def find(
        cls,
        folder: str,
        tests: Sequence[str],
        replay: Replay,
        say: Callable[[str], None],
        may_be_empty: bool = False,
    ) -> Inventory:
        """Find the outputs, suites and recordings.

        Commands in ``tests`` replace the found suites.
        """
        found = recordings.of_project(replay.home, folder)
        for each in found:
            collecting.settle(replay.home, each)
        found = [each for each in found if each.has_counts(replay.home)]
        layout = Layout(folder, replay, [p for r in found for p in r.programs if os.path.isfile(p)])
        for label in sorted(layout.other_compilers):
            say(f"leaving out what {label} built, as the last link had another compiler")
        labels = {link.call.compiler.label for link in layout.outputs}
        for each in (each for each in found if each.compiler not in labels):
            say(f"leaving out the recording of `{each.command}`, which is for {each.compiler}")
        found = [each for each in found if each.compiler in labels]
        suites = [Suite(each, folder, layout.build.variables) for each in tests] or layout.suites()
        if not (suites or found or may_be_empty):
            layout.require_units()
            raise SmartccError(f"no tests or recordings were found under {folder}; {HOW_TO_TEACH}.")
        return cls(layout, suites, found)

    @property
    def sources(self) -> list[tuple[str, str]]:
        """The kind and the command of each suite and recording."""
        suites = [(each.kind, each.as_typed_in(self.layout.folder)) for each in self.suites]
        return suites + [(RECORDING, each.command) for each in self.recordings]

    def seconds_to_build(self, replay: Replay, jobs: int) -> float:
        project = self.layout.project
        return _BUILDS * Costs(project, replay.home).wall(project.units, jobs)

    def described(self, replay: Replay, jobs: int, most: int | None = 6) -> Iterator[str]:
        """Yield lines that describe the inventory, naming no more than ``most`` outputs."""
        folder = self.layout.folder
        names = [os.path.relpath(path, folder) for path in self.layout.parts]
        yield f"to tune: {some_of(names, most or len(names)) or 'the libraries of the tests'}"
        for suite in self.suites:
            otherwise = suite.alternative and suite.alternative.as_typed_in(folder)
            rest = f", or `{otherwise}` if that runs none of this code" if otherwise else ""
            yield f"to run: `{suite.as_typed_in(folder)}`{rest}"
        for each in self.recordings:
            yield f"recorded: `{each.command}`"
        runs = ", and four runs of the tests" if self.suites else ""
        seconds = max(self.seconds_to_build(replay, jobs), 1)
        yield f"a first result needs about {seconds:.0f} s to build{runs}"
