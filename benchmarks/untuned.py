"""Time real projects as prediction alone builds them, beside stock and plain -O3."""

from __future__ import annotations

import resource
import sys
from pathlib import Path
from typing import Any

from contest.commands import exit_status, say
from contest.report import interval, markdown
from real import rounds, timing
from real.baselines import Baselines
from real.project import TIMING
from real.tree import SmartTree, Tree, bare

_SETTINGS: dict[str, dict[str, str]] = {
    "predicted": {},
    "high": {"SMARTCC_EFFORT": "high"},
    "high with malloc": {"SMARTCC_EFFORT": "high", "SMARTCC_ALLOW": "malloc"},
}


def cpu_seconds_to_make(tree: Tree) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    tree.make()
    return round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 2)


def measure(baselines: Baselines, samples: int) -> dict[str, Any]:
    project, compiler, work = baselines.project, baselines.compiler, baselines.work
    builds, seconds = {}, {}
    with work.scratch() as scratch:
        for number, name in enumerate((timing.STOCK, "-O3", *_SETTINGS)):
            say(f"{baselines.label}: building {name}")
            folder, extra = Path(scratch, str(number)), "-O3" * (name == "-O3")
            if name in _SETTINGS:
                tree: Tree = SmartTree(project, compiler, work, folder, **_SETTINGS[name])
            else:
                tree = Tree(project, work, folder, EXTRA=extra, **bare(compiler))
            seconds[name] = cpu_seconds_to_make(tree)
            builds[name] = tree.keep(Path(scratch, f"{number}.products"))
        speedups = timing.compare(work, builds, baselines.script(TIMING), samples)
    return {
        "speedups": {name: speedups[f"{name}_over_stock"] for name in list(builds)[1:]},
        "build_seconds": seconds,
    }


def table(rows: list[dict[str, Any]]) -> list[list[str]]:
    def cell(row: dict[str, Any], name: str) -> str:
        cost = row["build_seconds"][name] / row["build_seconds"][timing.STOCK]
        return f"{interval(row['speedups'][name])}; {cost:.1f}x"

    names = ["-O3", *_SETTINGS]
    body = ([row["project"], row["compiler"], *(cell(row, n) for n in names)] for row in rows)
    return [["project", "compiler", *names], *body]


def main() -> bool:
    rows = rounds.run(__doc__, "build/bench-untuned.jsonl", measure)
    print("speed-up over stock; CPU time of a first build over stock's")
    print("\n".join(markdown(table(rows))))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
