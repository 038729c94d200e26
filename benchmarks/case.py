"""One project under one compiler: its inputs, its builds, and how they compare.

A build is a folder that has the project's ``files``.
"""

from __future__ import annotations

import random
import re
import shutil
import time
from collections.abc import Callable, Mapping
from functools import cached_property
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from benchmarks import timing
from benchmarks.catalogue import PROJECTS, TIMING, TUNING, UNSEEN, Project, is_installed
from benchmarks.commands import BenchError, output, say
from benchmarks.inputs import GENERATORS
from benchmarks.inputs.order import Order
from benchmarks.job import Job
from benchmarks.timing import Sample, Side
from benchmarks.tree import JOBS, SmartTree, Tree
from benchmarks.work import digest, locked, once
from smartcc.store.decisions import this_cpu

STOCK = "stock"
MODES = {TIMING: "on another input", UNSEEN: "in a mode that tuning never ran"}
Builds = Mapping[str, Path]


class Case:
    def __init__(self, job: Job, project: Project | None = None) -> None:
        self.job, self.project = job, project or PROJECTS[job.name]
        self._expected: dict[str, bytes] = {}
        if missing := [each for each in self.project.needs.split() if not is_installed(each)]:
            raise BenchError(f"it needs {', '.join(missing)}; install that.")

    def kept(self, name: str, fill: Callable[[Path], object]) -> Path:
        """A build that smartcc has no part in, which later runs can use."""
        job = self.job
        key = digest(self.project.make, job.compiler.version, job.settings.flags, this_cpu())
        return once(job.work.made / "builds" / f"{self.project.name}-{key}" / name, fill)

    def plain(self, flags: str = "") -> Path:
        """The real compiler's build, with the seconds that it took in a file of that name."""

        def build(folder: Path) -> None:
            tree = Tree(self.job, self.project, "plain", flags)
            tree.make()
            (tree.products(folder) / "seconds").write_text(str(tree.seconds["first build"]))

        return self.kept(digest(flags), build)

    @cached_property
    def stock(self) -> Path:
        return self.plain()

    def through_smartcc(self, name: str, /, **variables: str) -> SmartTree:
        say(f"  building {name}")
        tree = SmartTree(self.job, self.project, name, **variables)
        tree.make()
        return tree

    def words_for_tune(self) -> list[str]:
        """Of an option that is there twice, the later one counts."""
        budget = [f"--budget={self.project.budget}"] if self.project.budget else []
        workload = self.project.words_for_tune(self._inputs(TUNING))
        return [f"--jobs={JOBS}", *budget, *self.job.settings.words_for_tune(), *workload]

    def tune(self, tree: SmartTree, *options: str) -> dict[str, Any]:
        say(f"  tuning {self.project.program}")
        libraries = self.project.libraries(tree.folder)
        return tree.smartcc("tune", *options, *self.words_for_tune(), **libraries)

    def _inputs(self, mode: str) -> Path:
        name, work = self.project.inputs, self.job.work

        def generate(folder: Path) -> None:
            GENERATORS[name](Order(mode, folder, work.sources(self.project), self.stock))

        return once(work.made / "inputs" / name / mode, generate) if name else work.made

    def command(self, mode: str) -> list[str]:
        return self.project.command(mode, self._inputs(mode))

    def check(self, name: str, mode: str, printed: bytes) -> None:
        if mode not in self._expected:
            stock = self.stock
            self._expected[mode] = output(
                self.command(mode), stock, **self.project.libraries(stock)
            )
        if not printed or printed != self._expected[mode]:
            raise BenchError(f"{name} gave other output than stock on the {mode} input, or none.")

    def samples(self, builds: Builds, mode: str = TIMING) -> list[Sample]:
        say(f"  timing on the {mode} input")
        return [self.sample(builds, mode) for _ in range(self.job.settings.samples)]

    def race(self, builds: Builds, seconds: float) -> str:
        """The fastest on the tuning input, in as many rounds as there is time for."""
        end, samples = time.monotonic() + seconds, [self.sample(builds, TUNING)]
        while time.monotonic() < end:
            samples.append(self.sample(builds, TUNING))
        return min(builds, key=lambda name: geometric_mean(each[name] for each in samples))

    def sample(self, builds: Builds, mode: str) -> Sample:
        costs, printed = self.at_once(self.copies(builds, self.command(mode)))
        for name, text in printed.items():
            if not self.project.session:
                self.check(name, mode, text)
            elif pattern := self.project.cost:
                costs[name] = geometric_mean(map(float, re.findall(pattern, text.decode())))
        return costs

    def copies(self, builds: Builds, argv: list[str]) -> dict[str, Side]:
        """Where a file's pages lie in memory biases its time, so each sample has new copies.

        Their order is random, since a fixed one would give every row the same bias.
        """
        sides, copies = {}, self.job.folder / "copies"
        shutil.rmtree(copies, ignore_errors=True)
        for place, name in enumerate(random.sample(list(builds), len(builds))):
            folder = shutil.copytree(builds[name], copies / str(place))
            sides[name] = Side(
                argv, folder, self.project.libraries(folder), self.project.is_parallel
            )
        return sides

    def at_once(self, sides: Mapping[str, Side]) -> tuple[Sample, dict[str, bytes]]:
        with locked(self.job.work.folder / "timing.lock"):  # runs that share the folder take turns
            return timing.at_once(sides)
