"""``smartcc tune``, as the list of its stages. Each has its inputs, deadline and result."""

from __future__ import annotations

from threadpoolctl import threadpool_limits

from smartcc.errors import SmartccError
from smartcc.measure.clock import OutOfTime
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.tune import (
    allocator,
    compilers,
    confirmation,
    estimates,
    preparation,
    report,
    schedule,
    searching,
    verdict,
    weighting,
)
from smartcc.tune import incumbent as incumbents
from smartcc.tune.advice import advise
from smartcc.tune.focus import choose_focus
from smartcc.tune.job import Job
from smartcc.tune.opening import first_trials
from smartcc.tune.pruning import Pruned
from smartcc.tune.report import Report
from smartcc.tune.resume import TrialLog
from smartcc.tune.tournament import Tournament


def tune(job: Job, project: Project | None = None) -> Report:
    """Without a ``project``, it is found in the journal."""
    try:
        return _stages(job, project or find_project(job.program, job.replay))
    except OutOfTime:
        raise SmartccError(estimates.too_short(job)) from None


def _stages(job: Job, project: Project) -> Report:
    latest = job.budget.latest
    harness = preparation.check_workload(job, project, latest)
    holdouts = preparation.check_holdouts(job, project, harness, latest)
    incumbent = incumbents.find(project, job.replay, job.connection)
    prepared = preparation.prepare(job, project, harness, incumbent, latest)
    prepared = weighting.choose(job, prepared)
    bench = prepared.bench
    prepared = prepared.with_allocator(allocator.choose(job, bench.builder, bench.meter))
    log = TrialLog(job, bench, prepared.scope)
    with job.cluster.workers(bench, job.options.objective) as offered:
        workers = None if incumbent.shared.programs else offered  # they lack the other counts
        tournament = Tournament.start(bench, log, workers, job.progress)
        opening = first_trials(job, prepared, incumbent, tournament, latest)
        own = compilers.CompilerRun(prepared, incumbent, tournament, opening)
        raced_by = latest.sooner(schedule.seconds_to_finish(job, bench.meter, holdouts))
        prepared, incumbent, tournament, opening = compilers.race(job, own, raced_by)
        bench, meter = prepared.bench, prepared.bench.meter
        focus = choose_focus(job, prepared, opening, job.budget.usual)
        by = schedule.plan(job, bench.builder, meter, focus, opening, incumbent, holdouts)
        advice = advise(job, bench, focus, opening, by.search)
        with threadpool_limits(1):  # numpy's idle threads spin, and would disturb the timing
            found = searching.search(job, bench, tournament, focus, opening, incumbent, by.search)
    finalists = verdict.choose(job, meter, tournament, opening, incumbent, by.choice)
    pruned = verdict.prune(job, tournament, focus, opening, found, finalists, by.pruning)
    refined = verdict.refine(job, meter, tournament, focus, pruned, by.refinement)
    line = [*filter(None, (refined, pruned)), *map(Pruned, finalists[1:])]
    drift = tournament.trials.board.drift
    confirmed = confirmation.confirm(
        job, bench, focus.scope, drift, holdouts, line, by.confirmation
    )
    outcome = verdict.settle(job, bench, tournament, focus.scope, incumbent, confirmed)
    verdict.learn(job, tournament, focus)
    return report.record(job, tournament, prepared, focus, found, confirmed, outcome, advice)
