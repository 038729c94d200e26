"""How much of a tuned project's gain is left in other people's builds.

It takes the trees that ``projects.py --keep`` has left.
"""

from __future__ import annotations

import shutil
import sys
from pathlib import Path
from typing import Any

from contest.commands import BenchError, exit_status, run
from contest.report import interval, markdown
from real import rounds, timing
from real.baselines import Baselines
from real.project import TIMING
from real.tree import SmartTree, Tree, bare

_TOOLS = {"lua": "make", "libjpeg-turbo": "cmake"}
_WANTED = ("tuned_over_stock", "fragment_over_tuned", "locked_over_hardened")


def measure(baselines: Baselines, samples: int) -> dict[str, Any]:
    with baselines.work.scratch() as scratch:
        return _measure(baselines, samples, Path(scratch))


def _measure(baselines: Baselines, samples: int, scratch: Path) -> dict[str, Any]:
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
    return {name: found[name] for name in _WANTED if name in found}


def main() -> bool:
    rows = rounds.run(__doc__, "build/bench-shipping.jsonl", measure, list(_TOOLS))
    body = (
        [row["project"], row["compiler"], *(interval(row.get(n)) for n in _WANTED)] for row in rows
    )
    print("\n".join(markdown([["project", "compiler", *_WANTED], *body])))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
