"""Timing two builds at once on one core, on the input that neither was tuned on."""

from __future__ import annotations

import math
import random
import shutil
from pathlib import Path

from contest.arena import Arena
from contest.commands import environment, run
from smartcc.measure import processes
from smartcc.measure.clock import Clock
from smartcc.measure.processes import Job, Limits
from smartcc.measure.statistics import Estimate, Sample, estimate

_SECONDS_FOR_A_PAIR = 60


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
    results = processes.run(jobs, Limits(_SECONDS_FOR_A_PAIR), Clock(math.inf), one_core=True)
    seconds = {}
    for side, job, finished in zip(order, jobs, results, strict=True):
        subject = ("its rival", "it")[side]
        if finished.status or finished.exceeded:
            raise WrongBuild(f"{subject} {processes.describe(finished)}")
        if job.stdout.read_bytes() != expected:
            raise WrongBuild(f"{subject} gave other output than stock")
        seconds[side] = finished.cpu
        shutil.rmtree(job.folder)
    return seconds[0], seconds[1]
