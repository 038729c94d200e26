"""Measuring what the user did not allow, in a small share of the budget."""

from __future__ import annotations

import contextlib
from collections.abc import Callable, Iterator
from dataclasses import astuple, replace
from functools import partial
from pathlib import Path

from smartcc.link import direct_calls
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline
from smartcc.measure.statistics import Estimate
from smartcc.rebuild.builder import Extras
from smartcc.rebuild.trials.bench import Bench
from smartcc.rebuild.trials.trial import Binary
from smartcc.store import decisions
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.tune import estimates
from smartcc.tune.in_time import in_time
from smartcc.tune.job import Job
from smartcc.tune.search import allocator, changes, schedule
from smartcc.tune.search.changes import try_change
from smartcc.tune.search.first_trials import Start
from smartcc.tune.search.focus import Focus
from smartcc.tune.strategies import space

Advice = dict[str, Estimate | None]  # by the word of --allow; None if it was found to gain nothing
_SHARE_OF_THE_BUDGET = 0.05
_SAMPLES_TO_TELL = 5


def advise(job: Job, bench: Bench, focus: Focus, start: Start, latest: Deadline) -> Advice:
    """Measure what each ``--allow`` option that was not given would gain.

    The advice is cached, so a later tune of the same code and workload need not measure it.
    """
    if not job.is_timed:
        return {}
    builder, seconds = bench.builder, _SHARE_OF_THE_BUDGET * job.budget.seconds
    code = (f"{unit.digest()} {builder.sources[unit].content}" for unit in builder.project.units)
    key = ("advice", decisions.this_cpu(), *sorted(job.options.allow), *code)
    key += bench.profiles.source.key
    effort = seconds, schedule.has_trials_to_spare(job)
    had, found = builder.cache.get(key) or ((0.0, False), {})
    if effort[0] > had[0] or effort[1] > had[1]:
        deadline = (latest if job.budget.is_fixed else job.budget.latest).within(seconds)
        job.progress.begin("trying what was not allowed", deadline.left)
        measured = _measured(job, bench, focus, start, deadline)
        found = {name: estimate and astuple(estimate) for name, estimate in measured}
        builder.cache.put(key, (effort, found))
    return {name: Estimate(*figures) if figures else None for name, figures in found.items()}


def _measured(
    job: Job, bench: Bench, focus: Focus, start: Start, deadline: Deadline
) -> Iterator[tuple[str, Estimate | None]]:
    builder, meter, is_suite = bench.builder, bench.meter, job.workload.is_suite

    def has_time(to_build: float) -> bool:
        return to_build + _SAMPLES_TO_TELL * meter.score.sample_seconds < deadline.left

    # A suite's gain from these two was measured before the search.
    settled = {*job.options.allow, *(knobs.implied_by([knobs.RECOMMENDED]) if is_suite else ())}
    if knobs.MALLOC not in settled and allocator.allocates(meter.harness.stock):
        to_build = estimates.seconds_to_build(builder, allocator.base_plan(builder.project))
        if has_time(to_build) and not allocator.obstacle(builder, meter):
            found = allocator.best(builder, meter, deadline, lambda _: None)
            if found or has_time(0):
                yield knobs.MALLOC, found.estimate if found else None
    if knobs.ALLOWS_DIRECT_CALLS not in settled:
        with contextlib.suppress(Rejected):
            if (estimate := in_time(_with_calls_bound, bench, deadline)) or has_time(0):
                yield knobs.ALLOWS_DIRECT_CALLS, estimate
    if not (start.recipe and schedule.has_trials_to_spare(job)):
        return
    scope = focus.scope
    closed = {*job.options.allowed}
    closed |= space.unavailable(scope, job.replay.tools_of(scope.leading_unit.call))
    closed |= set() if focus.survey.features["uses_floats"] else {knobs.FAST_MATH}
    for name in ("native", "fast-math"):
        knob = knobs.ON_REQUEST[name]
        if knob not in closed and has_time(estimates.seconds_to_compile(builder, scope.hot)):
            with contextlib.suppress(Rejected):
                if estimate := in_time(_on_hot_units, bench, focus, start.recipe, knob, deadline):
                    yield name, estimate


def _with_calls_bound(bench: Bench, deadline: Deadline) -> Estimate | None:
    """Measure the gain from direct calls on stock's objects.

    That takes only links, but leaves out what inlining would add.
    """
    builder, choice = bench.builder, Recipe({knobs.DIRECT_CALLS: "on"})
    links = {k: choice for k in builder.project.links if not direct_calls.obstacle(k.call)}
    if not links:
        return None
    base = allocator.base_plan(builder.project)
    build = partial(builder.build, replace(base, links=links), deadline)
    return _confirmed(bench, build, Binary(builder.build(base, deadline)), deadline)


def _on_hot_units(
    bench: Bench, focus: Focus, recipe: Recipe, knob: str, deadline: Deadline
) -> Estimate | None:
    """Measure a knob's gain on the hot units alone and without LTO, so that builds are quick."""
    scope = replace(focus.scope, warm=(), allocator="")
    base = plan = replace(scope.plan(recipe.without(knobs.LTO)), links={}, without_own_lto=True)
    for unit in focus.scope.hot:
        plan = plan.with_recipe(unit, unit.fit(Recipe(base.recipe(unit).settings | {knob: "on"})))
    plain, profiles = bench.build(base, deadline)
    build = partial(bench.builder.build, plan, deadline, Extras(profiles))
    return _confirmed(bench, build, Binary(plain), deadline)


def _confirmed(
    bench: Bench, build: Callable[[], Path], rival: Binary, deadline: Deadline
) -> Estimate | None:
    if (first := try_change(bench.meter, build, rival, 2, deadline)).gain < changes.PROMISING:
        return None
    return try_change(bench.meter, first.binary, rival, changes.TO_CONFIRM, deadline).confirmed
