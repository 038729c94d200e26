"""Turning a confirmed trial into the decisions that later builds read."""

from __future__ import annotations

import os
import sqlite3
from dataclasses import astuple

from smartcc.kd import decisions
from smartcc.kd.decisions import Decision
from smartcc.kd.file_store import stamp
from smartcc.kd.home import Home
from smartcc.kd.links import Links
from smartcc.lock.after_edit import vetted_part
from smartcc.measure.statistics import Estimate
from smartcc.rebuild import pgo
from smartcc.strategies.survey import Survey
from smartcc.trials.loop import Trial, Trials


def adopt(
    connection: sqlite3.Connection,
    survey: Survey,
    trials: Trials,
    trial: Trial,
    estimate: Estimate,
    objective: str,
) -> None:
    """Store the trial's recipes. A unit whose recipe is stock is pinned to it."""
    builder = trials.builder
    project, home = builder.project, builder.replay.home
    rows = []
    for unit, recipe in zip(project.units, trial.candidate, strict=True):
        if unit in builder.scope.held:
            continue
        analysis, profile = survey.analyses[unit], trial.profiles.get(unit)
        rows.append(
            Decision(
                unit=unit.original.digest(),
                cpu=decisions.this_cpu(),
                compiler=unit.compiler.file,
                compiler_stamp=stamp(unit.compiler.file),
                program=project.path,
                source=unit.original.path,
                folder=unit.original.call.folder,
                recipe=recipe.text,
                matters=bool(recipe) or unit in builder.scope.searched,
                after_edit=vetted_part(unit, recipe).text,
                profile=pgo.keep(home, unit, profile) if profile else "",
                inputs=os.fsencode("\0".join(survey.inputs(unit))),
                content=analysis.content,
            )
        )
    links = Links(home)
    links.forget(project.path)
    for link in project.links:
        if recipe := builder.link_recipe(link, trial.candidate):
            owner = (links.find(link.path) or {}).get("program", project.path)
            links.record(link.path, owner, link.call.compiler.identity, recipe.text)
    decisions.store(
        connection, project.path, astuple(estimate), trials.timer.method, objective, rows
    )


def withdraw(connection: sqlite3.Connection, home: Home, program: str) -> None:
    decisions.forget(connection, program)
    Links(home).forget(program)
