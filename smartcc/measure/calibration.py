"""A workload's first runs, which validate it, record its output and choose how to time it."""

from __future__ import annotations

import contextlib
import errno
import os
import re
from collections.abc import Collection, Iterator
from pathlib import Path

from smartcc.errors import SmartccError, some_of
from smartcc.measure import checking, figures, google_benchmark, tree
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.figures import Figure
from smartcc.measure.harness import AUTO, PAIRED, SOLO, Harness, Refused, most_seconds, require_use
from smartcc.measure.processes import Finished, Limits
from smartcc.measure.running import Execution, Runner
from smartcc.measure.workload import PORT, TMP, Workload

_LESS_WORK = 0.7  # of its CPU time alone, for a program that has to share a core
_LONG_ENOUGH_TO_TELL = 0.05


def calibrate(
    runner: Runner,
    stock: Path,
    method: str,
    longest: float,
    deadline: Deadline,
    ignored: Collection[str] = (),
) -> Harness:
    """Run the stock build on the workload, and return a harness that checks other builds.

    A run may take ``longest`` seconds, and may change the ``ignored`` files.
    """
    workload, limits = runner.workload, Limits(longest)
    if method == PAIRED and workload.prepare:
        raise SmartccError(
            "paired timing is impossible when --prepare is given; use --timing solo."
        )

    def run(count: int = 1, one_core: bool = False, watch: bool = False) -> list[Execution]:
        runs = runner.run([stock] * count, limits, deadline, None, one_core, watch)
        require_use(runs, workload)
        return runs

    def learn(runs: list[Execution]) -> Execution:
        for each in runs:
            check.learn(each, deadline)
        return runs[0]

    try:
        with first_run(workload, ignored) as touched:
            if workload.is_test_suite:
                run()
            (first,) = run(watch=True)
        check = checking.of(workload, figure := _figure(workload, first))
        learn([first])
        again = None
        is_by_clock = figure and google_benchmark.has_wall_times(first.printed(0))
        if method == AUTO and not (is_by_clock or touched) and _suits_pairs(workload, first):
            with contextlib.suppress(Rejected):  # it cannot run twice at once
                again, method = learn(run(2)), PAIRED
        again = again or learn(run())
        if check.left_out and not figure and not workload.serve and method == PAIRED:
            _refuse_a_fixed_time(workload, first, learn(run(2, one_core=True)))
    except Rejected as rejection:
        raise Refused(workload, rejection) from None
    memory = min(4 * max(part.memory for part in first.parts) + (1 << 30), limits.memory)
    limits = Limits(max(map(most_seconds, (first, again))), memory)
    method = SOLO if method == AUTO else method
    return Harness(runner, check, figure, stock, limits, method, min(first.wall, again.wall))


def _figure(workload: Workload, run: Execution) -> Figure | None:
    printed = [run.printed(number) for number in range(len(run.parts))]
    if not workload.figure:
        found = list(map(figures.recognised, printed))
        return found[0] if all(found) else None
    figure = figures.PrintedFigure(re.compile(os.fsencode(workload.figure)), workload.maximizes)
    for command, text in zip(workload.commands, printed, strict=True):
        if not figure.costs(text):
            raise SmartccError(
                f"the pattern '{workload.figure}' finds no positive number in what `{command}` "
                "prints; put its first group around the figure."
            )
    return figure


def _refuse_a_fixed_time(workload: Workload, alone: Execution, sharing: Execution) -> None:
    """Refuse a workload that runs for a fixed time.

    Such a workload shows itself by doing less work when it has to share a core.
    """
    if (
        alone.cpu > _LONG_ENOUGH_TO_TELL
        and sharing.cpu < _LESS_WORK * alone.cpu
        and sharing.wall < alone.wall / _LESS_WORK
    ):
        raise SmartccError(
            f"the workload `{workload}` runs for a fixed time, which does not depend on the code's "
            "speed; score the figure that it prints, with --maximize or --minimize."
        )


@contextlib.contextmanager
def first_run(workload: Workload, ignored: Collection[str]) -> Iterator[list[str]]:
    """Refuse a program for another machine, and a workload that changes the files around it.

    Afterwards the list has what the workload touched and then put back. Two copies of such a
    workload must not run at once, as they might set the same file aside and so lose it.
    """
    touched: list[str] = []
    may_write = workload.prepare or workload.is_test_suite
    before = None if may_write else tree.snapshot(workload.folder, ignored)
    try:
        yield touched
    except OSError as error:
        if error.errno != errno.ENOEXEC:
            raise
        name = workload.argv[0]
        raise SmartccError(f"{name} cannot run on this machine; tune a native build.") from None
    if before is None:
        return
    after = tree.snapshot(workload.folder, ignored)
    touched += tree.touched(before, after)
    if changed := tree.changes(before, after):
        raise SmartccError(
            f"the workload changed {some_of(changed, 5)}; send its output to {{out}} or "
            "{tmp}, or reset the files with --prepare."
        )


def _suits_pairs(workload: Workload, run: Execution) -> bool:
    """Return whether two runs of the workload can be timed at once on one core.

    A printed figure rules that out: if it is based on wall time, it would favour whichever build
    has the core to itself at the end.
    """
    if workload.prepare or workload.figure or workload.is_test_suite:
        return False
    if workload.serve:
        return PORT in workload.serve or TMP in workload.serve
    return all(map(_is_one_busy_thread, run.parts))


def _is_one_busy_thread(run: Finished) -> bool:
    uneven = run.polls >= 3 and max(run.idle_polls, run.parallel_polls) > 0.25 * run.polls
    return not (run.has_threads or uneven or run.cpu > 1.1 * run.wall + 0.002)
