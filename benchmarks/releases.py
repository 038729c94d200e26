"""Time the real projects as this smartcc tunes them, beside stock and another release's result.

The other release is the `smartcc` in the folder that $OTHER_RELEASE names. Each gets one trial, so
that the luck of a search does not count.
"""

from __future__ import annotations

import os
import shutil
import sys
from pathlib import Path

from contest.commands import BenchError, exit_status
from real import rounds, timing
from real.baselines import Baselines
from real.project import TIMING, TUNING, UNSEEN
from real.timing import STOCK, TUNED
from real.tree import SmartTree

_OTHER = "other"


def tuned(baselines: Baselines, release: str, **variables: str) -> Path:
    """The products are kept, as they take minutes to make."""
    folder = baselines.work.folder / "releases" / f"{baselines.label}-{release}"
    if not (products := folder / "products").exists():
        tree = SmartTree(baselines.project, baselines.compiler, baselines.work, folder, **variables)
        tree.make()
        options, (program, *libraries) = ["--trials", "1"], baselines.project.files
        if libraries:
            tree.apply(tree.tune(baselines.inputs(TUNING), options)["adopted"])
        else:  # which saves a build
            tree.tune(baselines.inputs(TUNING), [*options, "--output", "confirmed"])
            (tree.folder / "confirmed").replace(tree.folder / program)
        tree.keep(products)
        shutil.rmtree(tree.folder)
    return products


def measure(baselines: Baselines, samples: int) -> rounds.Row:
    if not shutil.which("smartcc", path=(other := os.environ.get("OTHER_RELEASE", ""))):
        raise BenchError("set OTHER_RELEASE to the folder that has the other release's smartcc.")
    builds = {
        STOCK: baselines.stock,
        _OTHER: tuned(baselines, _OTHER, PATH=f"{other}{os.pathsep}{os.environ['PATH']}"),
        TUNED: tuned(baselines, TUNED),
    }
    return {
        mode: timing.compare(baselines.work, builds, baselines.script(mode), samples)
        for mode in (TIMING, UNSEEN)
    }


def main() -> bool:
    for row in rounds.run(__doc__, "build/bench-releases.jsonl", measure):
        pairs = (
            row[mode][f"{TUNED}_over_{x}"] for mode in (TIMING, UNSEEN) for x in (STOCK, _OTHER)
        )
        figures = ("{speedup:.3f} ({low:.3f} to {high:.3f})".format(**each) for each in pairs)
        print(f"| {row['project']}, {row['compiler']} | {' | '.join(figures)} |")
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
