"""Finds which tuned file with a unit's name is the same code, in this or another version."""

from __future__ import annotations

import os

from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.driver.choosing import fitting
from smartcc.store.decisions import Decision
from smartcc.toolchain import digests
from smartcc.toolchain.pgo import profile
from smartcc.toolchain.recipe import Recipe
from smartcc.toolchain.unit import Unit

_IN_ANY_PROGRAM = "main"


def best_match(
    unit: Unit, namesakes: list[Decision], profiles: list[str], analyst: Analyst
) -> int | None:
    """Return the index of the namesake that matches the unit best, or None if none matches.

    A namesake with identical text wins. Otherwise the one whose profile fits the most functions
    does, and the first wins a tie. The unit's functions are listed only once for all namesakes.
    """
    usable = [at for at, path in enumerate(profiles) if not path or os.path.exists(path)]
    text = digests.of_files("", [unit.path])
    for at in usable:
        if digests.of_files("", [namesakes[at].source]) == text and not namesakes[at].is_stale():
            return at
    try:
        fits = {
            at: _fitting_functions(unit, namesakes[at], profiles[at], analyst)
            for at in usable
            if profiles[at]
        }
    except AnalysisFailed:
        return None
    return max((at for at in fits if fits[at]), key=fits.__getitem__, default=None)


def _fitting_functions(unit: Unit, decision: Decision, counts: str, analyst: Analyst) -> int:
    """Count the functions that this profile fits. Return 0 if they did too little of its work."""
    text = "" if profile.is_portable(counts) else decision.after_edit
    recipe = Recipe.parse(text, unit.compiler.family)
    kept, whole = fitting.weights(unit, recipe, counts, analyst)
    telling = [name for name, weight in kept.items() if weight and name != _IN_ANY_PROGRAM]
    return len(telling) if sum(kept.values()) >= fitting.ENOUGH * whole else 0
