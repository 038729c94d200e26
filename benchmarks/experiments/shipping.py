"""How much of a tuned project's gain is left in other people's builds."""

from __future__ import annotations

from pathlib import Path

from benchmarks.case import STOCK, Case
from benchmarks.commands import run
from benchmarks.contenders import TUNED, tuned_tree
from benchmarks.job import Job
from benchmarks.results import Figures
from benchmarks.timing import estimate
from benchmarks.tree import SmartTree, Tree, copy_shipped

FORMATS = {"lua": "make", "libjpeg-turbo": "cmake"}
_PAIRS = ((TUNED, STOCK), ("fragment", TUNED), ("locked", "hardened"))


def measure(job: Job) -> Figures:
    case = Case(job)
    tuned = tuned_tree(case)
    builds = {STOCK: case.stock, TUNED: tuned.products()}
    tuned.smartcc("flags", "--format", FORMATS[job.name])
    tuned.smartcc("lock")

    def shipped(tree: Tree, preparation: str = "") -> Path:
        copy_shipped(tuned.folder, tree.folder)
        tree.shell(preparation)
        tree.make()
        return tree.products()

    fragment = Tree(job, case.project, "fragment")
    if FORMATS[job.name] == "cmake":
        include = 'cmake -DCMAKE_PROJECT_INCLUDE="$PWD/smartcc-flags.cmake" .'
        builds["fragment"] = shipped(fragment, include)
    else:
        fragment.variables["MAKEFILES"] = str(fragment.folder / "smartcc.mk")
        builds["fragment"] = shipped(fragment)
        kinds = ("CFLAGS", "CPPFLAGS", "LDFLAGS")
        flags = " ".join(run(["dpkg-buildflags", "--get", each]).strip() for each in kinds)
        locked = SmartTree(job, case.project, "locked", flags, SMARTCC_MODE="frozen")
        builds |= {"hardened": case.plain(flags), "locked": shipped(locked)}
    samples = case.samples(builds)
    pairs = [(name, rival) for name, rival in _PAIRS if name in builds]
    return {"shipped": {f"{a} over {b}": estimate(samples, b, a) for a, b in pairs}}
