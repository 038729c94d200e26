"""Turning a confirmed trial into the decisions that later builds read."""

from __future__ import annotations

import os
import sqlite3

from smartcc.kd import decisions, starter
from smartcc.kd.decisions import Decision
from smartcc.kd.home import Home
from smartcc.kd.shelf import stamp
from smartcc.measure.statistics import Estimate
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.recipe import STOCK, Recipe
from smartcc.toolchain.unit import Unit
from smartcc.tuning import profiling
from smartcc.tuning.survey import Survey
from smartcc.tuning.trials import Trial, Trials


def adopt(
    connection: sqlite3.Connection,
    home: Home,
    survey: Survey,
    trials: Trials,
    trial: Trial,
    estimate: Estimate,
) -> None:
    """Store the trial's recipes. A unit whose recipe is stock is pinned to it."""
    project = trials.builder.project
    vetted = [Recipe.parse(text, survey.family) for text in starter.vetted(survey.family)]
    rows = []
    for unit, recipe in zip(project.units, trial.candidate, strict=True):
        analysis = survey.analyses[unit]
        rows.append(
            Decision(
                unit=digests.of_words(unit.key()),
                cpu=decisions.this_cpu(),
                compiler=unit.compiler.file,
                compiler_stamp=stamp(unit.compiler.file),
                program=project.path,
                source=unit.path,
                folder=unit.call.folder,
                recipe=recipe.text,
                after_edit=vetted_part(unit, recipe, vetted).text,
                profile=profiling.keep(home, trial.profiles[unit])
                if unit in trial.profiles
                else "",
                inputs=os.fsencode("\0".join(analysis.inputs)),
                content=analysis.content,
            )
        )
    speedup = (estimate.speedup, estimate.low, estimate.high)
    decisions.store(connection, project.path, speedup, trials.timer.method, rows)


def vetted_part(unit: Unit, recipe: Recipe, vetted: list[Recipe]) -> Recipe:
    """What may be applied to code that the recipe was not checked on, the profile included."""
    inside = [each for each in vetted if recipe.contains(each)]
    best = max(inside, key=lambda each: len(each.text.split()), default=STOCK)
    if knobs.PGO in recipe.settings:
        best = Recipe(best.settings | {knobs.PGO: recipe.settings[knobs.PGO]})
    return unit.fit(best)
