"""``smartcc tune``, as the list of its stages. Each has its inputs, deadline and result."""

from __future__ import annotations

from threadpoolctl import threadpool_limits

from smartcc.errors import SmartccError
from smartcc.measure.clock import OutOfTime
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.tune import (
    compilers,
    estimates,
    preparation,
    probing,
    report,
    schedule,
    searching,
    verdict,
)
from smartcc.tune import incumbent as incumbents
from smartcc.tune.advice import advise
from smartcc.tune.focus import choose_focus
from smartcc.tune.job import Job
from smartcc.tune.opening import open_as_expert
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
    incumbent = incumbents.find(project, job.replay)
    prepared = preparation.prepare(job, project, harness, incumbent, latest)
    allocator = probing.choose_allocator(job, prepared.bench)
    prepared = prepared.with_allocator(allocator)
    bench, log = prepared.bench, TrialLog(job, prepared.bench, prepared.scope)
    with job.cluster.workers(bench, job.options.objective) as workers:
        tournament = Tournament.start(bench, log, workers, job.progress)
        opening = open_as_expert(job, prepared, incumbent, tournament, latest)
        own = compilers.CompilerRun(prepared, incumbent, tournament, opening)
        raced_by = latest.sooner(schedule.seconds_to_finish(job, bench.meter, holdouts))
        prepared, incumbent, tournament, opening = compilers.race(job, own, raced_by)
        focus = choose_focus(job, prepared, opening, job.budget.usual)
        by = schedule.plan(job, tournament, focus, opening, incumbent, holdouts)
        advice = advise(job, prepared.bench, focus, opening, by.search)
        with threadpool_limits(1):  # numpy's idle threads spin, and would disturb the timing
            found = searching.search(job, tournament, focus, opening, incumbent, by.search)
    finalists = verdict.choose(job, tournament, opening, incumbent, by.choice)
    pruned = verdict.prune(job, tournament, focus, opening, found, finalists, by.pruning)
    refined = verdict.refine(job, tournament, focus, pruned, by.refinement)
    line = [*filter(None, (refined, pruned)), *map(Pruned, finalists[1:])]
    confirmed = verdict.confirm(job, tournament, holdouts, line, by.confirmation)
    outcome = verdict.settle(job, tournament, focus, incumbent, confirmed)
    verdict.learn(job, tournament, focus)
    return report.record(job, tournament, prepared, focus, found, confirmed, outcome, advice)
