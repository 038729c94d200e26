"""Which of a unit's functions a stored profile still fits, and how much each of those ran."""

from __future__ import annotations

import os

from smartcc.choosing import profiles, treating
from smartcc.commands.tools import Tools
from smartcc.inspection import guards
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit


def weights(unit: Unit, recipe: Recipe, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    """The counts of each function that fits, and the sum of all. May raise AnalysisFailed."""
    early = unit.fit(recipe.only(knobs.LEVEL, knobs.DIRECT_CALLS))
    treatment = treating.treatment(unit, early, "", analyst, guards.of(unit, analyst))
    if unit.compiler.family == GCC:
        return _for_gcc(treatment, path, analyst)
    return _for_clang(treatment, path, analyst.tools)


def _for_gcc(treatment: Treatment, path: str, analyst: Analyst) -> tuple[dict[str, int], int]:
    from smartcc.toolchain.pgo import gcda

    with open(path, "rb") as file:
        weights = gcda.weights(file.read())
    ids = (profiles.listed(path) or {}).get("functions", {})
    now = profiles.layout_of(treatment, analyst).items()
    fitting = {name: weights.get((ids.get(name, 0), flow), 0) for name, (_, flow, _) in now}
    return fitting, sum(weights.values())


def _for_clang(treatment: Treatment, path: str, tools: Tools) -> tuple[dict[str, int], int]:
    """Its profile is the whole program's, so the sum is over the functions that the unit names."""
    unit, listing = treatment.unit, tools.scratch.path("counters.ll")
    if not (tool := tools.llvm_tool(unit.compiler, profile.MERGE_TOOL)):
        return {}, 0
    words = [*unit.option_words(), *profile.hashing_flags(unit, listing), *unit.source_words()]
    if tools.scratch.run(treatment.around(words)).status:
        raise AnalysisFailed(f"{unit.source.value} does not compile")
    shown = tools.scratch.run(profile.show_command(tool, path)).stdout
    with open(listing, "rb") as file:
        found = profile.named_in(shown, file.read())
    fitting = {os.fsdecode(name): weight for name, weight, fits in found if fits}
    return fitting, sum(weight for _, weight, _ in found)
