"""Leaving a stored plan's objects and links where the user's next build finds them."""

from __future__ import annotations

import contextlib
from dataclasses import replace

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.driver.choosing.choice import Chooser
from smartcc.driver.choosing.queries import BulkQueries
from smartcc.errors import SmartccError
from smartcc.link import command, fidelity, products
from smartcc.link.lto_objects import LtoObject
from smartcc.link.request import LinkRequest, Unfit
from smartcc.measure import builds
from smartcc.measure.checking import Rejected
from smartcc.measure.clock import Deadline, OutOfTime
from smartcc.rebuild.builder import Builder, Extras
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Link, Project
from smartcc.toolchain import diagnostics, knobs
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit
from smartcc.tune import estimates
from smartcc.tune.job import Job


def hand_over(job: Job, builder: Builder, plan: Plan, deadline: Deadline) -> None:
    """Store a plan's objects and links for the user's next build to reuse.

    The plan must have its profiles. Its LTO objects and links are cached already, and its ordinary
    objects take one more build. Whatever is missing at the deadline, the user's build makes itself.
    """
    project = builder.project
    if project.root or project.second_compiler or builder.sources.were_edited or not job.room:
        return
    ordinary = {u: r.without(knobs.LTO, *knobs.FOR_LINKS) for u, r in plan.recipes.items()}
    plain = replace(plan, recipes=ordinary, links={})
    if (seconds := estimates.seconds_to_build(builder, plain)) > deadline.left:
        return
    with contextlib.suppress(OutOfTime, Rejected, SmartccError, AnalysisFailed, Unfit):
        if not (chosen := _as_the_driver_would(job, builder, plan)):
            return
        job.progress.begin("preparing the next build", seconds)
        orders = [builder.orders(each, Extras()) for each in (Plan(), plain, plan)]
        made = [builder.compile({u: each[u] for u in chosen}, deadline) for each in orders]
        for unit, (treatment, content) in chosen.items():
            for each, objects in ((treatment.ordinary(), made[1]), (treatment, made[2])):
                product = products.of_unit(job.replay.home, each, content)
                product.put(made[0][unit].content, objects[unit].content)
        for link in (k for k in project.links if knobs.LTO in plan.choices(k).settings):
            lto_objects = {
                unit: LtoObject.of(unit, chosen[unit][0].profile, made[2][unit].content)
                for unit in link.units
                if unit in chosen and chosen[unit][0].has_lto_object
            }
            if len(lto_objects) == sum(
                Treatment(u, plan.recipe(u)).has_lto_object for u in link.units
            ):
                taken = [
                    lto_object
                    for unit, lto_object in lto_objects.items()
                    if fidelity.can_stand_in(link.call, made[0][unit].content, lto_object.content)
                ]
                _hand_over_link(builder.part(Project([link])), link, plain, plan, taken, deadline)


def _as_the_driver_would(
    job: Job, builder: Builder, plan: Plan
) -> dict[Unit, tuple[Treatment, str]]:
    """Return the units to which the driver would give their whole recipe.

    Each is mapped to its treatment and to the digest of what it reads.
    """
    queries, chosen = BulkQueries(job.replay.home, job.connection), {}
    for unit in filter(plan.recipe, builder.project.units):
        if products.can_keep(unit) and not diagnostics.limits_on_frames(unit.command):
            analyst = Analyst(job.replay.tools_of(unit.call))
            choice = Chooser(queries, analyst).tuned(unit)
            if choice and not choice.stale and choice.treatment.recipe == plan.recipe(unit):
                chosen[unit] = choice.treatment, analyst.analyse(unit).content
    return chosen


def _hand_over_link(
    builder: Builder,
    link: Link,
    plain: Plan,
    plan: Plan,
    lto_objects: list[LtoObject],
    by: Deadline,
) -> None:
    replay = builder.replay
    before, after = (builds.path_of(builder.build(each, by), 0) for each in (plain, plan))
    request = LinkRequest(link.call, plan.choices(link), replay.tools_of(link.call))
    request.lto_objects, request.plain = lto_objects, str(before)
    added = [word for words in command.options(request) for word in words]
    products.of_link(replay.home, request, added).put(before.read_bytes(), after.read_bytes())
