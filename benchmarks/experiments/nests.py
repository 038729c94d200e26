"""Dense loop nests as prediction builds them from -O2.

Those of a fixed size run beside -O3, and those that are given their size beside stock.
"""

from __future__ import annotations

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import Project
from benchmarks.contenders import CONTENDERS, O3
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from benchmarks.work import PROGRAMS


def _names(folder: str) -> list[str]:
    return sorted(each.stem for each in PROGRAMS.glob(f"{folder}/*.c") if each.stem != "main")


_SIZES = (1, 2, 4, 8, 15, 16, 64, 500)
ROWS = [f"nests/{name}" for name in _names("nests")]
ROWS += [f"sized/{name}/{size}" for name in _names("sized") for size in _SIZES]


def measure(job: Job) -> Figures:
    folder, name, *size = job.name.split("/")
    make = f"$CC -O2 $EXTRA -c {folder}/{name}.c; {job.compiler.cc} -O2 {folder}/main.c {name}.o"
    case = Case(job, Project(name, make=make, program="a.out", tuning=size or [""]))
    rival, build = (STOCK, case.stock) if size else (O3, CONTENDERS[O3](case))
    samples = case.samples({rival: build, "predicted": CONTENDERS["predicted"](case)})
    return {folder: {f"predicted over {rival}": estimate(samples, rival, "predicted")}}
