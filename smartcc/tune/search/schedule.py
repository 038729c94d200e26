"""Sharing what is left of the budget among the stages that follow the first trials."""

from __future__ import annotations

from dataclasses import dataclass

from smartcc.measure.clock import Deadline
from smartcc.measure.harness import PAIRED
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.trials.meter import Meter
from smartcc.tune import estimates
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.search import cold_runs, finals
from smartcc.tune.search.first_trials import Start
from smartcc.tune.search.focus import Focus

PRUNING_SHARE = 0.1  # of the budget, and of --trials
_SHARE_TO_CONFIRM, _SHARE_TO_CHOOSE, _SHARE_TO_WEIGH = 0.07, 0.1, 0.03
_SHARE_TO_HAND_OVER = 0.1
_SECONDS_TO_LEARN, _SECONDS_TO_IMPORT = 2.0, 3.0  # the import is scikit-learn's and pgmpy's
_SECONDS_TO_REPORT = 0.5
_SHORT_BUDGET, _FEW_TRIALS = 30.0, 20  # with less, nothing is pruned
_BRIEF_BUDGET = 20.0  # retraining would take a quarter of it
_FEWEST_TO_LEARN_FROM, _MANY_BUILDS = 4, 20


@dataclass(frozen=True)
class Schedule:
    """When each stage must end. Time that one leaves goes to the next."""

    search: Deadline
    choice: Deadline
    pruning: Deadline
    confirmation: Deadline


def plan(
    job: Job,
    builder: Builder,
    meter: Meter,
    focus: Focus,
    start: Start,
    incumbent: Incumbent,
    to_judge: float,
) -> Schedule:
    seconds, each = job.budget.seconds, meter.score.sample_seconds
    earlier = incumbent.rival(job.options)
    to_rebuild = estimates.seconds_to_build(builder, earlier) if earlier else 0.0
    to_confirm = _seconds_to_confirm(job, meter)
    to_race = finals.seconds_to_race(meter)
    to_choose = min(to_race + finals.SAMPLES_TO_COMPARE * each, _SHARE_TO_CHOOSE * seconds)
    to_prune = seconds * (_SHARE_TO_WEIGH if is_slow(job, focus.work) else PRUNING_SHARE)
    to_import = _SECONDS_TO_IMPORT - (to_confirm if learns_early(job, meter) else 0.0)
    to_learn = min(_SECONDS_TO_LEARN + max(to_import, 0.0), seconds / 5)
    to_hand_over = estimates.seconds_to_compile(builder, [*(start.plan or Plan()).recipes])
    confirmation = job.budget.usual.sooner(
        (to_learn if teaches(job) else _SECONDS_TO_REPORT)
        + (to_hand_over if to_hand_over < _SHARE_TO_HAND_OVER * seconds else 0.0)
    )
    pruning = confirmation.sooner(to_confirm + to_judge)
    choice = pruning.sooner(to_prune if has_spare_time(job) else 0.0)
    search = choice.sooner(to_choose + to_rebuild)
    return Schedule(search, choice, pruning, confirmation)


def seconds_to_finish(job: Job, meter: Meter, to_judge: float) -> float:
    """Return the time to reserve for finishing a result, which no further trial may use up."""
    to_check = _seconds_to_confirm(job, meter) + to_judge
    return to_check + _SECONDS_TO_LEARN + _SECONDS_TO_IMPORT


def _seconds_to_confirm(job: Job, meter: Meter) -> float:
    """Return the time that confirming needs, including a second measurement of a close call."""
    each = meter.score.sample_seconds
    wanted = 2 * min(finals.MOST_SAMPLES * each, _SHARE_TO_CONFIRM * job.budget.seconds)
    cold = min(cold_runs.seconds(meter) + each, _SHARE_TO_CONFIRM * job.budget.seconds)
    return max(wanted, (finals.FEWEST_SAMPLES + 2) * each) + (cold if job.options.allocators else 0)


def has_spare_time(job: Job) -> bool:
    return job.budget.seconds >= _SHORT_BUDGET and has_trials_to_spare(job)


def has_trials_to_spare(job: Job) -> bool:
    return job.options.trials >= _FEW_TRIALS


def is_slow(job: Job, work: float) -> bool:
    """Whether the budget holds only a few builds."""
    return work * _MANY_BUILDS > job.budget.seconds


def teaches(job: Job) -> bool:
    """Whether the model is retrained. A handful of trials cannot tell it what suits a program."""
    is_brief = job.options.trials < _FEWEST_TO_LEARN_FROM or job.budget.seconds < _BRIEF_BUDGET
    return job.is_timed and not is_brief


def has_taken_long(job: Job) -> bool:
    """Whether retraining adds little to the time of a tune that has no search."""
    return job.budget.clock.spent >= _BRIEF_BUDGET and job.budget.latest.left > _BRIEF_BUDGET


def learns_early(job: Job, meter: Meter) -> bool:
    """Whether the model's slow import can run during the finals, on a core that is free.

    Only paired timing leaves other cores free.
    """
    return teaches(job) and meter.harness.method == PAIRED and job.options.jobs > 1
