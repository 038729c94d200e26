"""Time real projects as prediction alone builds them, beside stock and plain -O3."""

from __future__ import annotations

import argparse
import json
import resource
import sys
from pathlib import Path
from typing import Any

from contest.arena import Compiler
from contest.commands import exit_status, say
from contest.report import markdown
from contest.work import Work
from real import timing
from real.baselines import Baselines
from real.catalogue import PROJECTS
from real.project import TIMING
from real.tree import SmartTree, Tree, bare

from smartcc.kd.decisions import this_cpu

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
        figure = "{speedup:.3f} ({low:.3f} to {high:.3f})".format(**row["speedups"][name])
        return f"{figure}; {cost:.1f}x"

    names = ["-O3", *_SETTINGS]
    body = ([row["project"], row["compiler"], *(cell(row, n) for n in names)] for row in rows)
    return [["project", "compiler", *names], *body]


def main() -> bool:
    parser = argparse.ArgumentParser(description=__doc__)
    add, timed = parser.add_argument, [name for name in PROJECTS if not PROJECTS[name].budget]
    add("--results", type=Path, default="build/bench-untuned.jsonl")
    add("--work", type=Path, default="build/bench-work")
    add("--compilers", nargs="+", default=["gcc", "clang-19"])
    add("--programs", nargs="+", default=timed, choices=timed)
    add("--samples", type=int, default=12)
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    with arguments.results.open("a+", buffering=1) as results:
        results.seek(0)
        rows = [row for row in map(json.loads, results) if row["processor"] == this_cpu()]
        for name, compiler in ((n, c) for n in arguments.programs for c in arguments.compilers):
            key = {"project": name, "compiler": compiler, "processor": this_cpu()}
            if not any(key.items() <= row.items() for row in rows):
                baselines = Baselines(PROJECTS[name], Compiler(compiler), Work(arguments.work))
                rows.append(key | measure(baselines, arguments.samples))
                print(json.dumps(rows[-1]), file=results)
    print(f"{this_cpu()}: speed-up over stock; CPU time of a first build over stock's")
    print("\n".join(markdown(table(rows))))
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
