"""Run an experiment and print its tables.

Each row is stored as soon as it is measured, so the same command goes on where it stopped.
Several runs may share the results and the work folder; each takes the rows that are left.
"""

from __future__ import annotations

import argparse
import shutil
import sys
import tempfile
from dataclasses import fields, replace
from itertools import product
from pathlib import Path

from benchmarks import plot, results, tables
from benchmarks.commands import BenchError, say
from benchmarks.compiler import Compiler
from benchmarks.contenders import CONTENDERS
from benchmarks.experiments import EXPERIMENTS, Experiment
from benchmarks.job import Job, Settings
from benchmarks.results import Figures, Result
from benchmarks.work import Work, digest, locked
from smartcc.cli.values import duration
from smartcc.errors import SmartccError
from smartcc.store.decisions import this_cpu


def _budget(text: str) -> str:
    return f"{duration(text):g}"


def _parse(words: list[str]) -> argparse.Namespace:
    parser = argparse.ArgumentParser(
        "python -m benchmarks",
        description=__doc__,
        epilog="\n".join(f"{name:20}{each.summary}" for name, each in EXPERIMENTS.items()),
        formatter_class=argparse.RawDescriptionHelpFormatter,
    )
    add = parser.add_argument
    add("experiment", choices=EXPERIMENTS, metavar="experiment", help="one of those below")
    add("--programs", nargs="+", help="rows to measure; a or b stands for a/b too")
    add("--compilers", nargs="+", help="default: gcc and clang-19")
    add("--contenders", nargs="+", choices=CONTENDERS, metavar="NAME", help="%(choices)s")
    add("--samples", type=int, help="for each estimate")
    add("--flags", help="for every build, stock's too, as in --flags=-O3")
    add("--budget", type=_budget, help="for each search")
    add("--trials", type=int, help="for each tune; 0 for no limit")
    add("--seed", type=int, help="for each search")
    add("--options", help="more for each tune, as in --options='--allow malloc'")
    add("--jobs", type=int, help="for each build of survey, wheels and bare; default: the cores")
    add("--again", action="store_true", help="measure stored rows anew; stock's builds are kept")
    add("--results", type=Path, default="build/bench.jsonl", help="default: %(default)s")
    add("--work", type=Path, default="build/bench-work", help="a folder for builds and downloads")
    add("--keep", action="store_true", help="leave the trees there, as after a failure")
    add("--report", action="store_true", help="measure nothing; show what the results hold")
    arguments = parser.parse_args(words)
    if arguments.samples is not None and arguments.samples < 2:
        parser.error("an interval needs --samples of at least 2")
    if arguments.jobs is not None and arguments.jobs < 1:
        parser.error("--jobs must be at least 1")
    return arguments


def _figures(experiment: Experiment, job: Job, keep: bool) -> Figures | None:
    """Those of one row, or None if it failed."""
    say(title := f"{job.name}, {job.compiler.name}")
    try:
        figures = experiment.measure(job)
    except (BenchError, SmartccError, OSError) as error:
        say(f"{title} failed, and its files are in {job.folder}: {error}")
        return None
    except KeyboardInterrupt:
        shutil.rmtree(job.folder, ignore_errors=True)
        raise
    if keep:
        say(f"  its files are in {job.folder}")
    else:
        shutil.rmtree(job.folder)
    return figures


def _measure(experiment: Experiment, arguments: argparse.Namespace) -> tuple[list[Result], bool]:
    """The new results, and whether none failed. One failure does not hold up the rest."""
    names = experiment.chosen(arguments.programs)
    compilers = arguments.compilers or experiment.compilers
    tools = [
        "make",
        "smartcc",
        *(["hyperfine", "taskset"] if experiment.is_timed else []),
        *compilers,
    ]
    if missing := [tool for tool in tools if not shutil.which(tool)]:
        raise BenchError(f"The benchmark needs {', '.join(missing)}; install that.")
    given = {each.name: getattr(arguments, each.name) for each in fields(Settings)}
    settings = replace(experiment.settings, **{k: v for k, v in given.items() if v is not None})
    work, measured, failures = Work(arguments.work), [], 0
    work.folder.mkdir(parents=True, exist_ok=True)
    outdated = results.read(arguments.results) if arguments.again else []
    for name, compiler in product(names, map(Compiler, compilers)):
        row = Result(arguments.experiment, this_cpu(), compiler.version, str(settings), name)
        claim = work.folder / "rows" / digest(row, arguments.results.resolve())
        with locked(claim, wait=not experiment.is_timed) as is_ours:
            if not is_ours:
                say(f"{name}, {compiler.name} is left to the run that is measuring it.")
                continue
            stored = results.read(arguments.results) if experiment.is_timed else []
            if stored.count(row) > outdated.count(row):
                continue
            folder = Path(tempfile.mkdtemp(prefix="job-", dir=work.folder))
            job = Job(name, compiler, settings, work, folder)
            if (figures := _figures(experiment, job, arguments.keep)) is None:
                failures += 1
                continue
            measured.append(replace(row, figures=figures, reports=job.reports))
            if experiment.is_timed:
                results.append(arguments.results, measured[-1])
    return measured, not failures


def _run(arguments: argparse.Namespace) -> bool:
    name, experiment = arguments.experiment, EXPERIMENTS[arguments.experiment]
    shown, is_complete = ([], True) if arguments.report else _measure(experiment, arguments)
    stored = results.latest(results.read(arguments.results)) if experiment.is_timed else []
    if experiment.is_timed:
        shown = [each for each in stored if each.experiment == name]
    if not shown:
        raise BenchError(f"There are no results of {name}.")
    print("\n".join(tables.lines(shown, experiment.only_totals)))
    if experiment.conclusion:
        others = [each for each in stored if each.experiment == experiment.companion]
        print("\n".join(experiment.conclusion([*shown, *others])))
    if experiment.has_plot and plot.draw(shown, path := arguments.results.with_suffix(".svg")):
        say(f"The plot is in {path}.")
    return is_complete


def main(words: list[str]) -> int:
    try:
        return 0 if _run(_parse(words)) else 1
    except BenchError as error:
        say(str(error))
        return 1
    except KeyboardInterrupt:
        say("Interrupted; the same command goes on from here.")
        return 130


if __name__ == "__main__":
    sys.exit(main(sys.argv[1:]))
