"""The last stage: a plan that has passed goes into the KD, in one transaction."""

from __future__ import annotations

import os
from collections.abc import Sequence
from dataclasses import astuple, replace

from smartcc.driver.lock.after_edit import vetted_part
from smartcc.link import inputs
from smartcc.measure.harness import SOLO
from smartcc.measure.scoring import TIME
from smartcc.measure.statistics import NO_CHANGE
from smartcc.rebuild import line_profiles, pgo
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.scope import Scope
from smartcc.store import decisions, plans
from smartcc.store.decisions import Decision, LinkDecision
from smartcc.store.plans import Result, StoredPlan, Use
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit
from smartcc.tune.candidates import Candidate
from smartcc.tune.finding import Found, Output
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job
from smartcc.tune.judging import Timing
from smartcc.tune.layout import source_of

# A candidate as the KD holds it, and the profile that all its units share, if any.
Storable = tuple[StoredPlan, str]


def store(job: Job, plan: Storable) -> list[str]:
    """Store a plan, and return the paths that now have a result."""
    stored, common_profile = plan
    plans.add(job.connection, stored, common_profile)
    return [result.program for result in stored.results]


def keep_portable_profiles(job: Job, candidate: Candidate, plan: Storable) -> None:
    """Put the counts by line beside the profiles that the candidate's plan names."""
    for each in filter(None, (candidate.rest, candidate)):
        rows = ((unit, plan[0].units.get(unit.original.digest())) for unit in each.plan.profiles)
        paths = {u: job.replay.home.path(row.profile) for u, row in rows if row and row.profile}
        line_profiles.keep(each.builder, each.plan, paths)


def plan_of(
    job: Job,
    found: Found,
    candidate: Candidate,
    timings: Sequence[Timing],
    incumbent: Incumbent,
    finished: float,
) -> Storable:
    """Return a candidate's plan.

    A unit without a recipe is pinned to stock. Any build since ``finished`` counts as having it.
    """
    stored, common_profile = StoredPlan(decisions.this_cpu(), []), ""
    for each in filter(None, (candidate.rest, candidate)):
        rows = _rows(job, found, each, timings, incumbent, finished)
        replaced = {result.program for result in rows.results}
        stored.results = [r for r in stored.results if r.program not in replaced] + rows.results
        stored.links = {p: k for p, k in stored.links.items() if p not in replaced} | rows.links
        stored.units |= rows.units
        if each.scope.family == CLANG and not each.scope.project.second_compiler:
            common_profile = next((row.profile for row in rows.units.values() if row.profile), "")
    return stored, common_profile


def withdraw(job: Job, program: str, project: Project) -> bool:
    """Drop a program's result for the project's compiler. Returns whether it had one."""
    units = [unit.original for unit in project.units]
    known = {digest for unit in units for digest in (unit.digest(), unit.plain_digest())}
    return plans.forget(job.connection, program, known)


def outputs_with_results(found: Found, scope: Scope, plan: Plan) -> list[Output]:
    """Return the outputs that get a result.

    That is a workload's program, or else each output that the plan changes and no workload has
    tuned.
    """
    units, kept = _by_host(scope.project), kept_by_workloads(scope)

    def is_changed(output: Output) -> bool:
        has_choices = any(plan.choices(k) for k in output.links if not k.is_library)
        return has_choices or any(plan.recipe(units[each]) for each in output.units)

    return [
        output
        for output in found.outputs
        if units.keys() >= set(output.units)
        if found.workload or (output.path not in kept and is_changed(output))
    ]


def kept_by_workloads(scope: Scope) -> set[str]:
    return {*scope.shared.programs, *(link.path for link in scope.shared.links)}


