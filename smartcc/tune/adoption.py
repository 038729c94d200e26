"""Turning a confirmed trial into its part of the plan that later builds read."""

from __future__ import annotations

import os
import time
from dataclasses import astuple
from sqlite3 import Connection

from smartcc.kd import decisions, plans
from smartcc.kd.decisions import Decision, LinkDecision
from smartcc.kd.plans import Result, StoredPlan, Use
from smartcc.linking import inputs
from smartcc.lock.after_edit import vetted_part
from smartcc.measure.scoring import TIME
from smartcc.measure.statistics import NO_CHANGE, Estimate
from smartcc.rebuild import pgo
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.plan import Plan
from smartcc.rebuild.project import Archive, Link, Project
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import CLANG
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit
from smartcc.trials.bench import Bench
from smartcc.trials.trial import Trial
from smartcc.tune.incumbent import Incumbent
from smartcc.tune.job import Job


def adopt(
    job: Job, bench: Bench, scope: Scope, incumbent: Incumbent, trial: Trial, estimate: Estimate
) -> None:
    """Store the trial's plan. A unit whose recipe is stock is pinned to it."""
    builder, project, plan, home = bench.builder, scope.project, trial.plan, job.replay.home
    profiles = trial.plan_as_built.profiles
    own = {unit: bench.profiles.own.get((unit, path), "") for unit, path in trial.profiles.items()}
    kept = {path: pgo.keep(home, path) for path in {*profiles.values(), *own.values()} - {""}}
    counts = {u: incumbent.counts.get(u, "") for u in plan.profiles} | {
        u: kept.get(p, "") for u, p in own.items()
    }
    # Another program's units matter to this one only if it runs them.
    mattering = {*scope.hot, *scope.warm} | (plan.recipes.keys() - scope.shared.recipes.keys())
    uses = {
        unit.original.digest(): Use(
            unit.output(), unit in mattering, builder.sources[unit].content, counts.get(unit, "")
        )
        for unit in project.units
    }
    result = Result(
        project.path,
        astuple(estimate),
        bench.meter.harness.method,
        TIME if estimate is NO_CHANGE else job.options.objective,
        time.time(),
        scope.leading_unit.compiler.label,
        outputs_of(project),
        uses,
    )
    rows = (
        decision(
            builder,
            unit,
            plan.recipe(unit).for_guest(project.guest),
            kept.get(profiles.get(unit, ""), ""),
        )
        for unit in project.units
        if plan.recipe(unit) or unit not in scope.shared.recipes
    )
    links = (
        link_decision(link, plan, project.guest)
        for link in plan.links
        if plan.choices(link).generates_code or link not in scope.shared.links
    )
    stored = StoredPlan(
        decisions.this_cpu(),
        [result],
        {each.unit: each for each in rows},
        {k.output: k for k in links},
    )
    is_clang = scope.family == CLANG and not project.guest
    plans.add(job.connection, stored, next((kept[p] for p in profiles.values() if is_clang), ""))


def withdraw(connection: Connection, project: Project, program: str) -> None:
    """The program's result for the project's compiler."""
    units = [unit.original for unit in project.units]
    plans.forget(connection, program, {d for u in units for d in (u.digest(), u.plain_digest())})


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


def link_decision(link: Link, plan: Plan, guest: str) -> LinkDecision:
    choices, compiler = plan.choices(link), (link.host or link).call.compiler
    has_lto = knobs.LTO in choices.settings
    twinned = (u for u in link.units if has_lto and Treatment(u, plan.recipe(u)).has_twin)
    twins = sorted({os.path.realpath(unit.original.path) for unit in twinned})
    return LinkDecision(
        link.path, compiler.identity, choices.for_guest(guest * has_lto).text, twins
    )


def inputs_of(builder: Builder, unit: Unit) -> list[str]:
    """The files that the unit reads, as they are named in the user's tree."""
    return [path.removeprefix(builder.project.root) for path in builder.sources[unit].inputs]


def outputs_of(project: Project) -> list[str]:
    archives = (
        inputs.input_file(link.call, argument)
        for link in project.links
        for argument, part in link.parts.items()
        if isinstance(part, Archive) and not project.root
    )
    return [*(link.path for link in project.links), *filter(None, archives)]
