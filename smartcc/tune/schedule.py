"""Sharing what is left of the budget among the stages that follow the opening."""

from __future__ import annotations

from collections.abc import Sequence
from dataclasses import dataclass

from smartcc.measure.clock import Deadline
from smartcc.measure.harness import PAIRED, Harness
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG
from smartcc.trials.meter import Meter
from smartcc.tune import acceptance, estimates, finals
from smartcc.tune.focus import Focus
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.opening import Opening

PRUNING_SHARE = 0.1  # of the budget, and of --trials
_SHARE_TO_CONFIRM, _SHARE_TO_CHOOSE, _SHARE_TO_WEIGH = 0.07, 0.1, 0.03
_SHARE_TO_HAND_OVER = 0.1
_SHARE_TO_REFINE, _SAMPLES_TO_REFINE = 0.3, 12
_SECONDS_TO_LEARN, _SECONDS_TO_IMPORT = 0.8, 3.0  # the import is scikit-learn's
_SECONDS_TO_REPORT = 0.5
_SHORT_BUDGET, _FEW_TRIALS = 30.0, 20  # with less, nothing is pruned
_BRIEF_BUDGET = 15.0  # retraining would take a quarter of it
_FEWEST_TO_LEARN_FROM, _MANY_BUILDS = 4, 20


@dataclass(frozen=True)
class Schedule:
    """When each stage must end. Time that one leaves goes to the next."""

    search: Deadline
    choice: Deadline
    pruning: Deadline
    refinement: Deadline
    confirmation: Deadline


def plan(
    job: Job,
    builder: Builder,
    meter: Meter,
    focus: Focus,
    opening: Opening,
    incumbent: Incumbent,
    holdouts: Sequence[Harness],
) -> Schedule:
    seconds, each = job.budget.seconds, meter.score.sample_seconds
    earlier, prunes = incumbent.rival(job.options), has_spare_time(job) and not focus.uses_stand_ins
    to_rebuild = estimates.seconds_to_build(builder, earlier) if earlier else 0.0
    to_confirm = _seconds_to_confirm(job, meter)
    # Stand-ins have their own race, and leave only a few real builds to choose from.
    to_race = finals.seconds_to_race(meter) / (8 if focus.uses_stand_ins else 1)
    to_choose = min(to_race + finals.SAMPLES_TO_DEPOSE * each, _SHARE_TO_CHOOSE * seconds)
    to_prune = seconds * (_SHARE_TO_WEIGH if is_slow(job, focus.work) else PRUNING_SHARE) * prunes
    to_learn = _SECONDS_TO_LEARN + max(
        _SECONDS_TO_IMPORT - to_confirm * learns_early(job, meter), 0
    )
    to_hand_over = estimates.seconds_to_compile(builder, [*(opening.plan or Plan()).recipes])
    confirmation = job.budget.usual.sooner(
        (min(to_learn, seconds / 5) if teaches(job) else _SECONDS_TO_REPORT)
        + to_hand_over * (to_hand_over < _SHARE_TO_HAND_OVER * seconds)
    )
    refinement = confirmation.sooner(to_confirm + seconds_to_hold_out(job, holdouts))
    to_refine = seconds_to_refine(job, meter, focus, opening.plan)
    pruning = refinement.sooner(to_refine * (to_refine < _SHARE_TO_REFINE * refinement.left))
    choice = pruning.sooner(to_prune)
    search = choice.sooner(to_choose + to_rebuild)
    return Schedule(search, choice, pruning, refinement, confirmation)


def seconds_to_finish(job: Job, meter: Meter, holdouts: Sequence[Harness]) -> float:
    """What a result that is at hand still needs, which no further trial may use up."""
    to_check = _seconds_to_confirm(job, meter) + seconds_to_hold_out(job, holdouts)
    return to_check + _SECONDS_TO_LEARN + _SECONDS_TO_IMPORT


def _seconds_to_confirm(job: Job, meter: Meter) -> float:
    """With time to measure a close call again."""
    each = meter.score.sample_seconds
    wanted = 2 * min(finals.MOST_SAMPLES * each, _SHARE_TO_CONFIRM * job.budget.seconds)
    return max(wanted, (finals.FEWEST_SAMPLES + 2) * each)


def seconds_to_refine(job: Job, meter: Meter, focus: Focus, plan: Plan | None) -> float:
    """For a context-sensitive profile, which takes two links; zero if the plan can have none."""
    is_wanted = job.starts_with_pgo_and_lto and has_spare_time(job) and focus.scope.family == CLANG
    if not (is_wanted and plan and knobs.PGO in plan.fullest.settings):
        return 0.0
    if plan.with_link_choice(knobs.CS_PGO, "on") == plan:
        return 0.0
    return 2 * focus.work + _SAMPLES_TO_REFINE * meter.score.sample_seconds


def seconds_to_hold_out(job: Job, holdouts: Sequence[Harness]) -> float:
    each = 2 * sum(harness.seconds for harness in holdouts)
    wanted = min(acceptance.HOLDOUT_SAMPLES * each, _SHARE_TO_CONFIRM * job.budget.seconds)
    return max(wanted, (finals.FEWEST_SAMPLES + 2) * each)


def has_spare_time(job: Job) -> bool:
    return job.budget.seconds >= _SHORT_BUDGET and has_trials_to_spare(job)


def has_trials_to_spare(job: Job) -> bool:
    return job.options.trials >= _FEW_TRIALS


def is_slow(job: Job, work: float) -> bool:
    """Whether the budget holds only a few builds."""
    return work * _MANY_BUILDS > job.budget.seconds


def teaches(job: Job) -> bool:
    """A handful of trials cannot tell the model what suits a program."""
    is_brief = job.options.trials < _FEWEST_TO_LEARN_FROM or job.budget.seconds < _BRIEF_BUDGET
    return job.is_timed and not is_brief


def learns_early(job: Job, meter: Meter) -> bool:
    """Paired timing leaves other cores free, so the slow import can go on beside the finals."""
    return teaches(job) and meter.harness.method == PAIRED and job.options.jobs > 1
