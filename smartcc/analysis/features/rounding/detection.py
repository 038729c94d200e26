"""Finding, in a unit's dump, the ways in which optimisation could change its rounding."""

from __future__ import annotations

from smartcc.analysis.features.model import UnitFacts
from smartcc.analysis.features.risks import FOLDABLE, LOOSE, ROUNDING_MODE
from smartcc.analysis.features.rounding import INEXACT_MATHS, plain_name
from smartcc.analysis.features.rounding.arithmetic import Arithmetic

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Iterable

_ENVIRONMENT = ("fesetround", "fesetenv", "fetestexcept", "feenableexcept")


def float_risks(
    family: str, lines: Iterable[str], unit: UnitFacts, may_fuse: bool = True
) -> tuple[list[str], dict[str, list[str]]]:
    """Return the unit's risks, and those of each inexact operation.

    This reads the dump once more, given the facts of its `Summary`. An operation's risks are among
    CONSTANT, FOLDABLE and INEXACT. Differences of products are looked for only if the options
    `may_fuse`, or a function's own target does.
    """
    names = {plain_name(name) for name in unit.callees | unit.address_taken}
    calls_inexact = not INEXACT_MATHS.isdisjoint(names)
    if family == "clang" and not (unit.uses_floats or calls_inexact):
        return [], {}
    if unit.uses_floats and not names.isdisjoint(_ENVIRONMENT):  # folding ignores these
        return [LOOSE], {ROUNDING_MODE: [FOLDABLE]}
    if family == "gcc":
        from smartcc.analysis.features.rounding.gimple import read
    else:
        from smartcc.analysis.features.rounding.llvm import read
    arithmetic = Arithmetic(unit, calls_inexact, may_fuse)
    read(lines, arithmetic)
    return arithmetic.risks()
