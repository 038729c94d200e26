"""``smartcc tune``, as the list of its stages. Each has its inputs, deadline and result."""

from __future__ import annotations

from collections.abc import Sequence
from typing import NamedTuple

from threadpoolctl import threadpool_limits

from smartcc.errors import SmartccError
from smartcc.measure.clock import OutOfTime
from smartcc.measure.harness import Harness
from smartcc.rebuild.discovery import find_project
from smartcc.rebuild.project import Project
from smartcc.tune import (
    allocator,
    compilers,
    confirmation,
    estimates,
    handover,
    preparation,
    report,
    schedule,
    searching,
    verdict,
    weighting,
)
from smartcc.tune import incumbent as incumbents
from smartcc.tune.advice import Advice, advise
from smartcc.tune.focus import Focus, choose_focus
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.opening import first_trials
from smartcc.tune.preparation import Prepared
from smartcc.tune.pruning import Pruned
from smartcc.tune.report import Report
from smartcc.tune.resume import TrialLog
from smartcc.tune.tournament import Tournament


class Searched(NamedTuple):
    run: compilers.CompilerRun
    focus: Focus
    found: searching.Found
    confirmed: confirmation.Confirmation
    advice: Advice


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
    done = search(job, weighting.choose(job, prepared), incumbent, holdouts)
    prepared, incumbent, tournament, _ = done.run
    focus, confirmed = done.focus, done.confirmed
    outcome = verdict.settle(job, prepared.bench, tournament, focus.scope, incumbent, confirmed)
    if winner := confirmed.winner:
        handover.hand_over(job, prepared.bench.builder, winner.plan_as_built, job.budget.usual)
    verdict.learn(job, tournament, focus)
    return report.record(
        job, tournament, prepared, focus, done.found, confirmed, outcome, done.advice
    )


def search(
    job: Job, prepared: Prepared, incumbent: Incumbent, holdouts: Sequence[Harness]
) -> Searched:
    """From the first trial to a confirmed winner, which is not stored yet."""
    bench, latest = prepared.bench, job.budget.latest
    prepared = prepared.with_allocator(allocator.choose(job, bench.builder, bench.meter))
    log = TrialLog(job, bench, prepared.scope)
    with job.cluster.workers(bench, job.options.objective) as offered:
        workers = offered if bench.profiles.has_one_source else None  # they lack other counts
        tournament = Tournament.start(bench, log, workers, job.progress)
        opening = first_trials(job, prepared, incumbent, tournament, latest)
        own = compilers.CompilerRun(prepared, incumbent, tournament, opening)
        raced_by = latest.sooner(schedule.seconds_to_finish(job, bench.meter, holdouts))
        prepared, incumbent, tournament, opening = run = compilers.race(job, own, raced_by)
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
    return Searched(run, focus, found, confirmed, advice)
