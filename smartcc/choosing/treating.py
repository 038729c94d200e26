"""From a recipe to all that a compile with it needs. The driver and the tuner both use this."""

from __future__ import annotations

import os

from smartcc.inspection import guards
from smartcc.inspection.analysis import Analyst
from smartcc.toolchain import files, knobs
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


def treatment(
    unit: Unit, recipe: Recipe, counts: str, analyst: Analyst, known: guards.Guards | None = None
) -> Treatment:
    """It lacks LONG_LOOPS if the source does not allow that. May raise AnalysisFailed."""
    tools = analyst.tools
    opt = tools.llvm_tool(unit.compiler, "opt") if recipe.passes else ""
    made = Treatment(unit, recipe, "", opt)
    if known or guards.are_needed(recipe):
        made.added = (known or guards.of(unit, analyst)).flags_for(recipe)
    if knobs.LONG_LOOPS in recipe.settings and not _add_long_loops(made, analyst):
        made.recipe = recipe.without(knobs.LONG_LOOPS)
    if counts:
        from smartcc.choosing import profile_flags, profiles

        made.profile = profiles.usable(made, counts, analyst)
        made.added = made.added + profile_flags.flags(unit, tools)
    return made


def _add_long_loops(made: Treatment, analyst: Analyst) -> bool:
    unit, tools = made.unit, analyst.tools
    analysis, key = analyst.analyse(unit), ("without long loops", *unit.key())
    if not analysis.features["nests"] or tools.memo.get(key) == analysis.content:
        return False
    from smartcc.kd.file_store import write_whole
    from smartcc.toolchain import long_loops

    text = tools.scratch.path("preprocessed")
    words = [*unit.option_words(), "-w", "-E", *unit.source_words(), "-o", text]
    if tools.scratch.run([unit.compiler.path, *words]).status:
        return False
    source = os.fsdecode(files.content(text))
    if not (rewritten := long_loops.rewrite(unit, source, analysis.features["nests"])):
        tools.memo.put(key, analysis.content)
        return False
    try:
        folder = tools.memo.folder_for(key)
        write_whole(
            path := os.path.join(folder, os.path.basename(unit.path)), os.fsencode(rewritten[0])
        )
    except OSError:
        return False
    made.preprocessed, made.added = path, made.added + rewritten[1]
    return True
