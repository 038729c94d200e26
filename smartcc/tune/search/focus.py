"""Choosing the units whose recipes a search varies."""

from __future__ import annotations

from dataclasses import dataclass, replace

from smartcc.measure.clock import Deadline
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.trials import profiler
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates, profiling
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.search.first_trials import Start
from smartcc.tune.search.preparation import Prepared
from smartcc.tune.strategies.survey import Survey

_COMPILES_IN_A_BUDGET = 200  # the budget must hold this many compiles of the hot units


@dataclass(frozen=True)
class Focus:
    """The units that a search varies.

    ``shares`` has each hot unit's share of the time, and ``work`` is the core-seconds of one build.
    """

    scope: Scope
    shares: dict[Unit, float]
    survey: Survey
    work: float


def choose_focus(job: Job, prepared: Prepared, start: Start, deadline: Deadline) -> Focus:
    """Choose the hot units to compile for each trial, taking only as many as keep it cheap."""
    builder, scope, shares = prepared.bench.builder, prepared.scope, prepared.shares
    if prepared.profile:
        shares = in_time(profiling.find_hot_units, job, prepared.bench, deadline) or shares
    running = set(scope.hot).difference(scope.shared.recipes)
    if hot := {unit: share for unit, share in shares.items() if unit in running}:
        allowance = job.budget.seconds * job.options.jobs / _COMPILES_IN_A_BUDGET
        chosen = profiler.worth_compiling(hot, lambda unit: builder.costs.of([unit]), allowance)
        warm = [unit for unit in (*scope.hot, *scope.warm) if unit not in chosen]
        scope = replace(scope, hot=chosen, warm=warm)
    survey = Survey.of(scope.hot[:1] if hot else scope.hot or scope.project.units, builder)
    work = estimates.work_of(builder, start.plan or Plan(), scope.hot)
    job.progress.say(f"searching {len(scope.hot)} of {len(scope.project.units)} units")
    return Focus(scope, shares, survey, work)
