"""What keeps any recipe from changing a unit's behaviour, also on inputs that nobody has run."""

from __future__ import annotations

from smartcc.kd import overrides
from smartcc.toolchain import knobs
from smartcc.toolchain.recipe import Recipe

TYPE_CHECKING = False
if TYPE_CHECKING:
    from typing import Any

    from smartcc.inspection.analysis import Analyst
    from smartcc.toolchain.unit import Unit

_CHANGING_NO_CALL = (knobs.PADDING, knobs.LONG_LOOPS, knobs.MALLOC)
_LOOSENING = (knobs.FAST_MATH, knobs.UNSAFE_MATH)


class Guards:
    """Options that go with a recipe, and the limits on it.

    ``flags`` keep stack frames small and calls as stock makes them, and ``float_flags`` keep its
    rounding. ``for_overrides`` let a program replace a library's function; ``for_direct_calls``
    take their place where that is allowed. ``no_lto``, ``no_recipe`` and ``needs_fast_math`` are
    empty, or say why, as the predicate of a sentence.
    """

    def __init__(
        self,
        flags: list[str],
        float_flags: list[str],
        no_lto: str = "",
        no_recipe: str = "",
        needs_fast_math: str = "",
        for_overrides: list[str] | None = None,
        for_direct_calls: list[str] | None = None,
    ) -> None:
        self.for_overrides, self.for_direct_calls = for_overrides or [], for_direct_calls or []
        self.flags, self.float_flags, self.no_lto = flags, float_flags, no_lto
        self.no_recipe, self.needs_fast_math = no_recipe, needs_fast_math

    def fit(self, recipe: Recipe) -> Recipe:
        """All of a program's units must agree on the instruction set, so that always stays."""
        if self.no_recipe or (self.needs_fast_math and not recipe.only(*_LOOSENING)):
            return recipe.only(knobs.NATIVE)
        return recipe.without(knobs.LTO) if self.no_lto else recipe

    def flags_for(self, recipe: Recipe) -> list[str]:
        calls = self.for_direct_calls if recipe.only(knobs.DIRECT_CALLS) else self.for_overrides
        return self.flags + calls + ([] if recipe.only(*_LOOSENING) else self.float_flags)


def are_needed(recipe: Recipe) -> bool:
    return bool(recipe.without(*_CHANGING_NO_CALL))


def of(unit: Unit, analyst: Analyst) -> Guards:
    """They may take a compile or two to work out, and are remembered. May raise AnalysisFailed."""
    memo = analyst.tools.memo
    owner = overrides.owner_of_source(unit.original.path)
    replaced = analyst.tools.overrides.names([owner]) if unit.may_be_interposed() else set()
    analysis = analyst.analyse(unit)

    def work_out() -> dict[str, Any]:
        from smartcc.inspection.rules import Inspection

        return Inspection(unit, analysis.features, analyst).guards(replaced)

    return Guards(**memo.recall(("guards", *unit.key()), work_out, (analysis.content, replaced)))
