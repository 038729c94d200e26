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
from smartcc.measure.processes import Launch, Limits
from smartcc.measure.statistics import Estimate, estimate

_SECONDS_FOR_A_SAMPLE = 60
_RIVAL, _BUILD = "its rival", "it"


class WrongBuild(Exception):
    """A build did not do what stock does."""


def compare(arena: Arena, rival: Path, binary: Path, samples: int) -> Estimate:
    """The speed-up of ``binary`` over ``rival``."""
    taken = timed(arena, {_RIVAL: rival, _BUILD: binary}, samples)
    return estimate([(each[_RIVAL], each[_BUILD]) for each in taken])


def timed(arena: Arena, builds: Mapping[str, Path], samples: int) -> list[dict[str, float]]:
    """Each build's seconds in each sample. Every run must print what stock prints."""
    expected = run(arena.timing_command, arena.install(arena.stock)).encode()
    draw = random.Random(0)
    return [sample(arena, builds, arena.timing_command, expected, draw) for _ in range(samples)]


def sample(
    arena: Arena,
    builds: Mapping[str, Path],
    command: list[str],
    expected: bytes,
    draw: random.Random,
) -> dict[str, float]:
    """Where a file's pages lie in memory biases its time, so each sample gets new copies."""
    folders = {name: arena.install(builds[name]) for name in draw.sample(list(builds), len(builds))}
    jobs = {
        name: Launch(command, str(folder), environment(), folder / "out", folder / "errors")
        for name, folder in folders.items()
    }
    with arena.work.turn_to_time():
        return cpu_seconds(jobs, expected)


def cpu_seconds(jobs: Mapping[str, Launch], expected: bytes) -> dict[str, float]:
    """``at_once``, for jobs that must print what is expected. It removes their folders."""
    seconds = at_once(jobs)
    for name, job in jobs.items():
        if job.stdout.read_bytes() != expected:
            raise WrongBuild(f"{name} gave other output than stock")
        shutil.rmtree(job.folder)
    return seconds


def at_once(jobs: Mapping[str, Launch]) -> dict[str, float]:
    """Run the named jobs together on one core, and return their CPU seconds."""
    limits = Limits(_SECONDS_FOR_A_SAMPLE)
    results = processes.run(list(jobs.values()), limits, Clock(math.inf), one_core=True)
    for name, finished in zip(jobs, results, strict=True):
        if finished.status or finished.exceeded:
            raise WrongBuild(f"{name} {processes.describe(finished)}")
    return {name: finished.cpu for name, finished in zip(jobs, results, strict=True)}
