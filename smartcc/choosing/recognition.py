"""Whether a unit is code that was tuned somewhere else, in this or another version."""

from __future__ import annotations

import os

from smartcc.choosing import profiles, treating
from smartcc.commands.tools import Tools
from smartcc.inspection import guards
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.kd.decisions import Decision
from smartcc.toolchain import digests, knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.steps import Treatment
from smartcc.toolchain.unit import Unit

_ENOUGH = 0.5  # of the profiled work, in functions that have the same name and control flow
_IN_ANY_PROGRAM = "main"


def is_same_code(unit: Unit, decision: Decision, counts: str, analyst: Analyst) -> bool:
    """The files have one name. Without ``counts``, only the very same text shows more."""
    texts = {digests.of_files("", [path]) for path in (unit.path, decision.source)}
    if len(texts) == 1 and not decision.is_stale():
        return True
    if not counts:
        return False
    recipe = Recipe.parse(decision.after_edit, unit.compiler.family)
    weigh = _weights_for_gcc if unit.compiler.family == GCC else _weights_for_clang
    try:
        early = unit.fit(recipe.only(knobs.LEVEL, knobs.DIRECT_CALLS))
        treatment = treating.treatment(unit, early, "", analyst, guards.of(unit, analyst))
        fitting, whole = weigh(treatment, counts, analyst.tools)
    except AnalysisFailed:
        return False
    is_telling = any(weight for name, weight in fitting.items() if name != _IN_ANY_PROGRAM)
    return is_telling and sum(fitting.values()) >= _ENOUGH * whole


def _weights_for_gcc(treatment: Treatment, path: str, tools: Tools) -> tuple[dict[str, int], int]:
    """The counts of each function that still fits them, and the sum of all the unit's."""
    from smartcc.toolchain.pgo import gcda

    with open(path, "rb") as file:
        weights = gcda.weights(file.read())
    ids = (profiles.listed(path) or {}).get("functions", {})
    now = gcda.checksums(profiles.notes_of(treatment, tools))
    fitting = {name: weights.get((ids.get(name, 0), flow), 0) for name, flow in now.items()}
    return fitting, sum(weights.values())


def _weights_for_clang(treatment: Treatment, path: str, tools: Tools) -> tuple[dict[str, int], int]:
    """Its profile is the whole program's, so the sum is over the functions that the unit names."""
    unit, listing = treatment.unit, tools.scratch.path("counters.ll")
    if not (tool := tools.llvm_tool(unit.compiler, profile.MERGE_TOOL)):
        return {}, 0
    words = [*unit.option_words(), *profile.hashing_flags(unit, listing), *unit.source_words()]
    if tools.scratch.run(treatment.around(words)).status:
        return {}, 0
    shown = tools.scratch.run(profile.show_command(tool, path)).stdout
    with open(listing, "rb") as file:
        found = profile.named_in(shown, file.read())
    fitting = {os.fsdecode(name): weight for name, weight, fits in found if fits}
    return fitting, sum(weight for _, weight, _ in found)
