"""Timing a finalist beside stock on fresh runs, the only ones whose figures are reported."""

from __future__ import annotations

import math
from dataclasses import dataclass, field

from smartcc.measure import scoring, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.scoring import Parts
from smartcc.measure.statistics import Sample
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary, Trial
from smartcc.tune.job import Job
from smartcc.tune.search import cold_runs, finals

_SECONDS_TO_OVERRUN = 20.0


@dataclass(frozen=True)
class Confirmed:
    """The samples that are reported, which are none unless the build is confirmed.

    A build with an allocator is timed ``in_turn``, and some of its samples are ``cold``.
    """

    fresh: list[Parts] = field(default_factory=list)
    in_turn: bool = False
    cold: list[Sample] = field(default_factory=list)


def begin(job: Job, meter: Meter, to_judge: float, deadline: Deadline) -> tuple[Deadline, Deadline]:
    """Start confirming.

    Returns the usual deadline, and a later one for the fewest samples that can confirm a gain.
    """
    latest, wanted = deadline, 2 * finals.MOST_SAMPLES * meter.score.sample_seconds + to_judge
    cold = cold_runs.seconds(meter) if job.options.allocators else 0
    wanted, overrun = wanted + cold, _SECONDS_TO_OVERRUN + to_judge + cold
    if not job.budget.is_fixed:  # a first result that came late is still measured properly
        latest = job.budget.latest
        deadline = latest.within(max(deadline.left, min(wanted, overrun)))
    job.progress.say("confirming on fresh runs")
    job.progress.begin("confirming", min(deadline.left, wanted))
    return deadline.sooner(to_judge), latest


def confirm(
    job: Job,
    bench: Bench,
    scope: Scope,
    trial: Trial,
    drift: float,
    deadline: Deadline,
    latest: Deadline,
) -> Confirmed:
    """Take fresh samples of a trial, and return none unless it is right and confirmed to be better.

    ``drift`` is how much the machine's load varied during the search. May raise OutOfTime.
    """
    binary, meter = trial.binary, bench.meter
    if not (trial.plan.allocator and job.is_timed):
        return Confirmed(_as_in_the_search(job, bench, scope, binary, drift, deadline, latest))
    alone, to_pause = cold_runs.in_turn(meter), min(cold_runs.seconds(meter), deadline.left / 2)
    until = deadline.within((deadline.left - to_pause) / 2)
    # These samples vary more than pairs on one core do, so there are as many as time allows.
    warm = finals.confirm(alone, binary, finals.MOST_SAMPLES, until, latest)
    if not warm and binary.can_run:
        raise OutOfTime
    checked = cold_runs.check(alone, binary, meter.stock, warm, deadline) if warm else None
    if not (checked and binary.can_run):
        return Confirmed()
    if len(checked.parts) < finals.FEWEST_SAMPLES:
        speed = math.exp(statistics.gain(checked.cold))
        job.progress.say(
            f"after a pause, the build with {trial.plan.allocator} ran at {speed:.2f}x"
        )
        if speed <= 1:
            return Confirmed()
        raise OutOfTime
    found = statistics.estimate([*map(alone.score.combine, checked.parts)], drift)
    is_better = found.low > finals.ADOPTION_THRESHOLD
    if not is_better and found.speedup > finals.ADOPTION_THRESHOLD and not checked.is_worse_cold:
        # Pairs can confirm a gain that is small beside the noise, but their figure is not reported.
        is_better = bool(_as_in_the_search(job, bench, scope, binary, drift, deadline, latest))
    if not is_better:
        when = "after a pause" if checked.is_worse_cold else "on runs in turn"
        job.progress.say(f"{when}, the speed-up with {trial.plan.allocator} is only {found}")
    return Confirmed(checked.parts if is_better else [], True, checked.cold)


def _as_in_the_search(
    job: Job,
    bench: Bench,
    scope: Scope,
    binary: Binary,
    drift: float,
    deadline: Deadline,
    latest: Deadline,
) -> list[Parts]:
    meter, trials, score = bench.meter, job.progress.trials, bench.meter.score
    half = max(deadline.left / 2, (finals.FEWEST_SAMPLES + 2) * score.sample_seconds)
    fresh = finals.confirm(meter, binary, trials, deadline.within(half), latest)
    if not (binary.can_run and binary.path):
        return []
    if not fresh:
        raise OutOfTime
    first = statistics.estimate([*map(score.combine, fresh)], drift)
    is_better = first.low > finals.ADOPTION_THRESHOLD
    if not (is_better or _beats_shared(bench, scope, binary, deadline, latest)):
        return []
    if finals.is_close_call(first):  # it is adopted whatever these show
        fresh = finals.confirm(meter, binary, trials, deadline, deadline) or fresh
    if not job.is_timed:  # the report says what the smaller build costs in time
        speed, paths = scoring.speed(meter.harness), (binary.path, meter.harness.stock)
        fresh = [speed.parts(*paths, latest) for _ in range(finals.FEWEST_SAMPLES)]
    return fresh if binary.can_run else []


def _beats_shared(
    bench: Bench, scope: Scope, binary: Binary, deadline: Deadline, latest: Deadline
) -> bool:
    """Whether the binary beats the plan that it shares with other programs.

    That plan is what the program gets without a result of its own, and may be slower than stock.
    """
    if not scope.shared.recipes:
        return False
    try:
        unchanged = Binary(bench.builder.build(scope.shared.plan, latest))
    except Rejected:
        return True
    return finals.beats(bench.meter, binary, unchanged, deadline, latest)
