"""Timing two series of compiler commands side by side, as the tuner times two programs."""

from __future__ import annotations

import argparse
import math
import os
import shlex
import shutil
import tempfile
from collections.abc import Callable, Iterator, Sequence
from pathlib import Path

from contest.arena import Compiler

from smartcc.measure import processes
from smartcc.measure.clock import Clock
from smartcc.measure.processes import Launch, Limits
from smartcc.measure.statistics import Sample, estimate

Script = list[list[str]]
Side = tuple[Script, Path]  # commands, and smartcc's state folder for them
Case = Callable[["Bench", int], Iterator[str]]  # given a number of rounds, the rows of a table


class Bench:
    def __init__(self, cc: str, folder: Path) -> None:
        self.cc, self.folder = cc, folder
        self.cxx = Compiler(cc).cxx

    def state(self) -> Path:
        return Path(tempfile.mkdtemp(dir=self.folder))

    def cpu(self, script: Script, state: Path) -> float:
        return self._run([(script, state)])[0]

    def pair(self, stock: Side, ours: Side) -> Sample:
        """Our CPU seconds, then stock's, taken at once on one core."""
        stock_seconds, our_seconds = self._run([stock, ours])
        return our_seconds, stock_seconds

    def _run(self, sides: list[Side]) -> list[float]:
        jobs = []
        for number, (script, state) in enumerate(sides):
            ours = {"SMARTCC_CC": self.cc, "SMARTCC_CXX": self.cxx, "SMARTCC_HOME": str(state)}
            argv = ["sh", "-ec", "\n".join(map(shlex.join, script))]
            streams = self.folder / f"{number}.out", self.folder / f"{number}.err"
            jobs.append(Launch(argv, str(self.folder), os.environ | ours, *streams))
        results = processes.run(jobs, Limits(), Clock(math.inf), one_core=True)
        for job, result in zip(jobs, results, strict=True):
            if result.status:
                raise SystemExit(f"A command failed:\n{job.stderr.read_text()}")
        return [result.cpu for result in results]


def main(description: str | None, cases: dict[str, Case], columns: Sequence[str]) -> None:
    """Print a table for each compiler, with each case's rows."""
    parser = argparse.ArgumentParser(description=description)
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang"])
    parser.add_argument("--cases", nargs="+", default=list(cases), choices=list(cases))
    parser.add_argument("--rounds", type=int, default=4)
    arguments = parser.parse_args()
    for compiler in filter(shutil.which, arguments.compilers):
        print(f"\n| {compiler} | {' | '.join(columns)} |\n|---|{'---|' * len(columns)}")
        for case in arguments.cases:
            with tempfile.TemporaryDirectory() as folder:
                for row in cases[case](Bench(compiler, Path(folder)), arguments.rounds):
                    print(f"| {row} |", flush=True)


def ratio(samples: list[Sample]) -> str:
    found = estimate(samples)
    return f"{found.speedup:.2f} ({found.low:.2f} to {found.high:.2f})"
