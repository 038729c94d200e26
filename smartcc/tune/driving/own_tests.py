"""The tests that the project's build command runs by itself, as a run."""

from __future__ import annotations

import os
from collections import defaultdict
from collections.abc import Iterator, Mapping, Set
from pathlib import Path

from smartcc.commands import under_test
from smartcc.measure.clock import Deadline
from smartcc.measure.suites.suite import TESTS
from smartcc.rebuild.project import Link
from smartcc.toolchain.unit import Unit
from smartcc.tune.blending import Counts
from smartcc.tune.counters import Counters
from smartcc.tune.driving import built_files
from smartcc.tune.driving.stock import StockBuild
from smartcc.tune.runs import tests
from smartcc.tune.runs.run import Files, Run
from smartcc.tune.runs.tree import ProjectTree


class CommandRun(Run):
    """Counts come from one more run of the command, in which each link gets its file with counters.

    The verdict comes last, from the run that builds the result, so ``check`` only notes what that
    will cover.
    """

    is_real_use = False

    def __init__(self, stock: StockBuild, places: Mapping[str, Link], tree: ProjectTree) -> None:
        super().__init__(TESTS, stock.command.text, {*places.values()})
        self._stock, self._places, self._tree = stock, places, tree
        self._failed = stock.first.result.failed

    @property
    def gives_verdicts(self) -> bool:
        return bool(self.links)

    def count(self, counters: Counters, deadline: Deadline) -> list[Counts]:
        stock = self._stock
        placed = {p: counters.files[k] for p, k in self._places.items() if k in counters.files}
        if stock.test_command:
            self._run("running the package's tests with counters", placed, stock.test_command)
        else:
            stock.is_in_place = stock.is_for_debian  # another command may copy its results anywhere
            self._run("building with counters", placed, None)
        return counters.take(self.kind, stock.job.replay.new_path())

    def note_profile(self, counted: Set[Unit], ran: Set[Unit]) -> None:
        self.links = tests.having_run(self.links, counted, ran) if self.parts else set()

    def check(self, files: Files, deadline: Deadline) -> None:
        self.checked = set(self.links)

    def left_out(self) -> Iterator[tuple[str, str]]:
        return ((name, tests.FAILS) for name in sorted(self._failed))

    def _run(self, step: str, placed: Mapping[str, Path], part: list[str] | None) -> None:
        stock = self._stock
        # The command may copy or pack these files, so all else that it wrote is put back too.
        written = [path for path in stock.written if not built_files.is_object(path)]
        with stock.removed.hidden(stock.folder):
            before = stock.files.listing()
            try:
                with self._tree.holding(placed, as_new=True, kept=written) as visit:
                    self._offer_by_name(visit.variables[under_test.VARIABLE], placed)
                    stock.command.as_stock(step, visit.variables, part)
            finally:
                self._remove_new_copies(before)

    def _offer_by_name(self, folder: str, placed: Mapping[str, Path]) -> None:
        """A link in a temporary folder has another path in each run, but the same name."""
        removed, named = set(self._stock.removed.paths), defaultdict(set)
        for path in removed.intersection(placed):
            named[os.path.basename(path)].add(placed[path])
        for name, (file, *others) in named.items():
            if not others:
                os.symlink(file, under_test.file_named(folder, name))

    def _remove_new_copies(self, before: built_files.Listing) -> None:
        """Remove the packages and copies with counters that this run made under new names."""
        for path in self._stock.files.written_since(before):
            is_suspect = path.endswith(built_files.PACKAGES) or _has_counters(path)
            if path not in before and is_suspect:
                os.unlink(path)


def _has_counters(path: str) -> bool:
    return b"\0.note.smartcc\0" in Path(path).read_bytes()
