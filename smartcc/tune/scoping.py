"""Which choices each unit and link may get, and the recipe that an expert would try first."""

from __future__ import annotations

from collections.abc import Sequence

from smartcc.measure.clock import Deadline
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.scope import Scope
from smartcc.rebuild.shared import Shared
from smartcc.store import decisions
from smartcc.toolchain import knobs, processor
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tune import limits, overriding
from smartcc.tune.job import Job
from smartcc.tune.strategies import space

_LTO = Recipe({knobs.LTO: "on"})


def widest_scope(
    job: Job,
    builder: Builder,
    shared: Shared,
    deadline: Deadline,
    units: Sequence[Unit] | None = None,
) -> Scope:
    """Return the scope before there is a profile.

    All ``units`` count as hot, and as having code that never runs.
    """
    project, replay = builder.project, job.replay
    free = list(project.units if units is None else units)
    free.sort(key=lambda unit: (unit in shared.recipes, -builder.costs.of([unit])))
    leading = (free or project.units)[0]
    free = [unit for unit in free if unit.compiler.family == leading.compiler.family]
    links = [] if knobs.LTO in job.options.forbidden else space.lto_links(project, replay, deadline)
    job.progress.begin("finding what each unit may get", 0)
    if knobs.DIRECT_CALLS in job.options.allowed:
        overriding.note(job, project)
    guards = limits.guards_of(builder, free, deadline)
    fullest = Recipe({knobs.PGO: "on", **job.options.allowed})
    left_stock = [unit for unit in free if knobs.PGO not in guards[unit].fit(fullest).settings]
    return Scope(
        project,
        [unit for unit in free if unit not in left_stock],
        guards=guards,
        left_stock=left_stock,
        shared=shared,
        partly_run=frozenset(free if job.strategy.is_own else ()),
        lto_links=[k for k in links if knobs.LTO in shared.links.get(k, _LTO).settings],
        can_order_passes=bool(replay.tools_of(leading.call).llvm_tool(leading.compiler, "opt")),
    )


def expert_recipe(job: Job, scope: Scope) -> Recipe:
    """-O3, a profile and LTO, and what the user allows or the processor needs."""
    unit = scope.leading_unit
    tools, wanted = job.replay.tools_of(unit.call), dict(job.options.allowed)
    if processor.gains_from_padding(decisions.this_cpu()):
        wanted[knobs.PADDING] = "on"
    settings = tools.accepted_settings(unit.compiler, wanted) if wanted else {}
    recipe = Recipe(settings | {knobs.LEVEL: "3", knobs.PGO: "on", knobs.LTO: "on"})
    recipe = recipe.without(*job.options.forbidden, *space.unavailable(scope, tools))
    for fixed in scope.shared.recipes.values():  # all units must have one instruction set
        return Recipe(recipe.without(knobs.NATIVE).settings | fixed.only(knobs.NATIVE).settings)
    return recipe
