"""How much of a tuned project's gain is left in other people's builds.

It takes the trees that ``projects.py --keep`` has left.
"""

from __future__ import annotations

import argparse
import json
import shutil
import sys
from pathlib import Path
from typing import Any

from contest.arena import Compiler
from contest.commands import BenchError, exit_status, run
from contest.work import Work
from real import timing
from real.baselines import Baselines
from real.catalogue import PROJECTS
from real.project import TIMING
from real.tree import SmartTree, Tree, bare

from smartcc.kd.decisions import this_cpu

_TOOLS = {"lua": "make", "libjpeg-turbo": "cmake"}


def measure(baselines: Baselines, samples: int, scratch: Path) -> dict[str, Any]:
    project, compiler, work = baselines.project, baselines.compiler, baselines.work
    tuned, tool = work.folder / "tuned" / baselines.label, _TOOLS[project.name]
    if not (tuned / "products").exists():
        raise BenchError(f"there is no {tuned}; run projects.py with --keep first.")
    for verb in (["flags", "--format", tool], ["lock"]):
        run(["smartcc", *verb], tuned / "tree", {"SMARTCC_HOME": str(tuned / "state")})

    def built(name: str, tree: Tree) -> Path:
        for path in (tuned / "tree").glob("smartcc[.-]*"):
            (shutil.copytree if path.is_dir() else shutil.copy)(path, tree.folder / path.name)
        if name == "fragment" and tool == "cmake":
            tree.shell('cmake -DCMAKE_PROJECT_INCLUDE="$PWD/smartcc-flags.cmake" .')
        elif name == "fragment":
            tree.variables["MAKEFILES"] = str(tree.folder / "smartcc.mk")
        tree.make()
        return tree.keep(scratch / f"{name}.products")

    builds = {timing.STOCK: baselines.stock, timing.TUNED: tuned / "products"}
    builds["fragment"] = built("fragment", Tree(project, work, scratch / "a", **bare(compiler)))
    if tool == "make":
        kinds = ("CFLAGS", "CPPFLAGS", "LDFLAGS")
        flags = " ".join(run(["dpkg-buildflags", "--get", each]).strip() for each in kinds)
        plain = Tree(project, work, scratch / "b", EXTRA=flags, **bare(compiler))
        builds["hardened"] = built("hardened", plain)
        locked = SmartTree(
            project, compiler, work, scratch / "c", EXTRA=flags, SMARTCC_MODE="frozen"
        )
        builds["locked"] = built("locked", locked)
    found = timing.compare(work, builds, baselines.script(TIMING), samples)
    wanted = ("tuned_over_stock", "fragment_over_tuned", "locked_over_hardened")
    return {name: found[name] for name in wanted if name in found}


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("--work", type=Path, default="build/bench-work")
    parser.add_argument("--compilers", nargs="+", default=["gcc", "clang-19"])
    parser.add_argument("--programs", nargs="+", default=list(_TOOLS), choices=_TOOLS)
    parser.add_argument("--samples", type=int, default=10)
    arguments = parser.parse_args()
    work = Work(arguments.work)
    for name, compiler in ((n, c) for n in arguments.programs for c in arguments.compilers):
        with work.scratch() as scratch:
            baselines = Baselines(PROJECTS[name], Compiler(compiler), work)
            found = measure(baselines, arguments.samples, Path(scratch))
        print(json.dumps({"project": name, "compiler": compiler, "processor": this_cpu(), **found}))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
