"""Timing two builds at once on one core, on the input that neither was tuned on."""

from __future__ import annotations

import math
import random
import shutil
from collections.abc import Mapping
from pathlib import Path

from contest.arena import Arena
from contest.commands import environment, run
from smartcc.measure import processes
from smartcc.measure.clock import Clock
from smartcc.measure.processes import Job, Limits
from smartcc.measure.statistics import Estimate, Sample, estimate

_SECONDS_FOR_A_SAMPLE = 60
_SIDES = ("its rival", "it")


class WrongBuild(Exception):
    """A build did not do what stock does."""


def compare(arena: Arena, rival: Path, binary: Path, samples: int) -> Estimate:
    """The speed-up of ``binary`` over ``rival``. Every run must print what stock prints."""
    expected = run(arena.timing_command, arena.install(arena.stock)).encode()
    draw = random.Random(0)
    return estimate([_sample(arena, (rival, binary), expected, draw) for _ in range(samples)])


def _sample(
    arena: Arena, builds: tuple[Path, Path], expected: bytes, draw: random.Random
) -> Sample:
    order = draw.sample([0, 1], 2)
    # Where a file's pages lie in memory biases its time, so each sample gets new copies.
    folders = [arena.install(builds[side]) for side in order]
    jobs = [
        Job(arena.timing_command, str(folder), environment(), folder / "out", folder / "errors")
        for folder in folders
    ]
    named = {_SIDES[side]: job for side, job in zip(order, jobs, strict=True)}
    seconds = cpu_seconds(named, expected)
    return seconds[_SIDES[0]], seconds[_SIDES[1]]


def cpu_seconds(jobs: Mapping[str, Job], expected: bytes) -> dict[str, float]:
    """Run the named jobs at once on one core, and remove their folders."""
    limits = Limits(_SECONDS_FOR_A_SAMPLE)
    results = processes.run(list(jobs.values()), limits, Clock(math.inf), one_core=True)
    seconds = {}
    for (name, job), finished in zip(jobs.items(), results, strict=True):
        if finished.status or finished.exceeded:
            raise WrongBuild(f"{name} {processes.describe(finished)}")
        if job.stdout.read_bytes() != expected:
            raise WrongBuild(f"{name} gave other output than stock")
        seconds[name] = finished.cpu
        shutil.rmtree(job.folder)
    return seconds
