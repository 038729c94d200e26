"""Tune real projects from Debian's sources, and time them beside stock and PGO+LTO by hand.

Each project is saved as soon as it is measured, so an interrupted run goes on where it stopped.
"""

from __future__ import annotations

import argparse
import shutil
import sys
from pathlib import Path

from contest.arena import Compiler
from contest.commands import BenchError, exit_status, say
from contest.pairs import WrongBuild
from contest.work import Work
from real import cells, check, report, timing
from real.baselines import Baselines
from real.catalogue import PROJECTS
from real.cells import Results, Rules
from real.project import SEEDS

from smartcc.cli.values import duration

_TOOLS = "apt-get dpkg-source make smartcc"


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add, switch = parser.add_argument, "store_true"
    add("--results", type=Path, default="build/bench-projects.json", help="default: %(default)s")
    add("--work", type=Path, default="build/bench-work", help="a folder for builds and downloads")
    add("--compilers", nargs="+", default=["gcc", "clang-19"])
    add("--programs", nargs="+", default=list(PROJECTS), choices=PROJECTS, help="default: all")
    add("--budget", type=duration, help="for each tune (default: tune's own)")
    add("--options", default="", help="more for each tune, as in --options='--allow malloc'")
    add("--samples", type=int, default=20, help="pairs for each estimate (default: 20)")
    add("--trials", type=int, default=3, help="for each tune of --check (default: 3)")
    add("--retime", action=switch, help="take the time of each clean build again")
    add("--keep", action=switch, help="leave the tuned trees, and print how to use them")
    instead = parser.add_mutually_exclusive_group().add_argument
    instead("--prepare", action=switch, help="only make the inputs, stock and the hand-made builds")
    instead("--check", action=switch, help="only compare symbols and test results with stock's")
    instead("--report", action=switch, help="only report what the results hold")
    arguments = parser.parse_args()
    if arguments.samples < 2:
        parser.error("an interval needs --samples of at least 2")
    return arguments


def chosen(arguments: argparse.Namespace) -> list[Baselines]:
    projects = [PROJECTS[name] for name in arguments.programs]
    projects = [each for each in projects if not (arguments.check and each.scored)]
    tools = " ".join([_TOOLS, *(project.tools for project in projects)]).split()
    if missing := [tool for tool in [*tools, *arguments.compilers] if not shutil.which(tool)]:
        raise BenchError(f"The benchmark needs {', '.join(dict.fromkeys(missing))}; install that.")
    compilers = [Compiler(name) for name in arguments.compilers]
    work = Work(arguments.work)
    return [Baselines(project, compiler, work) for project in projects for compiler in compilers]


def prepare(baselines: Baselines, arguments: argparse.Namespace) -> None:
    if arguments.retime:
        baselines.build_stock()
    for mode in () if baselines.project.scored else SEEDS:
        script = baselines.script(mode)
        if timing.output(baselines.hand_made, script) != timing.output(baselines.stock, script):
            raise WrongBuild(f"the hand-made build gave other output than stock in {mode}")
    say(f"{baselines.label}: prepared; a clean build takes {baselines.clean_build_seconds:.1f} s")


def verify(baselines: Baselines, arguments: argparse.Namespace) -> None:
    if faults := list(check.faults(baselines, arguments.trials)):
        raise WrongBuild("\n".join(faults))
    say(f"{baselines.label}: no difference from stock")


def measure(baselines: Baselines, arguments: argparse.Namespace) -> None:
    rules = Rules(arguments.budget, arguments.samples, arguments.keep, arguments.options)
    results, cell = Results(arguments.results), cells.blank(baselines, rules)
    if finished := results.finished(cell):
        cell = finished
    else:
        prepare(baselines, arguments)
        cells.measure(cell, baselines, rules)
        results.save(cell)
    if cell.failure:
        raise BenchError(cell.failure)
    if baselines.project.is_below_o3 and not cell.o3_over_stock:
        cells.time_o3(cell, baselines)
        results.save(cell)
    over_stock, over_hand = (cell.timing[f"tuned_over_{x}"]["speedup"] for x in ("stock", "hand"))
    say(f"{baselines.label}: {over_stock:.3f} of stock, {over_hand:.3f} of the hand-made build")


def run(arguments: argparse.Namespace) -> bool:
    """Tells whether all went well. One failure does not hold up the rest."""
    step = prepare if arguments.prepare else verify if arguments.check else measure
    complete = True
    for baselines in chosen(arguments):
        try:
            step(baselines, arguments)
        except (BenchError, WrongBuild) as error:
            say(f"{baselines.label}: {error}")
            complete = False
    return complete


def main() -> bool:
    arguments = parse_arguments()
    complete = arguments.report or run(arguments)
    if not (arguments.prepare or arguments.check):
        if not (measured := Results(arguments.results).all()):
            raise BenchError(f"{arguments.results} holds no results.")
        print("\n".join(report.lines(measured)))
    return complete


if __name__ == "__main__":
    sys.exit(exit_status(main))
