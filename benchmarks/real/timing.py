"""Timing stock, the hand-made build and the tuned one, all at once on one core."""

from __future__ import annotations

import random
import re
import shutil
import subprocess
from collections.abc import Iterator, Mapping
from dataclasses import asdict
from itertools import combinations
from pathlib import Path
from statistics import geometric_mean, median
from typing import Any

from contest.commands import BenchError, environment
from contest.pairs import at_once, cpu_seconds
from contest.work import Work

from real.project import Scored
from real.tree import own_libraries
from smartcc.measure.processes import Launch
from smartcc.measure.statistics import estimate

STOCK, HAND, TUNED = "stock", "hand", "tuned"


def output(build: Path, script: str) -> bytes:
    variables = environment() | own_libraries(build)
    done = subprocess.run(
        ["sh", "-c", script], cwd=build, env=variables, input=b"", capture_output=True
    )
    if done.returncode or not done.stdout:
        raise BenchError(f"{script}\nfailed in {build}\n{done.stderr.decode(errors='replace')}")
    return done.stdout


def compare(work: Work, builds: Mapping[str, Path], script: str, samples: int) -> dict[str, Any]:
    """Each build's speed-up over each earlier one, under keys such as ``tuned_over_stock``.

    A sample of three builds gives all three pairs for half the runs.
    """
    expected = output(builds[STOCK], script)
    taken = [cpu_seconds(jobs, expected) for jobs in _rounds(work, builds, script, samples)]
    return speedups(list(builds), taken)


def compare_costs(
    work: Work, builds: Mapping[str, Path], scored: Scored, samples: int
) -> dict[str, Any]:
    """The same by the CPU times that a script prints, or by its own if there is no pattern."""

    def cost(job: Launch, seconds: float) -> float:
        if not scored.pattern:
            return seconds
        return geometric_mean(map(float, re.findall(scored.pattern, job.stdout.read_text())))

    taken = [
        {name: cost(jobs[name], seconds) for name, seconds in at_once(jobs).items()}
        for jobs in _rounds(work, builds, scored.script, samples)
    ]
    return speedups(list(builds), taken)


def _rounds(
    work: Work, builds: Mapping[str, Path], script: str, samples: int
) -> Iterator[dict[str, Launch]]:
    """Where a file's pages lie in memory biases its time, so each sample has new copies."""
    draw = random.Random(0)
    for _ in range(samples):
        with work.turn_to_time(), work.scratch() as scratch:
            jobs = {}
            for place, name in enumerate(draw.sample(list(builds), len(builds))):
                folder = shutil.copytree(builds[name], Path(scratch, str(place)))
                variables = environment() | own_libraries(folder)
                streams = folder / "out", folder / "errors"
                jobs[name] = Launch(["sh", "-c", script], str(folder), variables, *streams)
            yield jobs


def speedups(builds: list[str], taken: list[dict[str, float]]) -> dict[str, Any]:
    found = {
        f"{name}_over_{rival}": asdict(estimate([(each[rival], each[name]) for each in taken]))
        for rival, name in combinations(builds, 2)
    }
    return {"stock_seconds": round(median(each[STOCK] for each in taken), 3), **found}
