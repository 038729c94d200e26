"""Finds the functions in which a profile makes the compiler drop one of stock's fast loops.

A profile shows what is hot, but not how long real inputs are or how well a branch is predicted. So
each function is compared with its stock version, and its counts are left out if that restores a
vector loop, a loop with a conditional move, or a call of ``memset``.
"""

from __future__ import annotations

from collections import Counter
from collections.abc import Callable, Collection

from smartcc.analysis.unit_analysis import Analyst
from smartcc.commands import process
from smartcc.toolchain import knobs, loops
from smartcc.toolchain.loops import CodeSummary
from smartcc.toolchain.steps import Treatment

# A function with more conditional jumps, such as an interpreter's, gains more from its counts than
# one of its loops can lose.
_MOST_JUMPS = 64
_Functions = dict[str, CodeSummary]


def functions(
    treatment: Treatment,
    ran: Collection[str],
    counted: Collection[str],
    profile_without: Callable[[Collection[str]], str],
    analyst: Analyst,
) -> set[str]:
    """Return the functions whose counts should be left out of the profile.

    ``ran`` names the functions that ran, and the result is a subset of ``counted``, which names
    those that still have counts. ``profile_without`` returns the path of a profile that also lacks
    the given functions. The unit is compiled with a profile here only if stock has a fast loop in a
    small function that ran.
    """
    unit, scratch = treatment.unit, analyst.tools.scratch
    is_for_speed = treatment.recipe.settings.get(knobs.LEVEL, "2") in knobs.SPEED_LEVELS
    if not (counted and is_for_speed and any(process.find_all("objdump", scratch.environment))):
        return set()
    path = scratch.path("compared.o")

    def listing(*options: str) -> str:
        return scratch.run([*loops.DISASSEMBLE, *options, path]).stdout.decode(errors="replace")

    def compiled_without(names: Collection[str]) -> _Functions:
        treatment.profile = profile_without(names)
        words = [*treatment.input_words(), "-w", "-fno-lto", "-g0", "-g1", "-c"]
        done = scratch.run(treatment.around([*words, "-o", path]))
        return {} if done.status else loops.functions(listing())

    with open(path, "wb") as file:
        file.write(analyst.machine_code(unit, []))
    stock = loops.functions(listing())
    at_risk = {
        name
        for name in stock.keys() & map(loops.plain_name, ran)
        if stock[name].forms and stock[name].jumps <= _MOST_JUMPS
    }
    if not at_risk:
        return set()
    tuned = compiled_without(())
    if not (losses := _losses(stock, tuned, at_risk)):
        return set()
    lines = listing("--line-numbers", "--inlines")
    suspects = {}
    for name in losses:
        own = _with_helpers(name, tuned, stock)
        suspects[name] = _among(counted, own | loops.inlined_into(lines, own))
    if not (again := compiled_without(set().union(*suspects.values()))):
        return set()
    left = _losses(stock, again, at_risk)
    return {each for name in losses if left.get(name, 0) < losses[name] for each in suspects[name]}


def _with_helpers(name: str, code: _Functions, other: _Functions) -> set[str]:
    """Return a function and those of its callees that the other object has inlined everywhere."""
    found = [name]
    for each in found:
        found += (code[each].callees & code.keys()) - other.keys() - set(found)
    return set(found)


def _losses(stock: _Functions, tuned: _Functions, at_risk: set[str]) -> dict[str, int]:
    """Count the fast loops that each function has lost. An inlined one counts in its callers."""
    found = {}
    for name in stock.keys() & tuned.keys():
        names = _with_helpers(name, stock, tuned)
        if at_risk.isdisjoint(names) or stock[name].jumps > _MOST_JUMPS:
            continue
        before = [stock[each] for each in names]
        after = [tuned[each] for each in _with_helpers(name, tuned, stock)]
        lost = _forms(before) - _forms(after)
        if sum(each.branches for each in after) <= sum(each.branches for each in before):
            del lost[loops.SELECTING_LOOP]  # no branch took the conditional move's place
        if sum(each.loops for each in after) <= sum(each.loops for each in before):
            del lost[loops.MEMSET]  # no loop took the call's place
        if lost:
            found[name] = lost.total()
    return found


def _forms(group: list[CodeSummary]) -> Counter[str]:
    return sum((each.forms for each in group), Counter())


def _among(counted: Collection[str], names: set[str]) -> set[str]:
    """Return the functions in ``counted`` that match any of ``names``.

    Line tables may give a C++ function's source name, while a profile has its mangled symbol.
    """
    mangled = [f"{len(name)}{name}" for name in names]
    return {
        each
        for each in counted
        if loops.plain_name(each) in names
        or (each.startswith("_Z") and any(part in each for part in mangled))
    }
