"""Whether a unit is code that was tuned somewhere else, in this or another version."""

from __future__ import annotations

from smartcc.choosing import fitting
from smartcc.inspection.analysis import AnalysisFailed, Analyst
from smartcc.kd.decisions import Decision
from smartcc.toolchain import digests
from smartcc.toolchain.recipe import Recipe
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
    try:
        kept, whole = fitting.weights(unit, recipe, counts, analyst)
    except AnalysisFailed:
        return False
    is_telling = any(weight for name, weight in kept.items() if name != _IN_ANY_PROGRAM)
    return is_telling and sum(kept.values()) >= _ENOUGH * whole
