"""Timing by hyperfine, with intervals by scipy. Nothing here is shared with smartcc's own timing.

The sides of a comparison run at once on one core, so that they meet the same load, and count by
their CPU time. A parallel side, which should run alone, has every core and counts by elapsed time.
"""

from __future__ import annotations

import json
import math
import os
import shlex
import signal
import subprocess
import tempfile
from collections.abc import Iterator, Mapping, Sequence
from contextlib import ExitStack, contextmanager, suppress
from dataclasses import dataclass
from pathlib import Path
from typing import SupportsFloat, TypedDict

import numpy as np
from scipy import stats

from benchmarks.commands import BenchError, environment

Sample = dict[str, float]  # each side's cost
_MOST_SECONDS = 1800


class Estimate(TypedDict):
    ratio: float
    low: float
    high: float


@dataclass(frozen=True)
class Side:
    argv: Sequence[str]
    folder: Path
    variables: Mapping[str, str]
    is_parallel: bool = False


def estimate(samples: Sequence[Sample], above: str, below: str) -> Estimate:
    """The geometric mean of one side's cost over another's, with Student's 95% interval."""
    logs = np.log([sample[above] / sample[below] for sample in samples])
    return _around(logs.mean(), stats.t.ppf(0.975, len(logs) - 1) * stats.sem(logs))


def mean_of(estimates: Sequence[Estimate]) -> Estimate:
    """The geometric mean of independent estimates, whose errors add in quadrature."""
    centre = np.log([each["ratio"] for each in estimates]).mean()
    reaches = np.log([each["high"] / each["ratio"] for each in estimates])
    return _around(centre, np.linalg.norm(reaches) / len(estimates))


def _around(logarithm: SupportsFloat, reach: SupportsFloat) -> Estimate:
    steps = (-float(reach), 0, float(reach))
    low, ratio, high = (round(math.exp(float(logarithm) + by), 5) for by in steps)
    return Estimate(ratio=ratio, low=low, high=high)


def at_once(sides: Mapping[str, Side]) -> tuple[Sample, dict[str, bytes]]:
    """Run each side once. Returns their seconds, and what they printed."""
    seconds, printed = {}, {}
    with ExitStack() as stack:
        scratch = Path(stack.enter_context(tempfile.TemporaryDirectory()))
        files = {name: scratch / str(number) for number, name in enumerate(sides)}
        timers = {name: stack.enter_context(_started(sides[name], files[name])) for name in sides}
        for name, timer in timers.items():
            try:
                _, said = timer.communicate(timeout=_MOST_SECONDS)
            except subprocess.TimeoutExpired:
                raise BenchError(f"{name} did not end in {_MOST_SECONDS} seconds.") from None
            if timer.returncode:
                side = sides[name]
                raise BenchError(f"{name} failed in {side.folder}: {shlex.join(side.argv)}\n{said}")
        for name, file in files.items():
            (found,) = json.loads(file.with_suffix(".json").read_text())["results"]
            cpu_seconds = found["user"] + found["system"]
            seconds[name] = found["mean"] if sides[name].is_parallel else cpu_seconds
            printed[name] = file.read_bytes()
    return seconds, printed


@contextmanager
def _started(side: Side, file: Path) -> Iterator[subprocess.Popen[str]]:
    """A hyperfine in a process group that is gone afterwards."""
    core = min(os.sched_getaffinity(0))  # a hybrid processor's fast cores come first
    argv = [] if side.is_parallel else ["taskset", "--cpu-list", str(core)]
    argv += ["hyperfine", "--shell=none", "--runs=1", "--style=none"]
    argv += [f"--output={file}", f"--export-json={file}.json"]
    with subprocess.Popen(
        [*argv, shlex.join(side.argv)],
        cwd=side.folder,
        env=environment(side.variables),
        stderr=subprocess.PIPE,
        text=True,
        process_group=0,
    ) as timer:
        try:
            yield timer
        finally:
            with suppress(ProcessLookupError):
                os.killpg(timer.pid, signal.SIGKILL)
