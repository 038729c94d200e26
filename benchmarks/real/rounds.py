"""A round of one measurement over projects and compilers, kept as lines of JSON."""

from __future__ import annotations

import argparse
import json
from collections.abc import Callable, Sequence
from itertools import product
from pathlib import Path
from typing import Any

from contest.arena import Compiler
from contest.work import Work

from real.baselines import Baselines
from real.catalogue import PROJECTS
from smartcc.kd.decisions import this_cpu

Row = dict[str, Any]
TIMED = [name for name in PROJECTS if not PROJECTS[name].budget]


def run(
    description: str | None,
    results: str,
    measure: Callable[[Baselines, int], Row],
    programs: Sequence[str] = TIMED,
) -> list[Row]:
    def of_project(name: str, compiler: Compiler, work: Work, samples: int) -> Row:
        return measure(Baselines(PROJECTS[name], compiler, work), samples)

    return run_by_name(description, results, of_project, programs)


def run_by_name(
    description: str | None,
    results: str,
    measure: Callable[[str, Compiler, Work, int], Row],
    programs: Sequence[str],
) -> list[Row]:
    """Measure what the command line asks for and the file lacks; return this processor's rows."""
    parser = argparse.ArgumentParser(description=description)
    add = parser.add_argument
    add("--results", type=Path, default=results)
    add("--work", type=Path, default="build/bench-work")
    add("--compilers", nargs="+", default=["gcc", "clang-19"])
    add("--programs", nargs="+", default=programs, choices=programs)
    add("--samples", type=int, default=12)
    arguments = parser.parse_args()
    arguments.results.parent.mkdir(parents=True, exist_ok=True)
    with arguments.results.open("a+", buffering=1) as lines:
        lines.seek(0)
        rows = [row for row in map(json.loads, lines) if row["processor"] == this_cpu()]
        for name, compiler in product(arguments.programs, arguments.compilers):
            key = {"project": name, "compiler": compiler, "processor": this_cpu()}
            if not any(key.items() <= row.items() for row in rows):
                work = Work(arguments.work)
                rows.append(key | measure(name, Compiler(compiler), work, arguments.samples))
                print(json.dumps(rows[-1]), file=lines)
    print(f"On {this_cpu()}:")
    return rows
