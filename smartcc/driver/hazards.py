"""What makes a recipe unsafe for a unit that no workload has checked."""

from __future__ import annotations

from smartcc.driver.analysis import Analysis, Analyst
from smartcc.kd import decisions
from smartcc.toolchain import processor, reasons
from smartcc.toolchain.unit import Unit


def reason_for_stock(unit: Unit, analyst: Analyst) -> str | None:
    if unit.floats_depend_on_optimisation() and analyst.analyse(unit).features["uses_floats"]:
        return reasons.FLOAT_SENSITIVE
    return None


def may_pad(unit: Unit, found: Analysis) -> bool:
    """Assembly may count on its own length, and gcc warns where LTO objects differ in padding."""
    is_at_risk = found.features["has_assembly"] or unit.command.asks_for_lto
    return not is_at_risk and processor.gains_from_padding(decisions.this_cpu())
