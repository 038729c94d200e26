"""The speed of what smartcc's half of a package ships, beside stock's."""

from __future__ import annotations

import shlex
from collections.abc import Mapping
from pathlib import Path
from statistics import median

from benchmarks import shipped
from benchmarks.case import STOCK, Case
from benchmarks.catalogue import TIMING, Project
from benchmarks.commands import BenchError, say, shell
from benchmarks.halves import TUNED, Half
from benchmarks.inputs import GENERATORS
from benchmarks.inputs.order import Order
from benchmarks.job import Job
from benchmarks.results import Figure
from benchmarks.shipped import Contents
from benchmarks.timing import Sample, estimate
from benchmarks.work import once

SPEED = "speed over stock"


def installed(job: Job, stock: Half, ours: Half) -> dict[str, Path]:
    """For each side, a folder with its packages laid over each other, but for the installer's."""
    roots = {STOCK: job.folder / STOCK, TUNED: job.folder / TUNED}
    for root, half in zip(roots.values(), (stock, ours), strict=True):
        for archive in half.archives:
            if archive.suffix != ".udeb":
                shipped.unpack(archive, root)
        for link in [each for each in root.rglob("*") if not each.exists()]:
            link.unlink()  # it leads into a package that is not there
    return roots


def measure(job: Job, roots: Mapping[str, Path], inputs: str, command: str) -> dict[str, Figure]:
    """Run the command in each folder in turn. In it, @ is the folder of the generator's inputs."""

    def generate(folder: Path) -> None:
        GENERATORS[inputs](Order(TIMING, folder, roots[STOCK], roots[STOCK]))

    folder = once(job.work.made / "inputs" / inputs / TIMING, generate)
    argv = shell(command.replace("@", shlex.quote(str(folder))))
    program, *others = Contents.of(roots[STOCK]).code
    case = Case(job, Project(job.name, program=program, others=others))
    say("  timing")
    samples = [_sample(case, roots, argv) for _ in range(job.settings.samples)]
    return {
        SPEED: estimate(samples, STOCK, TUNED),
        "stock's run, s": round(median(each[STOCK] for each in samples), 2),
    }


def _sample(case: Case, roots: Mapping[str, Path], argv: list[str]) -> Sample:
    costs: Sample = {}
    printed: dict[str, bytes] = {}
    for name, side in case.copies(roots, argv).items():
        cost, text = case.at_once({name: side})
        costs, printed = costs | cost, printed | text
    if not printed[STOCK] or printed[STOCK] != printed[TUNED]:
        raise BenchError("smartcc's package gave other output than stock's, or none.")
    return costs
