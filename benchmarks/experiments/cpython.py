"""CPython, tuned from the tests that its own optimised build trains on, beside that build."""

from __future__ import annotations

import fcntl
import random
import shutil
import sys
from dataclasses import replace
from pathlib import Path
from statistics import geometric_mean

from benchmarks import timing
from benchmarks.case import STOCK, Case
from benchmarks.commands import BenchError, run, say
from benchmarks.experiments import whole
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import Sample, Side, estimate
from benchmarks.tree import Tree
from benchmarks.work import once

OWN, TUNED = "its own optimised build", "tuned"
_PACKAGES = ("pyperformance==1.11.0", "pyperf==2.6.3")
# Those of pyperformance that need no other package, with loops for about half a second.
_BENCHMARKS = """
    chaos:6 deltablue:120 fannkuch:1 float:5 go:3 hexiom:70 json_dumps:40 json_loads:800 nbody:5
    nqueens:5 pidigits:3 pyflate:1 raytrace:2 regex_v8:20 regex_compile:3 richards:10
    spectral_norm:4 telco:70
"""
_LOOPS = dict(each.split(":") for each in _BENCHMARKS.split())


def measure(job: Job) -> Figures:
    case = Case(job)
    optimised = replace(
        case.project, configure=f"{case.project.configure} --enable-optimizations --with-lto"
    )

    def build_own(folder: Path) -> None:
        say("  building with its own optimisations")
        (tree := Tree(job, optimised, "own")).make()
        _keep(tree, folder)

    def build_stock(folder: Path) -> None:
        (tree := Tree(job, case.project, "plain")).make()
        _keep(tree, folder)

    builds = {STOCK: case.kept(STOCK, build_stock), OWN: case.kept("own", build_own)}
    tree = case.through_smartcc(TUNED)
    report = whole.tune(case, tree, TUNED)
    if not (report["adopted"] and tree.apply()):
        raise BenchError("no result is applied after a rebuild.")
    builds[TUNED] = _keep(tree, job.folder / "kept")
    say("  timing")
    packages = once(job.work.folder / "pyperformance", _install)
    rounds = [_round(job, builds, packages) for _ in range(job.settings.samples)]
    means = [{b: geometric_mean(r[n][b] for n in _LOOPS) for b in builds} for r in rounds]
    pairs = ((OWN, STOCK), (TUNED, STOCK), (TUNED, OWN))
    each = {name: estimate([r[name] for r in rounds], OWN, TUNED) for name in _LOOPS}
    return {
        "geometric mean": {f"{a} over {b}": estimate(means, b, a) for a, b in pairs},
        f"{TUNED} over {OWN}": {**each},
        "the first tune": whole.costs(_seconds(builds[STOCK]), report)
        | {f"{OWN}, s": _seconds(builds[OWN])},
    }


def _keep(tree: Tree, folder: Path) -> Path:
    """It runs from any folder that has its library, its plug-ins and the marks of a build."""
    kept = ("Lib", "Modules/Setup.local", "pybuilddir.txt", "python", "build/lib.*")
    folder.mkdir(exist_ok=True)
    tree.shell(f'cp -a --parents {" ".join(kept)} "$FOLDER"', FOLDER=str(folder))
    (folder / "seconds").write_text(str(tree.seconds["first build"]))
    return folder


def _seconds(build: Path) -> float:
    return float((build / "seconds").read_text())


def _install(folder: Path) -> None:
    run([sys.executable, "-m", "pip", "install", "--no-deps", f"--target={folder}", *_PACKAGES])


def _round(job: Job, builds: dict[str, Path], packages: Path) -> dict[str, Sample]:
    """Each program is a new copy, as in every other experiment."""
    for folder in builds.values():
        (folder / "timed").unlink(missing_ok=True)
        shutil.copy(folder / "python", folder / "timed")
    found, variables = {}, {"PYTHONPATH": str(packages), "PYTHONHASHSEED": "0"}
    with (job.work.folder / "timing.lock").open("w") as lock:
        fcntl.flock(lock, fcntl.LOCK_EX)
        for name, loops in _LOOPS.items():
            script = packages / f"pyperformance/data-files/benchmarks/bm_{name}/run_benchmark.py"
            argv = ["./timed", str(script), "--worker", f"--loops={loops}", "-n1", "-w0"]
            order = random.sample(list(builds), len(builds))
            found[name] = timing.at_once({b: Side(argv, builds[b], variables) for b in order})[0]
    return found
