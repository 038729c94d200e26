"""Timing the winner beside stock on fresh runs, which alone are reported."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass, field, replace

from smartcc.measure import scoring, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.harness import Harness
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.scope import Scope
from smartcc.trials.bench import Bench
from smartcc.trials.trial import Binary, Trial
from smartcc.tune import acceptance, finals, schedule
from smartcc.tune.acceptance import Figures
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.pruning import Pruned

_SECONDS_TO_OVERRUN = 20.0


@dataclass(frozen=True)
class Confirmation:
    """The winner and its speed-up, if it is to be adopted. Without time, it is not ``settled``."""

    winner: Trial | None = None
    estimate: Estimate = statistics.NO_CHANGE
    contributions: dict[str, Estimate] = field(default_factory=dict)
    workloads: list[Figures] = field(default_factory=list)
    settled: bool = True


def confirm(
    job: Job,
    bench: Bench,
    scope: Scope,
    drift: float,
    holdouts: Sequence[Harness],
    finalists: Sequence[Pruned],
    deadline: Deadline,
) -> Confirmation:
    """Only a wrong or harmful finalist gives way: a second try would raise false adoptions.

    ``drift`` is how much the machine's load varied during the search.
    """
    meter = bench.meter
    to_hold_out = schedule.seconds_to_hold_out(job, holdouts)
    latest, wanted = deadline, 2 * finals.MOST_SAMPLES * meter.score.sample_seconds + to_hold_out
    if not job.budget.is_fixed:  # a slow first result still gets a fair hearing
        latest = job.budget.latest
        deadline = latest.within(max(deadline.left, min(wanted, _SECONDS_TO_OVERRUN)))
    job.progress.say("confirming on fresh runs")
    job.progress.begin("confirming", min(deadline.left, wanted))
    for each in finalists:
        binary, limits = each.trial.binary, (deadline.sooner(to_hold_out), deadline, latest)
        try:
            found = in_time(_confirm, job, bench, scope, drift, holdouts, each, *limits)
        except Rejected as rejection:
            binary.outcome, binary.fault = rejection.outcome, str(rejection)
        if binary.can_run:
            return found or Confirmation(settled=False)
        job.progress.say(
            f"the build with {each.trial.plan.fullest} is held back, as it {binary.fault}"
        )
    return Confirmation(settled=job.progress.trials > 0 and latest.left > 0)


def _confirm(
    job: Job,
    bench: Bench,
    scope: Scope,
    drift: float,
    holdouts: Sequence[Harness],
    finalist: Pruned,
    own: Deadline,
    deadline: Deadline,
    latest: Deadline,
) -> Confirmation:
    meter, trial, binary = bench.meter, finalist.trial, finalist.trial.binary
    trials, score = job.progress.trials, meter.score
    half = max(own.left / 2, (finals.FEWEST_SAMPLES + 2) * score.sample_seconds)
    fresh = finals.confirm(meter, binary, trials, own.within(half), latest)
    if not (fresh and binary.path):
        return Confirmation(settled=False)
    first = statistics.estimate([*map(score.combine, fresh)], drift)
    is_faster = first.low > finals.ADOPTION_THRESHOLD
    if not (is_faster or _beats_shared(bench, scope, binary, own, latest)):
        return Confirmation()
    if finals.is_close_call(first):  # it is adopted whatever these show
        fresh = finals.confirm(meter, binary, trials, own, own) or fresh
    if not job.is_timed:  # what is reported is what the better build costs in time
        score, paths = scoring.speed(meter.harness), (binary.path, meter.harness.stock)
        fresh = [score.parts(*paths, latest) for _ in range(finals.FEWEST_SAMPLES)]
    estimate = statistics.estimate([*map(score.combine, fresh)], drift)
    figures = acceptance.accept(
        job, scope.project, meter.harness.stock, holdouts, binary.path, fresh, deadline, latest
    )
    if len(job.workload.commands) == 1:
        figures[0] = replace(figures[0], estimate=estimate)
    if not scope.project.guest:  # whose code comes in only through LTO, so its plan stays whole
        unlimited, extras = Deadline(job.replay.clock), Extras(trial.profiles)
        plan = bench.builder.without_idle_lto(trial.plan, unlimited, extras, scope.shared.recipes)
        trial = replace(trial, plan=plan)
    return Confirmation(trial, estimate, finalist.contributions, figures)


def _beats_shared(
    bench: Bench, scope: Scope, binary: Binary, deadline: Deadline, latest: Deadline
) -> bool:
    """Without a result, the program gets the others' plan, which may be slower than stock."""
    if not scope.shared.recipes:
        return False
    try:
        unchanged = Binary(bench.builder.build(scope.shared.plan, latest))
    except Rejected:
        return True
    return finals.deposes(bench.meter, binary, unchanged, deadline, latest)
