"""Timing a finalist beside stock on fresh runs, the only ones whose figures are reported."""

from __future__ import annotations

from smartcc.measure import scoring, statistics
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.measure.scoring import Parts
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.meter import Meter
from smartcc.rebuild.trials.trial import Binary
from smartcc.tune.job import Job
from smartcc.tune.search import finals

_SECONDS_TO_OVERRUN = 20.0


def begin(job: Job, meter: Meter, to_judge: float, deadline: Deadline) -> tuple[Deadline, Deadline]:
    """Start confirming.

    Returns the usual deadline, and a later one for the fewest samples that can confirm a gain.
    """
    latest, wanted = deadline, 2 * finals.MOST_SAMPLES * meter.score.sample_seconds + to_judge
    if not job.budget.is_fixed:  # a first result that came late is still measured properly
        latest = job.budget.latest
        deadline = latest.within(max(deadline.left, min(wanted, _SECONDS_TO_OVERRUN + to_judge)))
    job.progress.say("confirming on fresh runs")
    job.progress.begin("confirming", min(deadline.left, wanted))
    return deadline.sooner(to_judge), latest


def confirm(
    job: Job,
    bench: Bench,
    scope: Scope,
    binary: Binary,
    drift: float,
    deadline: Deadline,
    latest: Deadline,
) -> list[Parts]:
    """Return fresh samples of a binary, or none unless it is right and confirmed to be better.

    ``drift`` is how much the machine's load varied during the search. May raise OutOfTime.
    """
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
