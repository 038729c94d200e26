"""A checked plan as what later builds read: a result for each output that it changes."""

from __future__ import annotations

import time
from collections.abc import Mapping, Sequence
from dataclasses import astuple, dataclass

from smartcc.kd import decisions, plans
from smartcc.kd.plans import Result, StoredPlan, Use
from smartcc.measure.scoring import TIME
from smartcc.measure.statistics import NO_CHANGE, Estimate
from smartcc.rebuild import pgo
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Project
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.unit import Unit
from smartcc.tune import adoption
from smartcc.tune.job import Job
from smartcc.whole.layout import Layout
from smartcc.whole.learning import Learned


@dataclass(frozen=True)
class Measured:
    """The speed-up of the ``cases`` that ran the links of this ``project``."""

    estimate: Estimate
    method: str
    cases: list[str]
    project: Project


def changed_parts(layout: Layout, learned: Learned, plan: Plan) -> dict[str, list[Unit]]:
    """The outputs and archives that get a result. One that a workload tuned keeps its own."""
    shared, built = learned.scope.shared, set(learned.scope.project.units)
    kept = {*shared.programs, *(link.path for link in shared.links)}
    return {
        path: units
        for path, units in layout.parts.items()
        if path not in kept and built.issuperset(units) and any(map(plan.recipe, units))
    }


def store(
    job: Job,
    layout: Layout,
    builder: Builder,
    learned: Learned,
    plan: Plan,
    measured: Measured | None = None,
) -> list[str]:
    """Returns the paths that have a result now. Their units that never ran stay stock."""
    assert learned.profile
    parts, home, own = changed_parts(layout, learned, plan), job.replay.home, learned.profile.own
    units = list(dict.fromkeys(unit for each in parts.values() for unit in each))
    paths = {path for u in units if u in plan.profiles for path in (plan.profiles[u], own.get(u))}
    kept = {path: pgo.keep(home, path) for path in paths if path}
    uses = {
        unit: Use(
            unit.output(),
            bool(plan.recipe(unit)),
            builder.sources[unit].content,
            kept.get(own.get(unit, ""), "") * (unit in plan.profiles),
        )
        for unit in units
    }
    now = time.time()
    results = [
        _result(path, layout, {unit: uses[unit] for unit in members}, learned.kinds, measured, now)
        for path, members in parts.items()
    ]
    rows = (
        adoption.decision(builder, u, plan.recipe(u), kept.get(plan.profiles.get(u, ""), ""))
        for u in units
        if plan.recipe(u) or u not in learned.scope.shared.recipes
    )
    chosen = (adoption.link_decision(k, plan, "") for k in plan.links if k.path in parts)
    stored = StoredPlan(
        decisions.this_cpu(), results, {r.unit: r for r in rows}, {k.output: k for k in chosen}
    )
    profiles = (kept[plan.profiles[unit]] for unit in units if unit in plan.profiles)
    if results:
        plans.add(job.connection, stored, next(profiles, "") * (learned.scope.family == CLANG))
    return list(parts)


def withdraw(job: Job, layout: Layout, paths: Sequence[str]) -> None:
    for path in paths:
        plans.forget(job.connection, path, {unit.digest() for unit in layout.parts[path]})


def _result(
    path: str,
    layout: Layout,
    uses: Mapping[Unit, Use],
    kinds: list[str],
    measured: Measured | None,
    finished: float,
) -> Result:
    links = [link for link in layout.outputs if link.path == path]
    ran = measured.project if measured else Project([])
    is_timed = links[0] in ran.links if links else set(ran.units).issuperset(uses)
    timed = measured if is_timed else None
    return Result(
        path,
        astuple(timed.estimate if timed else NO_CHANGE),
        timed.method if timed else "",
        TIME,
        finished,
        next(iter(uses)).compiler.label,
        adoption.outputs_of(Project(links)) if links else [path],
        {unit.digest(): use for unit, use in uses.items()},
        kinds,
    )
