"""``smartcc build`` with no command in a fresh copy, beside ``tune`` from the same tests.

It chooses its own build system and options, which may differ from those of stock and ``tune``.
"""

from __future__ import annotations

import json
import shutil
import time
from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.commands import BenchError, run, say
from benchmarks.experiments import whole
from benchmarks.halves import without_folder
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.shipped import is_elf
from benchmarks.timing import estimate
from benchmarks.tree import JOBS

BUILD, TUNE = "build", "tune"


def measure(job: Job) -> Figures:
    case, tree = Case(job), job.folder / BUILD / "tree"
    shutil.copytree(job.work.sources(case.project), tree, symlinks=True)
    say("  building with no command")
    argv = ["smartcc", "build", "--json", f"--jobs={JOBS}", *job.settings.words_for_build()]
    variables = {"CC": job.compiler.cc, "CXX": job.compiler.cxx}
    start = time.monotonic()
    printed = run(argv, tree, **variables, SMARTCC_HOME=str(tree.with_name("state")))
    report = json.loads(without_folder(printed, tree))
    job.reports[BUILD] = {key: report.get(key) for key in ("adopted", "verdict", "outputs")}
    figures: dict[str, Figure] = {
        "build, s": round(time.monotonic() - start),
        "build tuned it": bool(report["adopted"]),
        "cause": report.get("refusal") or "",
    }
    builds, tuned = {STOCK: case.stock}, case.through_smartcc(TUNE)
    figures["tune tuned it"] = bool(whole.tune(case, tuned, whole.TESTS)["adopted"])
    builds[TUNE] = whole.applied(tuned, "products") if figures["tune tuned it"] else case.stock
    try:
        samples = case.samples(builds | {BUILD: products(case, tree)})
    except BenchError as error:
        return {"from tests": figures | {"not timed": str(error).partition("\n")[0]}}
    pairs = ((BUILD, STOCK), (TUNE, STOCK), (BUILD, TUNE))
    return {"from tests": figures | {f"{a} over {b}": estimate(samples, b, a) for a, b in pairs}}


def products(case: Case, tree: Path) -> Path:
    """Copy the workload's files from wherever the build put them to where the catalogue has them.

    A program may hold a library's code itself. One that is no part of the project comes from stock,
    and then needs every library.
    """
    project, folder = case.project, tree.with_name("products")
    found = {name: path for name in project.files if (path := _built(tree, name))}
    if project.program not in found:
        if not project.others or not found.keys() >= set(project.others):
            missing = (Path(name).name for name in project.files if name not in found)
            raise BenchError(f"the build made no {', '.join(missing)}.")
        found[project.program] = case.stock / project.program
    for name, path in found.items():
        (folder / name).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, folder / name)
    return folder


def _built(tree: Path, name: str) -> Path | None:
    """The ELF file of that name: in the catalogue's place, or else nearest to the top."""
    elsewhere = sorted(tree.rglob(Path(name).name), key=lambda path: (len(path.parts), path))
    return next(filter(is_elf, [tree / name, *elsewhere]), None)
