"""Turning a confirmed trial into the decisions that later builds read."""

from __future__ import annotations

import os
import sqlite3
from dataclasses import astuple

from smartcc.kd import decisions
from smartcc.kd.decisions import Decision
from smartcc.kd.home import Home
from smartcc.kd.links import Links
from smartcc.linking import inputs
from smartcc.lock.after_edit import vetted_part
from smartcc.measure.statistics import Estimate
from smartcc.rebuild import pgo
from smartcc.rebuild.builder import Builder
from smartcc.rebuild.project import Archive, Project, output_of
from smartcc.rebuild.scope import Scope
from smartcc.toolchain import knobs
from smartcc.toolchain.unit import Unit
from smartcc.trials.bench import Bench
from smartcc.trials.trial import Trial


def adopt(
    connection: sqlite3.Connection,
    bench: Bench,
    scope: Scope,
    trial: Trial,
    estimate: Estimate,
    objective: str,
) -> None:
    """Store the trial's plan. A unit whose recipe is stock is pinned to it."""
    builder, plan, hot = bench.builder, trial.plan, set(scope.hot)
    project, home = builder.project, builder.replay.home
    profiles = {**trial.profiles, **plan.profiles}
    stored = {path: pgo.keep(builder, path) for path in set(profiles.values())}
    recipes = {unit: plan.recipe(unit).for_guest(project.guest) for unit in project.units}
    rows = [
        Decision(
            unit=unit.original.digest(),
            cpu=decisions.this_cpu(),
            compiler=unit.original.compiler.file,
            compiler_stamp=decisions.compiler_stamp(home, unit.original.compiler.file),
            program=project.path,
            source=unit.original.path,
            folder=unit.original.call.folder,
            recipe=recipes[unit].text,
            matters=bool(plan.recipe(unit)) or unit in hot,
            after_edit=vetted_part(unit, recipes[unit]).text,
            profile=stored[profiles[unit]] if unit in profiles else "",
            inputs=os.fsencode("\0".join(inputs_of(builder, unit))),
            content=builder.sources[unit].content,
            output=output_of(unit),
        )
        for unit in project.units
        if unit not in scope.held_units
    ]
    links = Links(home)
    links.forget(project.path)
    for link, choices in plan.links.items():
        owner = (links.find(link.path) or {}).get("program", project.path)
        choices = choices.for_guest(project.guest if knobs.LTO in choices.settings else "")
        links.record(link.path, owner, (link.host or link).call.compiler.identity, choices.text)
    facts = astuple(estimate), bench.meter.harness.method, objective
    label = scope.leading_unit.compiler.label
    decisions.store(connection, project.path, *facts, rows, label, _outputs(project))


def withdraw(connection: sqlite3.Connection, home: Home, program: str) -> None:
    decisions.forget(connection, program)
    Links(home).forget(program)


def inputs_of(builder: Builder, unit: Unit) -> list[str]:
    """The files that the unit reads, as they are named in the user's tree."""
    return [path.removeprefix(builder.project.root) for path in builder.sources[unit].inputs]


def _outputs(project: Project) -> list[str]:
    archives = (
        inputs.input_file(link.call, argument)
        for link in project.links
        for argument, part in link.parts.items()
        if isinstance(part, Archive) and not project.root
    )
    return [*(link.path for link in project.links), *filter(None, archives)]
