"""How long builds will take, from the journal's compile times and what the cache holds."""

from __future__ import annotations

import math
from collections.abc import Sequence

from smartcc.errors import SmartccError
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.counting import QUICK_COUNTERS
from smartcc.rebuild.objects import Order
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.scope import Scope, early_part
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune.job import Job

# A recipe compiles more slowly than the journal's time says, and a link is never free.
_SLOWDOWN, _SECONDS_TO_LINK = 1.25, 0.1
_RUNS_TO_A_RESULT = 22  # for the profile, the samples of the first trial, and its confirmation
# Far fewer units may run than there are, so a budget is refused only if it is clearly too short.
_SURELY, _AMPLY = 0.6, 1.4


def seconds_to_build(builder: Builder, plan: Plan, extras: Extras | None = None) -> float:
    """Estimate the wall time to build a plan, not counting the objects that already exist."""
    orders = builder.orders(plan, extras or Extras())
    missing = [unit for unit, order in orders.items() if not builder.objects.is_at_hand(order)]
    return seconds_to_compile(builder, missing)


def seconds_to_compile(builder: Builder, units: Sequence[Unit]) -> float:
    return _SLOWDOWN * builder.costs.wall(units, builder.cores.count) + _SECONDS_TO_LINK


def work_of(builder: Builder, plan: Plan, hot: Sequence[Unit]) -> float:
    """Estimate the core-seconds of one more trial like this plan.

    With LTO, the link generates the code of all its tuned units again.
    """
    costs, links = builder.costs, builder.project.links
    own = [link for link in links if link.call.command.asks_for_lto and not plan.without_own_lto]
    again = [
        unit
        for link, choices in plan.links.items()
        if choices.generates_code and link not in own
        for unit in link.units
        if plan.recipe(unit)
    ]
    seconds = costs.of({*hot, *again}) + sum(map(costs.of_own_lto, own))
    return _SLOWDOWN * seconds + _SECONDS_TO_LINK


def seconds_to_build_stock(builder: Builder) -> float:
    orders = builder.orders(Plan(), Extras())
    missing = [unit for unit, order in orders.items() if not builder.objects.is_at_hand(order)]
    return builder.costs.wall(missing, builder.cores.count)


def require_a_result(
    job: Job, builder: Builder, scope: Scope, expert: Recipe | None, run_seconds: float
) -> None:
    """Refuse a ``--budget`` that is too short for a workload's first result.

    Without that option, tell the user how long the first result will take.
    """
    budget = job.budget
    building = seconds_to_build_stock(builder) + _seconds_for_a_first_trial(builder, scope, expert)
    wanted = max(building + _RUNS_TO_A_RESULT * run_seconds, 1.0)
    job.progress.first_result = budget.clock.spent + wanted
    if budget.is_fixed and _SURELY * wanted > budget.usual.left:
        raise SmartccError(too_short(job))
    if not budget.is_fixed:
        is_longer = wanted > budget.usual.left
        job.progress.ends = max(budget.seconds, job.progress.first_result)
        job.progress.say(
            f"a first result needs about {wanted:.0f} s, so this takes longer than the usual "
            f"{budget.seconds:.0f} s"
            if is_longer
            else f"tuning for up to {budget.seconds:.0f} s; a first result needs {wanted:.0f} s"
        )


def _seconds_for_a_first_trial(builder: Builder, scope: Scope, expert: Recipe | None) -> float:
    """Estimate the time for the first trial, including its build with counters.

    An earlier tune of the same code has left both builds in the cache.
    """
    to_compile = seconds_to_compile(builder, scope.hot)
    if not (expert and knobs.PGO in expert.settings):
        return to_compile
    early = early_part(expert, scope.family)
    orders = (Order(unit, unit.fit(early), variant=QUICK_COUNTERS) for unit in scope.hot)
    missing = [order.unit for order in orders if not builder.objects.is_at_hand(order)]
    return builder.costs.wall(missing, builder.cores.count) + seconds_to_compile(builder, missing)


def too_short(job: Job) -> str:
    if not job.workload.argv:
        return (
            f"{job.budget.seconds:g} s is too short to build this project and test it; raise "
            "--budget or leave it out, or name fewer tests with --test."
        )
    return (
        f"{job.budget.seconds:g} s is too short to build {job.program} and time it; {advice(job)}"
    )


def advice(job: Job) -> str:
    """Suggest a larger budget.

    What has been built is kept, so a later tune needs no more than this estimate.
    """
    wanted = max(job.progress.first_result, job.budget.seconds)
    ample = f" to {10 * math.ceil(_AMPLY * wanted / 10)}s" if job.progress.first_result else ""
    return f"raise --budget{ample}, or leave it out."
