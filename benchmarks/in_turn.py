"""Builds that run one at a time, as a person starts them: warm, cold, and for their peak memory.

Runs that share a core overstate what an allocator gains, so they do not serve for choices that
concern memory.
"""

from __future__ import annotations

import random
import time

from benchmarks.case import Builds, Case
from benchmarks.commands import output, say
from benchmarks.timing import Sample

PAUSE_SECONDS = 4  # in which a virtual machine hands its free pages back to the host
_WARM_FOR_EACH_COLD = 4


def peak_megabytes(case: Case, builds: Builds, mode: str) -> dict[str, float]:
    """By GNU time, since a child of this process would count this process's memory too."""
    peaks, report = {}, case.job.folder / "peak"
    for name, folder in builds.items():
        (side,) = case.copies({name: folder}, case.command(mode)).values()
        argv = ["time", "--format=%M", f"--output={report}", *side.argv]
        output(argv, side.folder, **side.variables)
        peaks[name] = round(int(report.read_text()) * 1024 / 1e6, 1)
    return peaks


def samples(
    case: Case, builds: Builds, cold_builds: Builds, mode: str
) -> tuple[list[Sample], list[Sample]]:
    """The warm rounds, and the cold ones that are spread among them.

    Each cold run has an idle pause of its own. A run within the pause would leave the pages that
    it freed for the next one, which would then be warm.
    """
    say(f"  timing in turn on the {mode} input")
    count = case.job.settings.samples
    step = min(_WARM_FOR_EACH_COLD, count // 2)  # an interval needs two rounds
    warm, cold = [], []
    for number in range(count):
        warm.append(_round(case, builds, mode, 0))
        if number % step == 0:
            cold.append(_round(case, cold_builds, mode, PAUSE_SECONDS))
    return warm, cold


def _round(case: Case, builds: Builds, mode: str, pause: float) -> Sample:
    costs: Sample = {}
    for name in random.sample(list(builds), len(builds)):
        time.sleep(pause)
        costs |= case.sample({name: builds[name]}, mode)
    return costs
