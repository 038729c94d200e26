"""What makes a recipe unsafe for a unit that no workload has checked."""

from __future__ import annotations

from smartcc.analysis.features import risks
from smartcc.analysis.unit_analysis import Analysis, Analyst
from smartcc.store import decisions
from smartcc.toolchain import processor, reasons
from smartcc.toolchain.unit import Unit


def reason_for_stock(unit: Unit, analyst: Analyst) -> str | None:
    features = analyst.analyse(unit).features
    if features["reads_stream"]:
        return reasons.STDIN
    if features["defines_of_libc"]:
        return reasons.DEFINES_LIBC
    if features["uses_floats"] and unit.floats_depend_on_optimisation():
        return reasons.FLOAT_SENSITIVE
    return reasons.FLOAT_SENSITIVE if _rounds_by_level(unit, features["float_risks"]) else None


def _rounds_by_level(unit: Unit, found: list[str]) -> bool:
    """Whether the unit's floating-point results may depend on the optimisation level.

    An operation that the compiler might evaluate does not count, as the guards forbid that.
    """
    if risks.LOOSE in found:
        return True
    if risks.FMA_TARGET in found and not unit.forbids_fusing():
        return True
    # gcc's vectoriser fuses these even where it is told not to.
    return risks.PRODUCT_DIFFERENCE in found and (risks.FMA_TARGET in found or unit.may_fuse())


def may_pad(found: Analysis) -> bool:
    """Whether padding branches pays on this processor and is safe for the unit.

    It is not safe with inline assembly, which may depend on its own length.
    """
    return not found.features["has_assembly"] and processor.gains_from_padding(decisions.this_cpu())
