"""Choosing the operands to hide from the optimiser: those that stock's compile does not know.

A probe compiles the unit with stock's options and a mark at each operand, which shows in the
object whether the compiler knew it. What stock knows stays visible, so no check of it is lost.
"""

from __future__ import annotations

from smartcc.analysis.features import risks, rounding
from smartcc.analysis.unit_analysis import AnalysisFailed, Analyst
from smartcc.toolchain import folding, insertions, machine_code, operands
from smartcc.toolchain.insertions import Insertion
from smartcc.toolchain.operands import Operand
from smartcc.toolchain.unit import Unit


class _Probe:
    """The result of compiling a unit with a mark at each operand.

    Inlining may copy an operand's code. ``known`` has the operands that stock knows in some copy.
    ``unknown`` maps those that it does not know in some copy to the functions with those copies.
    """

    def __init__(self, unit: Unit, text: str, found: list[Operand], analyst: Analyst) -> None:
        marks = [addition for at, each in enumerate(found) for addition in each.probing(at)]
        content = analyst.compiled(unit, insertions.inserted(text, marks), [])
        self.references = machine_code.references_by_function(content)
        self.known: set[Operand] = set()
        self.unknown: dict[Operand, set[str]] = {}
        for function, names in self.references.items():
            for number, is_known in filter(None, map(operands.read_mark, names)):
                if is_known:
                    self.known.add(found[number])
                else:
                    self.unknown.setdefault(found[number], set()).add(function)


def buffers(
    unit: Unit, fortified: dict[str, int], analyst: Analyst
) -> tuple[list[Insertion], set[str]]:
    """Return insertions that hide the buffers of unknown size, and functions to keep opaque.

    A function is kept opaque instead if stock knows one of its buffers only where it inlined the
    function. This may raise AnalysisFailed.
    """
    text = analyst.preprocessed(unit, [], [])
    if not (found := operands.buffers(text, fortified, unit.is_cxx)):
        return [], set()
    probe = _Probe(unit, text, found, analyst)
    hidden = [each for each in found if each in probe.unknown and each not in probe.known]
    opaque = {function for each in probe.known for function in probe.unknown.get(each, ())}
    return insertions.at_offsets(text, (a for each in hidden for a in each.hiding())), opaque


def numbers(
    unit: Unit, operations: dict[str, list[str]], stock: bytes, analyst: Analyst
) -> list[Insertion]:
    """Return insertions that hide the operands of these libm calls, or [] if any may be missed."""
    names = _spellings(operations)
    try:
        text = analyst.preprocessed(unit, [], [])
        found = operands.numbers(text, sorted(names), unit.is_cxx)
        probe = _Probe(unit, text, found, analyst)
        if not _is_complete(probe, names, operations):
            return []
        additions = [
            addition for each in found if each in probe.unknown for addition in each.hiding()
        ]
        additions.insert(0, operands.declaring_one(text))
        hidden = analyst.compiled(unit, insertions.inserted(text, additions), [])
    except AnalysisFailed:  # such as a call in a constant expression
        return []
    is_as_stock = folding.calls(stock, names) == folding.calls(hidden, names)
    return insertions.at_offsets(text, additions) if is_as_stock else []


def _spellings(operations: dict[str, list[str]]) -> set[str]:
    """Return every libm name under which these operations may appear.

    C++ calls ``cbrtf`` by the name ``cbrt``, and LLVM names an operation without its type.
    """
    names = {rounding.plain_name(name) for name in operations}
    names |= {name[:-1] for name in names if name[-1] in "fl"}
    return {name + suffix for name in names for suffix in ("", "f", "l")} & rounding.INEXACT_MATHS


def _is_complete(probe: _Probe, names: set[str], operations: dict[str, list[str]]) -> bool:
    """Whether each call has a mark, and what stock knows is a constant for every recipe."""
    if probe.known and any(risks.FOLDABLE in kinds for kinds in operations.values()):
        return False
    for used in probe.references.values():
        marks = [mark for mark in map(operands.read_mark, used) if mark and not mark[1]]
        if sum(bool(names & folding.with_parts([name])) for name in used) > len(marks):
            return False
    return bool(probe.unknown) and probe.known.isdisjoint(probe.unknown)
