"""Build outside programs with smartcc and its peers, and time them on an input they never saw.

Each result is kept as soon as it is measured, so an interrupted run goes on where it stopped.
"""

from __future__ import annotations

import argparse
import shutil
import sys
from dataclasses import asdict
from pathlib import Path

from contest import pairs, plot, report
from contest.arena import PYTHON_INCLUDE, Arena, Compiler
from contest.catalogue import PROGRAMS, Program
from contest.commands import BenchError, exit_status, say
from contest.contenders import CONTENDERS, Entry, Rules
from contest.results import DUEL, Result, Results
from contest.work import Work

from smartcc.cli.values import duration
from smartcc.kd.decisions import this_cpu


def parse_arguments() -> argparse.Namespace:
    parser = argparse.ArgumentParser(description=__doc__)
    add = parser.add_argument
    usual = [name for name in CONTENDERS if name not in ("O3", "native")]
    add("--results", type=Path, required=True, help="a file of JSON lines; the plot goes beside it")
    add("--work", type=Path, default="build/bench-work", help="a folder for builds and downloads")
    add("--compilers", nargs="+", default=["gcc", "clang"])
    add("--programs", nargs="+", default=list(PROGRAMS), choices=PROGRAMS, help="default: all")
    add(
        "--contenders",
        nargs="+",
        default=usual,
        choices=CONTENDERS,
        help="default: all but O3 and native",
    )
    add("--level", type=int, default=3, choices=(2, 3), help="stock's -O level (default: 3)")
    add("--budget", type=duration, default="2m", help="for each search (default: 2m)")
    add("--seed", type=int, default=0)
    add("--samples", type=int, default=40, help="pairs for each estimate (default: 40)")
    add("--report", action="store_true", help="measure nothing; report what the results hold")
    arguments = parser.parse_args()
    if arguments.samples < 2:
        parser.error("an interval needs --samples of at least 2")
    return arguments


def check_needs(programs: list[Program], compilers: list[Compiler]) -> None:
    tools = ["make", "smartcc"]
    if any(program.cxx for program in programs):
        tools += [compiler.cxx for compiler in compilers]
    missing = [package for program in programs for package in program.missing_packages()]
    missing += [tool for tool in tools if not shutil.which(tool)]
    if any(each.extension for each in programs) and not (PYTHON_INCLUDE / "Python.h").exists():
        missing.append("python3-dev")
    if missing:
        raise BenchError(f"The benchmark needs {', '.join(dict.fromkeys(missing))}; install that.")


class Round:
    """Measures what the results file lacks."""

    def __init__(self, arguments: argparse.Namespace, results: Results) -> None:
        self._arguments, self._results = arguments, results
        self._rules = Rules(arguments.budget, arguments.seed)

    def run(self) -> bool:
        """Tells whether all could be measured. One failure does not hold up the rest."""
        arguments, rules = self._arguments, self._rules
        if any((r.budget, r.seed) != (rules.budget, rules.seed) for r in self._results.all()):
            raise BenchError(f"{arguments.results} is of another budget or seed; use a new file.")
        programs = [PROGRAMS[name] for name in arguments.programs]
        found = {name: shutil.which(name) for name in arguments.compilers}
        compilers = [Compiler(str(Path(path).absolute())) for path in found.values() if path]
        for name in (name for name, path in found.items() if not path):
            say(f"{name} is not installed, so it is left out.")
        check_needs(programs, compilers)
        work, complete = Work(arguments.work), True
        for program in programs:
            for compiler in compilers:
                with work.scratch() as scratch:
                    arena = Arena(program, compiler, arguments.level, work, Path(scratch))
                    for contender in *arguments.contenders, DUEL:
                        complete &= self._settle(arena, contender)
        return complete

    def _find(self, arena: Arena, contender: str) -> Result | None:
        return self._results.find(arena.compiler.name, arena.level, arena.program.name, contender)

    def _settle(self, arena: Arena, contender: str) -> bool:
        if self._find(arena, contender):
            return True
        label = f"{arena.compiler.name} {arena.base_flags} {arena.program.name} {contender}"
        try:
            duel = contender == DUEL
            entry = self._duel(arena) if duel else CONTENDERS[contender](arena, self._rules)
            if entry:
                result = self._measure(arena, contender, entry)
                self._results.save(result)
                say(f"{label}: {result.failure or format(result.estimate['speedup'], '.3f')}")
        except BenchError as error:
            say(f"{label}: {error}")
            return False
        return True

    def _duel(self, arena: Arena) -> Entry | None:
        tuned, pgo = self._find(arena, "tuned"), self._find(arena, "pgo")
        if not (tuned and tuned.estimate and pgo and pgo.estimate):
            return None
        binary, rival = (arena.work.binaries / result.binary for result in (tuned, pgo))
        if not (binary.exists() and rival.exists()):
            raise BenchError("the work folder lacks the two builds; delete their results.")
        return Entry(binary, rival=rival)

    def _measure(self, arena: Arena, contender: str, entry: Entry) -> Result:
        samples = self._arguments.samples
        result = Result(
            compiler=arena.compiler.name,
            level=arena.level,
            program=arena.program.name,
            contender=contender,
            compiler_version=arena.compiler.version,
            processor=this_cpu(),
            budget=self._rules.budget,
            seed=self._rules.seed,
            samples=samples,
            binary=entry.binary.name,
            search=entry.search,
        )
        try:
            rival = entry.rival or arena.stock
            result.estimate = asdict(pairs.compare(arena, rival, entry.binary, samples))
        except pairs.WrongBuild as wrong:
            result.failure = str(wrong)
        return result


def show(results: Results) -> None:
    tables = results.tables()
    if not tables:
        raise BenchError(f"{results.path} holds no results.")
    for heading, table in tables.items():
        print("\n".join(report.lines(heading, table)), flush=True)
    path = results.path.with_suffix(".svg")
    if plot.draw(tables, path):
        say(f"The plot is in {path}.")


def main() -> bool:
    arguments = parse_arguments()
    results = Results(arguments.results)
    complete = arguments.report or Round(arguments, results).run()
    show(results)
    return complete and not any(result.failure for result in results.all())


if __name__ == "__main__":
    sys.exit(exit_status(main))