def _rows(
    job: Job,
    found: Found,
    candidate: Candidate,
    timings: Sequence[Timing],
    incumbent: Incumbent,
    finished: float,
) -> StoredPlan:
    builder, scope, plan = candidate.builder, candidate.scope, candidate.plan
    project, by_host = scope.project, _by_host(scope.project)
    outputs = outputs_with_results(found, scope, plan)
    units = list(dict.fromkeys(by_host[unit] for output in outputs for unit in output.units))
    paths = {each.get(unit, "") for each in (plan.profiles, candidate.counts) for unit in units}
    kept = {"": "", **{path: pgo.keep(job.replay.home, path) for path in paths if path}}
    # Another program's units matter to this one only if it runs them.
    mattering = {*scope.hot, *scope.warm} | (plan.recipes.keys() - scope.shared.recipes.keys())

    def use(unit: Unit) -> Use:
        earlier = incumbent.counts.get(unit, "") if unit in plan.profiles else ""
        counts = kept[candidate.counts.get(unit, "")] or earlier
        return Use(unit.output(), unit in mattering, builder.sources[unit].content, counts)

    kinds = [] if found.workload else list(dict.fromkeys(r.kind for r in found.runs if r.parts))
    method = found.workload.harness.method if found.workload else SOLO

    def result(output: Output) -> Result:
        timing = _timing_of(output, timings, found)
        return Result(
            output.path,
            astuple(timing.overall if timing else NO_CHANGE),
            method if timing or found.workload else "",
            job.options.objective if timing else TIME,
            finished,
            scope.leading_unit.compiler.label,
            files_of(replace(found.project, links=output.links)) or [output.path],
            {unit.original.digest(): use(by_host[unit]) for unit in output.units},
            kinds,
        )

    rows = [
        decision(
            builder,
            u,
            plan.recipe(u).for_second_compiler(project.second_compiler),
            kept[plan.profiles.get(u, "")],
        )
        for u in units
        if plan.recipe(u) or u not in scope.shared.recipes
    ]
    linked = {link for output in outputs for link in output.links}
    links = [
        link_decision(link, plan, project.second_compiler)
        for link in plan.links
        if (link.host or link) in linked
        if plan.choices(link).generates_code or link not in scope.shared.links
    ]
    return StoredPlan(
        decisions.this_cpu(),
        list(map(result, outputs)),
        {each.unit: each for each in rows},
        {each.output: each for each in links},
    )


def _timing_of(output: Output, timings: Sequence[Timing], found: Found) -> Timing | None:
    """Return the first informative timing of a run that executed this output."""
    for timing in timings:
        if output.links:
            has_run = output.links[0] in timing.run.checked
        else:
            has_run = timing.run.sources.issuperset(map(source_of, output.units))
        if timing.run is found.workload or (has_run and timing.overall.is_informative):
            return timing
    return None


def _by_host(project: Project) -> dict[Unit, Unit]:
    """Map the user's own units to the project's, which a second compiler may build."""
    return {project.hosts.get(unit, unit): unit for unit in project.units}


def decision(builder: Builder, unit: Unit, recipe: Recipe, profile: str) -> Decision:
    original, compiler = unit.original, unit.original.compiler.file
    return Decision(
        original.digest(),
        decisions.this_cpu(),
        compiler,
        decisions.compiler_stamp(builder.replay.home, compiler),
        original.path,
        original.call.folder,
        recipe.text,
        vetted_part(unit, recipe).text,
        profile,
        os.fsencode("\0".join(inputs_of(builder, unit))),
        builder.sources[unit].content,
    )


def link_decision(link: Link, plan: Plan, second_compiler: str) -> LinkDecision:
    choices, compiler = plan.choices(link), (link.host or link).call.compiler
    has_lto = knobs.LTO in choices.settings
    with_lto = (u for u in link.units if has_lto and Treatment(u, plan.recipe(u)).has_lto_object)
    lto_objects = sorted({os.path.realpath(unit.original.path) for unit in with_lto})
    recipe = choices.for_second_compiler(second_compiler if has_lto else "")
    return LinkDecision(link.path, compiler.identity, recipe.text, lto_objects)


def inputs_of(builder: Builder, unit: Unit) -> list[str]:
    """The files that the unit reads, as they are named in the user's tree."""
    return [path.removeprefix(builder.project.root) for path in builder.sources[unit].inputs]


def files_of(project: Project) -> list[str]:
    """Return the paths of a project's links, and of the archives that they take."""
    archives = (
        inputs.input_file(link.call, argument)
        for link in project.links
        for argument, part in link.parts.items()
        if isinstance(part, Archive) and not project.root
    )
    return [*(link.path for link in project.links), *filter(None, archives)]
