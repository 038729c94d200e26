"""What ``smartcc tune`` says when it ends."""

from __future__ import annotations

import os
import resource
import shlex
from collections.abc import Iterator
from dataclasses import astuple

from smartcc.applying import marking
from smartcc.cli import output
from smartcc.measure.scoring import SIZE, size_of
from smartcc.tune import estimates, verdict
from smartcc.tune.job import Job
from smartcc.tune.report import Report


def data(job: Job, report: Report) -> dict[str, object]:
    size = {"stock": size_of(report.stock), "tuned": size_of(report.executable)}
    runs = [{"kind": "workload", "command": each} for each in job.workload.commands]
    return report.as_json() | costs(job) | {"size": size, "learned_from": runs}


def costs(job: Job) -> dict[str, object]:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    building, progress = sum(job.replay.build_seconds), job.progress
    cpu = {
        "building": building,
        "running": children.ru_utime + children.ru_stime - building,
        "smartcc": own.ru_utime + own.ru_stime,
    }
    return {
        "trials": progress.trials,
        "seconds": round(progress.clock.spent, 2),
        "milestones": progress.milestones,
        "cpu": {name: round(seconds, 2) for name, seconds in cpu.items()},
        "peak_memory": own.ru_maxrss * 1024,
    }


def lines(job: Job, report: Report) -> Iterator[str]:
    objective, hint = job.options.objective, marking.rebuild_hint(job.replay.home, report.program)
    if report.adopted:
        yield from _adopted(report, objective)
    else:
        better = "smaller" if objective == SIZE else "faster"
        yield f"No {better} build of {job.program} was confirmed."
    yield (
        f"Tried {output.count(report.trials, 'recipe')} in {job.replay.clock.spent:.0f} s with "
        f"{report.method} timing, and rejected {report.rejected}."
    )
    if report.is_unmoved:
        yield (
            "Its time did not depend on the build; if it runs for a fixed time, score the figure "
            "that it prints, with --maximize or --minimize."
        )
    if report.verdict == verdict.KEPT:
        yield "The result of the earlier tuning stays in force."
    if report.verdict == verdict.PINNED:
        yield f"The predicted build {report.why_pinned}, so it stays stock from now on."
    for option, estimate in report.advice.items():
        yield f"`{option}` would add {output.speedup(*astuple(estimate))}."
    for path in map(os.path.relpath, report.installed):
        yield (
            f"It loads {path}, a copy of a library that smartcc built, which was not tuned. "
            f"If the time goes there, tune again with: --target {shlex.quote(path)}"
        )
    if not report.settled:
        yield f"The budget ran out too soon to tell, and the work is kept; {estimates.advice(job)}"
    yield from report.obstacles()
    if report.verdict in (verdict.ADOPTED, verdict.PINNED):
        yield f"To use it, run `smartcc apply`, then: {hint}"
    elif report.settled and not report.installed:
        yield "To see what was tried, run: smartcc report"


def _adopted(report: Report, objective: str) -> Iterator[str]:
    if objective == SIZE:
        yield f"Code and data: {size_of(report.executable):,} bytes, from {size_of(report.stock):,}"
    yield f"Speed-up over stock: {output.speedup(*astuple(report.estimate))}"
    for each in report.workloads:
        if len(report.workloads) > 1:
            command = "held out: " * each.holdout + each.command
            yield f"  {output.speedup(*astuple(each.estimate))}  {command}"
        for name, estimate in each.cases:
            yield f"    {output.speedup(*astuple(estimate))}  {name}"
    yield f"Compiler: {report.compiler}"
    for recipe in dict.fromkeys(report.recipes.values()):
        sharing = sum(recipe == each for each in report.recipes.values())
        yield f"Recipe for {output.count(sharing, 'unit')}: {recipe}"
    if allocator := report.allocator:
        needs = "".join(f"; the program now needs {each}" for each in allocator.libraries)
        yield (
            f"Allocator: {allocator.name}, with a peak of {allocator.memory / 1e6:.0f} MB for "
            f"stock's {allocator.stock_memory / 1e6:.0f} MB{needs}."
        )
    if report.contributions:
        yield "What each choice adds to the others:"
    for name, added in sorted(report.contributions.items(), key=lambda pair: -pair[1].speedup):
        gain = (
            f"{added.speedup:.3f}x smaller"
            if objective == SIZE
            else output.speedup(*astuple(added))
        )
        yield f"  {name:<21} {gain}"
    if report.coverage is not None and report.branches is not None:
        rest = "; the rest were neither checked nor timed" * (report.coverage * report.branches < 1)
        yield (
            f"The workload ran {report.coverage:.0%} of the program's functions, and "
            f"{report.branches:.0%} of the branches in those{rest}."
        )
