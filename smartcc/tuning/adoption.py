"""Turning a confirmed trial into the decisions that later builds read."""

from __future__ import annotations

import os
import sqlite3
from dataclasses import astuple

from smartcc.kd import decisions, starter
from smartcc.kd.decisions import Decision
from smartcc.kd.home import Home
from smartcc.kd.links import Links
from smartcc.kd.shelf import stamp
from smartcc.measure.statistics import Estimate
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tuning import profiling
from smartcc.tuning.survey import Survey
from smartcc.tuning.trials import Trial, Trials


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
                profile=profiling.keep(home, unit, profile) if profile else "",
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


def vetted_part(unit: Unit, recipe: Recipe) -> Recipe:
    """What may be applied to code that the recipe was not checked on.

    That is a vetted recipe within it, the profile, and the instruction set, on which the program's
    units must agree. A level for size is the compiler's own, and stays too.
    """
    family = unit.compiler.family
    vetted = (Recipe.parse(text, family) for text in starter.vetted(family))
    inside = [each for each in vetted if recipe.contains(each)]
    best = max(inside, key=lambda each: len(each.text.split()), default=STOCK)
    is_small = recipe.settings.get(knobs.LEVEL, "2") not in knobs.SPEED_LEVELS
    lasting = recipe.only(knobs.PGO, knobs.NATIVE, *[knobs.LEVEL] * is_small)
    return unit.fit(Recipe(best.settings | lasting.settings, best.passes))
