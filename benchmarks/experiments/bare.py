"""``smartcc build`` with no command in a fresh copy, beside stock and ``tune`` from the same tests.

It chooses the build system and its options, which may differ from the catalogue's. The other sides
are built by the same commands.
"""

from __future__ import annotations

import contextlib
import json
import shlex
import shutil
import time
from dataclasses import replace
from itertools import combinations
from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.catalogue import PROJECTS, Project
from benchmarks.commands import BenchError, run, say, shell
from benchmarks.experiments import whole
from benchmarks.halves import without_folder
from benchmarks.job import Job
from benchmarks.results import Figure, Figures
from benchmarks.shipped import is_elf
from benchmarks.timing import estimate
from benchmarks.tree import Tree
from smartcc.tune.driving import systems

BUILD, TUNE = "build", "tune"


def measure(job: Job, with_tune: bool = True) -> Figures:
    project, tree = PROJECTS[job.name], job.folder / BUILD / "tree"
    shutil.copytree(job.work.sources(project), tree, symlinks=True)
    case = Case(job, _as_smartcc_builds(project, tree, job.settings.jobs))
    figures, trees = _build(job, tree), {BUILD: tree}
    say("  building stock")
    stock = Tree(job, case.project, STOCK)
    stock.make()
    figures["stock's compiling, s"] = round(stock.seconds["first build"])
    if with_tune:
        tuned = case.through_smartcc(TUNE)
        figures["tune tuned it"] = is_tuned = bool(whole.tune(case, tuned, whole.TESTS)["adopted"])
        if is_tuned and not tuned.apply():
            raise BenchError("a result is not applied after a rebuild.")
        trees[TUNE] = tuned.folder
    for each in (*trees.values(), stock.folder):
        _link_stand_in(project, each)
    if not _built(tree, project.program):
        why = f"the build makes no {Path(project.program).name}"
        return {whole.TESTS: figures | {"not timed": why}}
    builds = {name: _products(project, each) for name, each in trees.items()}
    builds[STOCK] = case.stock = _products(project, stock.folder)
    samples = case.samples(builds)
    speeds = {f"{a} over {b}": estimate(samples, b, a) for a, b in combinations(builds, 2)}
    return {whole.TESTS: figures | speeds}


def measure_without_tune(job: Job) -> Figures:
    return measure(job, with_tune=False)


def _as_smartcc_builds(project: Project, tree: Path, jobs: int) -> Project:
    with contextlib.chdir(tree):
        steps = systems.find(tree, jobs)
    configure, make = "; ".join(map(shlex.join, steps.configure)), shlex.join(steps.command)
    if not configure:  # a makefile may name gcc, as Lua's does
        make += ' CC="$CC" CXX="$CXX"'
    return replace(project, configure=configure, make=make, clean="", names_tests=False)


def _build(job: Job, tree: Path) -> dict[str, Figure]:
    say("  building with no command")
    settings, variables = job.settings, {"CC": job.compiler.cc, "CXX": job.compiler.cxx}
    argv = ["smartcc", "build", "--json", f"--jobs={settings.jobs}", *settings.words_for_build()]
    start = time.monotonic()
    printed = run(argv, tree, **variables, SMARTCC_HOME=str(tree.with_name("state")))
    report = json.loads(without_folder(printed, tree))
    job.reports[BUILD] = {key: report.get(key) for key in ("adopted", "verdict", "outputs")}
    return {
        "build, s": round(time.monotonic() - start),
        "build tuned it": bool(report["adopted"]),
        "cause": report.get("refusal") or "",
    }


def _link_stand_in(project: Project, tree: Path) -> None:
    """Where a project has no tool, the catalogue's last command links a user's program with it."""
    if (last := project.make.splitlines()[-1]).endswith(f" -o {project.program}"):
        run(shell(last), tree)


def _products(project: Project, tree: Path) -> Path:
    """Copy the workload's files from wherever the build put them to where the catalogue has them.

    A library may be missing, as the program may hold its code.
    """
    folder = tree.with_name("products")
    for name in project.files:
        if path := _built(tree, name):
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            shutil.copy(path, folder / name)
    return folder


def _built(tree: Path, name: str) -> Path | None:
    """The ELF file of that name: in the catalogue's place, or else nearest to the top."""
    elsewhere = sorted(tree.rglob(Path(name).name), key=lambda path: (len(path.parts), path))
    return next(filter(is_elf, [tree / name, *elsewhere]), None)
