"""What ``smartcc tune`` says when it ends."""

from __future__ import annotations

import resource
from collections.abc import Iterator
from dataclasses import astuple

from smartcc.cli import output
from smartcc.rebuild.replay import Replay
from smartcc.strategies.options import SIZE
from smartcc.trials.sizing import size_of
from smartcc.tune.report import Report

_REBUILD = "rebuild from scratch with the same options, for instance: CC=smartcc make -B"


def data(report: Report, replay: Replay) -> dict[str, object]:
    own, children = map(resource.getrusage, (resource.RUSAGE_SELF, resource.RUSAGE_CHILDREN))
    building = sum(replay.build_seconds)
    cpu = {
        "building": building,
        "running": children.ru_utime + children.ru_stime - building,
        "smartcc": own.ru_utime + own.ru_stime,
    }
    return {
        **report.as_json(replay.clock.spent),
        "size": {"stock": size_of(report.stock), "tuned": size_of(report.executable)},
        "cpu": {name: round(seconds, 2) for name, seconds in cpu.items()},
        "peak_memory": own.ru_maxrss * 1024,
    }


def lines(program: str, report: Report, objective: str, seconds: float) -> Iterator[str]:
    yield (
        f"Tried {output.count(report.trials, 'recipe')} in {seconds:.0f} s with "
        f"{report.method} timing, and rejected {report.rejected}."
    )
    if report.adopted:
        yield from _adopted(report, objective)
        return
    yield f"No {'smaller' if objective == SIZE else 'faster'} build of {program} was confirmed."
    if report.unconfirmed:
        yield "The budget ran out too soon to tell; raise --budget, or shorten the workload."
    if report.kept_earlier:
        yield "The result of the earlier tuning stays in force."
    if report.pinned:
        yield f"The predicted build was wrong or slower, so it stays stock from now on; {_REBUILD}"


def _adopted(report: Report, objective: str) -> Iterator[str]:
    if objective == SIZE:
        yield f"Code and data: {size_of(report.executable):,} bytes, from {size_of(report.stock):,}"
    yield f"Speed-up over stock: {output.speedup(*astuple(report.estimate))}"
    for recipe in dict.fromkeys(report.recipes.values()):
        sharing = sum(recipe == each for each in report.recipes.values())
        yield f"Recipe for {output.count(sharing, 'unit')}: {recipe}"
    if report.contributions:
        yield "What each choice adds to the others:"
    for name, each in sorted(report.contributions.items(), key=lambda pair: -pair[1].speedup):
        gain = (
            f"{each.speedup:.3f}x smaller" if objective == SIZE else output.speedup(*astuple(each))
        )
        yield f"  {name:<22}{gain}"
    yield f"To use it, {_REBUILD}"
