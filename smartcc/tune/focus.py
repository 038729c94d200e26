"""Settling which units the search compiles again, and whether on stand-ins."""

from __future__ import annotations

from dataclasses import dataclass, replace

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope
from smartcc.strategies.survey import Survey
from smartcc.toolchain.unit import Unit
from smartcc.trials import profiler
from smartcc.tune import cold_functions, estimates, preparation
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.opening import Opening
from smartcc.tune.preparation import Prepared

_COMPILES_IN_A_BUDGET = 200  # of the hot units, which are chosen to fit that
_QUICK_BUILD, _WORTH_A_STAND_IN = 1.0, 2.0  # core-seconds, and the factor by which they shrink


@dataclass(frozen=True)
class Focus:
    """``shares`` are the hot units' of the time, and ``work`` the core-seconds of a real build."""

    scope: Scope
    shares: dict[Unit, float]
    survey: Survey
    work: float
    uses_stand_ins: bool


def choose_focus(job: Job, prepared: Prepared, opening: Opening, deadline: Deadline) -> Focus:
    """Only the hot units are compiled again for each trial, and only as many as keep it cheap."""
    builder, scope, shares = prepared.bench.builder, prepared.scope, prepared.shares
    if prepared.profile:
        shares = in_time(preparation.find_hot_units, job, prepared.bench, deadline) or shares
    running = set(scope.hot).difference(scope.shared.recipes)
    if hot := {unit: share for unit, share in shares.items() if unit in running}:
        allowance = job.budget.seconds * job.options.jobs / _COMPILES_IN_A_BUDGET
        chosen = profiler.worth_compiling(hot, lambda unit: builder.costs.of([unit]), allowance)
        warm = [unit for unit in (*scope.hot, *scope.warm) if unit not in chosen]
        scope = replace(scope, hot=chosen, warm=warm)
    survey = Survey.of(scope.hot[:1] if hot else scope.hot or scope.project.units, builder)
    work = estimates.work_of(builder, opening.plan or Plan(), scope.hot)
    cheap = estimates.work_of(builder, Plan(stand_in=True), scope.hot)
    if opening.plan and job.progress.trials < job.options.trials:
        found = {unit: in_time(cold_functions.find, prepared, unit, deadline) for unit in scope.hot}
        cold = {unit: each for unit, each in found.items() if each and opening.plan.recipe(unit)}
        cheap -= sum(estimates.work_of_unit(builder, u) * (1 - c.cost) for u, c in cold.items())
        scope = replace(scope, cold_functions={unit: each.names for unit, each in cold.items()})
    is_slow = work > max(_QUICK_BUILD, _WORTH_A_STAND_IN * cheap)
    focus = Focus(scope, shares, survey, work, is_slow and opening.plan is not None)
    job.progress.say(
        f"searching {len(scope.hot)} of {len(scope.project.units)} units"
        + f", on stand-ins that take {cheap:.1f} s to build in place of {work:.1f} s"
        * focus.uses_stand_ins
    )
    return focus
