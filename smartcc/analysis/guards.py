"""What keeps any recipe from changing a unit's behaviour, also on inputs that nobody has run."""

from __future__ import annotations

from smartcc.analysis.guard_set import Guards as Guards
from smartcc.store import overrides
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.analysis.unit_analysis import Analyst
    from smartcc.toolchain.unit import Unit

_CHANGING_NO_CALL = (knobs.PADDING, knobs.LONG_LOOPS, knobs.MALLOC, knobs.FAST_PATHS)


def are_needed(recipe: Recipe) -> bool:
    return bool(recipe.without(*_CHANGING_NO_CALL))


def of(unit: Unit, analyst: Analyst) -> Guards:
    """Return a unit's guards, or raise AnalysisFailed.

    They may take a compile or two to work out, so they are cached.
    """
    memo = analyst.tools.memo
    owner = overrides.owner_of_source(unit.original.path)
    replaced = analyst.tools.overrides.names([owner]) if unit.may_be_interposed() else set()
    analysis = analyst.analyse(unit)

    def work_out() -> dict[str, Any]:
        from smartcc.analysis.rules import Inspection

        return vars(Inspection(unit, analysis.features, analyst).guards(replaced))

    return Guards(**memo.recall(("guards", *unit.key()), work_out, (analysis.content, replaced)))
