"""What BOLT, and code on huge pages, add to a large program's hand-made build with PGO and LTO."""

from __future__ import annotations

import shlex
import shutil
import subprocess
from pathlib import Path

from benchmarks.by_hand import Expert
from benchmarks.case import MODES, Case
from benchmarks.catalogue import TUNING
from benchmarks.commands import environment, output, run
from benchmarks.contenders import HAND
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from benchmarks.work import PROGRAMS

ROWS = ["redis-whole", "sqlite", "cpython-alone"]
_BOLT, _HUGE_PAGES = "BOLT", "huge pages"
_FOR_BOTH = "-Wl,--emit-relocs,-z,max-page-size=0x200000"
_NEW_LAYOUT = "-reorder-blocks=ext-tsp -reorder-functions=cdsort -split-functions -split-all-cold"
# BOLT cannot move CPython's computed gotos.
_SKIPPED = "-skip-funcs=_PyEval_EvalFrameDefault.*,sre_ucs._match.*"
_COUNTING = "llvm-19/lib/libbolt_rt_instr.a"  # of libbolt-19-dev, under /usr/lib


def measure(job: Job) -> Figures:
    case = Case(job)
    expert, unsplit = (
        Expert(case),
        "" if job.compiler.is_clang else "-fno-reorder-blocks-and-partition",
    )
    hand, prepared = expert.build(), expert.build(f"{_FOR_BOTH} {unsplit}")
    builds = {HAND: hand, _BOLT: _bolted(case, prepared), _HUGE_PAGES: _remapped(case, prepared)}
    figures: Figures = {}
    for mode, title in MODES.items():
        samples = case.samples(builds, mode)
        figures[title] = {name: estimate(samples, HAND, name) for name in (_BOLT, _HUGE_PAGES)}
    return figures | {"with BOLT": {"runs after strip": _runs_stripped(case, builds[_BOLT])}}


def _bolted(case: Case, build: Path) -> Path:
    folder = shutil.copytree(build, case.job.folder / "bolt")
    program, counts = case.project.program, folder / "counts"
    bolt = ["llvm-bolt-19", str(build / program), "-o", program, _SKIPPED]
    to_count = [
        "-instrument",
        f"-instrumentation-file={counts}",
        "-instrumentation-file-append-pid",
    ]
    run([*bolt, *to_count, f"-runtime-instrumentation-lib={_COUNTING}"], folder)
    output(case.command(TUNING), folder, **case.project.libraries(folder))
    run(["merge-fdata-19", *map(str, folder.glob("counts.*")), "-o", str(counts)])
    run([*bolt, f"-data={counts}", *shlex.split(_NEW_LAYOUT)], folder)
    return folder


def _remapped(case: Case, build: Path) -> Path:
    folder = shutil.copytree(build, case.job.folder / "huge")
    library = (folder / case.project.program).with_name("libhuge_code.so")
    run(["gcc", "-O2", "-shared", "-fPIC", str(PROGRAMS / "huge_code.c"), "-o", str(library)])
    run(["patchelf", "--add-needed", library.name, case.project.program], folder)
    return folder


def _runs_stripped(case: Case, build: Path) -> bool:
    folder = shutil.copytree(build, case.job.folder / "stripped")
    run(["strip", case.project.program], folder)
    env = environment(case.project.libraries(folder))
    done = subprocess.run(case.command(TUNING), cwd=folder, env=env, capture_output=True)
    return not done.returncode
