"""Whether a library's unit calls its own exported functions, and what inlining them needs."""

from __future__ import annotations

from smartcc.analysis import guard_set, unit_analysis
from smartcc.analysis.unit_analysis import Analyst
from smartcc.store import overrides
from smartcc.toolchain import diagnostics, elf, machine_code
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

# These are all the guards that direct calls need in a unit for which `need_no_stock` holds.
FLAGS = [*guard_set.GCC_SMALL_FRAMES, guard_set.GCC_DIRECT_CALLS]
_NEEDING_STOCK = ("inexact", "float_risks", "fortified", "defines_of_libc", "reads_stream")


def are_indirect(unit: Unit) -> bool:
    """Whether stock's compile keeps every call of an exported function. clang inlines them."""
    return unit.compiler.family == GCC and unit.may_be_interposed()


def exist(unit: Unit, analyst: Analyst) -> bool:
    """Whether stock's code for the unit refers to a function that the unit exports."""
    content = analyst.analyse(unit).content
    return analyst.tools.memo.recall(
        ("calls its exports", *unit.key()),
        lambda: bool(guard_set.exports_used(analyst.machine_code(unit, []))),
        content,
    )


def may_need_no_stock(unit: Unit, analyst: Analyst) -> bool:
    """Whether, before any analysis, a compile with FLAGS is likely to be all that the unit needs.

    C++ always needs stock's object, because inlining changes which instances the object has.
    """
    command = unit.command
    if unit.is_cxx or not are_indirect(unit) or diagnostics.limits_on_frames(command):
        return False
    is_fortified = any("_FORTIFY_SOURCE=" in w and not w.endswith("=0") for w in command.words)
    if is_fortified or unit_analysis.is_too_large(unit, unit_analysis.AMALGAMATION_BYTES):
        return False
    return not analyst.tools.overrides.names([overrides.owner_of_source(unit.path)])


def need_no_stock(unit: Unit, analyst: Analyst) -> bool:
    """Whether the unit has none of the risks whose guards are worked out from stock's object."""
    found = analyst.analyse(unit)
    if not may_need_no_stock(unit, analyst) or any(found.features[n] for n in _NEEDING_STOCK):
        return False

    def is_plain() -> bool:
        content = analyst.machine_code(unit, FLAGS)
        # gcc may have merged malloc and memset, and a program's own allocator may lack calloc.
        is_merged = found.features["calls_malloc"] and not found.features["calls_calloc"]
        if is_merged and "calloc" in machine_code.imported(content):
            return False
        return not any(s.kind == elf.FUNC and machine_code.is_hook(s) for s in elf.symbols(content))

    return analyst.tools.memo.recall(("needs no stock", *unit.key()), is_plain, found.content)
