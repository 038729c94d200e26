"""Time programs as prediction alone builds them, beside stock and each vetted recipe."""

from __future__ import annotations

import resource
import sys
from collections.abc import Iterator
from pathlib import Path
from statistics import geometric_mean
from typing import Any

from contest import pairs
from contest.arena import Arena, Compiler
from contest.catalogue import PROGRAMS
from contest.commands import exit_status, say
from contest.report import interval, markdown
from contest.work import Work
from real import rounds, timing
from real.baselines import Baselines
from real.catalogue import PROJECTS
from real.project import TIMING
from real.rounds import Row
from real.tree import SmartTree, Tree, bare

from smartcc.choosing.prediction import PLAIN
from smartcc.kd import programs, starter
from smartcc.kd.decisions import this_cpu
from smartcc.strategies import learning
from smartcc.toolchain import knobs, steps
from smartcc.toolchain.recipe import Recipe

_PREDICTED = "predicted"
_SETTINGS: dict[str, dict[str, str]] = {
    _PREDICTED: {},
    "high": {"SMARTCC_EFFORT": "high"},
}


def recipe_flags(family: str) -> dict[str, str]:
    """Each recipe at -O3 that may be predicted, as a user would type it for every unit."""
    recipes = (Recipe.parse(text, family) for text in starter.vetted(family))
    return {
        each.text: " ".join(["-O3", *steps.knob_flags(family, each.settings)])
        for each in recipes
        if each.settings[knobs.LEVEL] == "3" and not each.only(*knobs.ONLY_IF_MEASURED)
    }


def cpu_seconds_to_make(tree: Tree) -> float:
    before = sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2])
    tree.make()
    return round(sum(resource.getrusage(resource.RUSAGE_CHILDREN)[:2]) - before, 2)


def measure_project(baselines: Baselines, samples: int) -> tuple[dict[str, Any], dict[str, float]]:
    project, compiler, work = baselines.project, baselines.compiler, baselines.work
    flags = {timing.STOCK: "", **recipe_flags(compiler.family)}
    if not project.is_below_o3:
        del flags[PLAIN]
    builds, seconds = {}, {}
    with work.scratch() as scratch:
        for number, name in enumerate((*flags, *_SETTINGS)):
            say(f"{baselines.label}: building {name}")
            folder = Path(scratch, str(number))
            if name in _SETTINGS:
                tree: Tree = SmartTree(project, compiler, work, folder, **_SETTINGS[name])
            else:
                tree = Tree(project, work, folder, EXTRA=flags[name], **bare(compiler))
            seconds[name] = cpu_seconds_to_make(tree)
            builds[name] = tree.keep(Path(scratch, f"{number}.products"))
        return timing.compare(work, builds, baselines.script(TIMING), samples), seconds


def measure_small(arena: Arena, samples: int) -> dict[str, Any]:
    flags = recipe_flags(arena.compiler.family)
    builds = {timing.STOCK: arena.stock}
    builds |= {name: arena.build(arena.checkout(), flags[name]) for name in flags}
    builds[_PREDICTED] = arena.build(arena.checkout(), arena.base_flags, arena.fresh_smartcc())
    return timing.speedups(list(builds), pairs.timed(arena, builds, samples))


def measure(name: str, compiler: Compiler, work: Work, samples: int) -> Row:
    seconds: dict[str, float] = {}
    if name in PROGRAMS:
        with work.scratch() as scratch:
            found = measure_small(Arena(PROGRAMS[name], compiler, 2, work, Path(scratch)), samples)
    else:
        found, seconds = measure_project(Baselines(PROJECTS[name], compiler, work), samples)
    end, family = f"_over_{timing.STOCK}", compiler.family
    known = programs.read_texts(starter.FOLDER, family)
    return {
        "speedups": {key.removesuffix(end): found[key] for key in found if key.endswith(end)},
        "fixed": learning.best_fixed(known, list(recipe_flags(family)), this_cpu()),
        "build_seconds": seconds,
    }


def columns(row: Row) -> dict[str, dict[str, float] | None]:
    """None stands for stock's own build."""
    found = row["speedups"]
    gaining = [
        found[name] for name in found if name not in _SETTINGS and found[name]["speedup"] > 1
    ]
    return {
        "`-O3`": found.get(PLAIN),
        "fixed": found.get(row["fixed"]),
        "best in hindsight": max(gaining, key=lambda each: each["speedup"], default=None),
        **{name: found[name] for name in _SETTINGS if name in found},
    }


def speed_table(rows: list[Row]) -> Iterator[list[str]]:
    found = {row["project"]: columns(row) for row in rows}
    names = list(columns(rows[0]))
    yield [rows[0]["compiler"], *names]
    for program, cells in found.items():
        yield [program, *(interval(each) if each else "stock" for each in cells.values())]
    by_column = ([cells[name] for cells in found.values()] for name in names)
    means = (geometric_mean(each["speedup"] if each else 1 for each in c) for c in by_column)
    yield ["geometric mean", *(f"{mean:.3f}" for mean in means)]


def cost_table(rows: list[Row]) -> Iterator[list[str]]:
    yield ["CPU time of a first build, over stock's", "`-O3`", "fixed", *_SETTINGS]
    for row in rows:
        seconds = row["build_seconds"]
        stock, names = seconds[timing.STOCK], (PLAIN, row["fixed"], *_SETTINGS)
        costs = (f"{seconds.get(name, stock) / stock:.1f}" for name in names)
        yield [f"{row['project']}, {row['compiler']}", *costs]


def main() -> bool:
    names = list(dict.fromkeys([*rounds.TIMED, *PROGRAMS]))
    rows = rounds.run_by_name(__doc__, "build/bench-untuned.jsonl", measure, names)
    groups: dict[tuple[bool, str], list[Row]] = {}
    rows.sort(key=lambda row: (names.index(row["project"]), row["compiler"] != "gcc"))
    for row in rows:
        groups.setdefault((row["project"] in PROGRAMS, row["compiler"]), []).append(row)
    built = [row for row in rows if row["build_seconds"]]
    for table in (*map(speed_table, groups.values()), cost_table(built)):
        print("", *markdown(list(table)), sep="\n")
    return True


if __name__ == "__main__":
    sys.exit(exit_status(main))
