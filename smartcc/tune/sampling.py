"""Sampling the runs that a tune makes anyway, or else one more of a quick run."""

from __future__ import annotations

import contextlib
from collections import defaultdict
from collections.abc import Iterator

from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.perf_events import PERIOD, Sampled, Sampler
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.signal_sampler import SignalSampler
from smartcc.tune import time_shares
from smartcc.tune.building import LinkBuilder
from smartcc.tune.finding import Found
from smartcc.tune.job import Job
from smartcc.tune.runs.run import Files, Run
from smartcc.tune.runs.tests import TestsRun
from smartcc.tune.runs.workload import WorkloadRun
from smartcc.tune.time_shares import OWN, OwnFiles, Times

_ENOUGH_OF_REAL_USE = 30  # samples
_SHARE_FOR_ANOTHER_RUN = 0.02  # of the time that is left of the usual budget


@contextlib.contextmanager
def sampled(run: Run, files: Files, has_counters: bool = False) -> Iterator[None]:
    """Take the run's ``times`` from what this thread starts in the block, unless it has some."""
    sampler = None
    if run.teaches and not run.times:
        own = _own_files(files, has_counters)
        with contextlib.suppress(OSError):
            sampler = Sampler(0, own.name_of)
    if not sampler:
        yield
        return
    with contextlib.closing(sampler):
        yield
        run.times, run.was_sampled = own.times(sampler.so_far()), True


def times_of(job: Job, found: Found, builder: LinkBuilder) -> Times:
    """Return the times of real use, or those of all runs if real use gave too few samples."""
    runs = found.runs
    for run in runs:
        is_quick = run.pair_seconds / 2 < _SHARE_FOR_ANOTHER_RUN * job.budget.usual.left
        if run.teaches and not run.was_sampled and run.is_worth_timing and is_quick:
            with contextlib.suppress(Rejected, OutOfTime):
                run.times = _by_signals(job, run, builder)
    real = time_shares.added(run.times for run in runs if run.is_real_use)
    if time_shares.share(real, OWN, fewest=_ENOUGH_OF_REAL_USE) is not None:
        return real
    return time_shares.added(run.times for run in runs)


def _by_signals(job: Job, run: Run, builder: LinkBuilder) -> Times:
    """Sample one more run of stock, for a system that does not allow perf events."""
    deadline = job.budget.usual
    files = builder.stock([*run.links], deadline).files
    sampler = SignalSampler(next(iter(files)).call, job.replay, deadline)
    variables = sampler.variables(job.workload.environment)
    if isinstance(run, WorkloadRun):
        run.harness.run_untimed(run.harness.stock, deadline, variables)
    elif isinstance(run, TestsRun):
        run.repeat_stock(variables, deadline)
    return _taken(sampler, files)


def of_bench(bench: Bench, runs: int, deadline: Deadline) -> Times:
    """Sample some runs of a bench's workload with stock."""
    builder, harness = bench.builder, bench.meter.harness
    files = {link: builder.stock_file(link, deadline) for link in builder.project.links}
    sampler = SignalSampler(builder.project.links[0].call, builder.replay, deadline)
    variables = sampler.variables(harness.runner.workload.environment)
    for _ in range(runs):
        harness.run_untimed(harness.stock, deadline, variables)
    return _taken(sampler, files)


def _taken(sampler: SignalSampler, files: Files) -> Times:
    own = _own_files(files, has_counters=False)
    found = defaultdict[frozenset[str], Sampled](Sampled)
    for sample in sampler.take():
        if names := frozenset(filter(None, map(own.name_of, sampler.loaded[sample.pid]))):
            found[names].seconds += PERIOD  # which serves, as only the shares matter
            if not sample.is_in_kernel:
                found[names].places[sample.path, sample.offset] += 1
    return own.times(found)


def _own_files(files: Files, has_counters: bool) -> OwnFiles:
    places = {path: file for link, file in files.items() for path in (link.path, link.found_at)}
    return OwnFiles(places, has_counters)
