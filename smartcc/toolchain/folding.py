"""Forbidding the compiler to evaluate an operation, and telling whether stock evaluated any.

The compiler and the running program can round ``cbrt(27)`` differently. If stock left every call
to the program, a recipe that may evaluate none gives stock's results on any input.
"""

from __future__ import annotations

import os

from smartcc.toolchain import elf, knobs, machine_code
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

TYPE_CHECKING = False
if TYPE_CHECKING:
    from collections.abc import Collection

MULTIPLY_ADD = "fmuladd"  # LLVM evaluates a * b + c fused, and plain x86-64 runs it unfused
_NO_BUILTIN, _BUILTIN = "-fno-builtin-", "__builtin_"
_WITH_TWO_ARGUMENTS = ("pow", "atan2", "hypot")
_MERGED = {f"sincos{kind}": (f"sin{kind}", f"cos{kind}") for kind in ("", "f", "l")}
_FIRST_GLIBC_WHOSE_SINCOS_AGREES = [2, 36]  # on 20 million random numbers; older ones may not
_MULTIPLIES = b"\x0f\x59"  # SSE's
# This matches an instruction with a relative operand: a call, a jump, or an address that is
# relative to %rip.
_BEFORE_A_DISTANCE = (
    rb"(?s)(?:[\xe8\xe9]|\x8d[\x05\x0d\x15\x1d\x25\x2d\x35\x3d]|\x0f[\x80-\x8f])(?=(.{4}))"
)


def forbidding_flags(unit: Unit, operations: Collection[str]) -> list[str] | None:
    """Return flags that keep the compiler from evaluating the operations, or None if none can.

    Operations are named as in analysis/features/rounding.py.
    """
    flags = []
    for operation in sorted(operations):
        name = operation.removeprefix(_BUILTIN)
        if name == MULTIPLY_ADD:
            flags.append(knobs.NO_FUSING)
            continue
        if not name.isidentifier() or (name != operation and not unit.is_cxx):
            return None
        flags.append(_NO_BUILTIN + name)
        if name != operation:  # as <cmath> spells it, which gcc's option does not cover
            flags.append(f"-D{operation}={_in_cxx(name)}")
    return list(dict.fromkeys(flags))


def _in_cxx(name: str) -> str:
    """Return a C++ expression that names the C library's function and none of its overloads."""
    if name[-1] in "fl" and name != "erf":
        return f"::{name}"
    parameters = "double,double" if name in _WITH_TWO_ARGUMENTS else "double"
    return f"(*static_cast<double(*)({parameters})>(::{name}))"


def may_merge_calls(unit: Unit, operations: Collection[str]) -> bool:
    """Whether gcc may merge calls to ``sin`` and ``cos`` into one call to ``sincos``.

    It does so unless it is forbidden to treat them as built-in functions.
    """
    names = {each.removeprefix(_BUILTIN) for each in operations}
    return unit.compiler.family == GCC and any(map(names.issuperset, _MERGED.values()))


def may_split_calls() -> bool:
    """Whether this C library's ``sincos`` gives exactly the results of ``sin`` and ``cos``."""
    version = os.confstr("CS_GNU_LIBC_VERSION") if "CS_GNU_LIBC_VERSION" in os.confstr_names else ""
    numbers = (version or "").partition(" ")[2].split(".")[:2]
    return [int(each) for each in numbers if each.isdigit()] >= _FIRST_GLIBC_WHOSE_SINCOS_AGREES


def evaluated_none(stock: bytes, forbidden: bytes, flags: list[str]) -> bool:
    """Whether stock's compile left all the operations that ``flags`` forbid to run time.

    ``stock`` and ``forbidden`` are the objects compiled without and with those flags.
    """
    names = {flag.removeprefix(_NO_BUILTIN) for flag in flags if flag.startswith(_NO_BUILTIN)}
    if names and calls(stock, names) != calls(forbidden, names):
        return False
    if knobs.NO_FUSING not in flags:
        return True
    # A sum that was rounded differently shows in the constants, or in code that multiplies nothing.
    if not _magnitudes(stock) <= _magnitudes(forbidden) or _data(stock) != _data(forbidden):
        return False
    ours, theirs = machine_code.functions(stock), machine_code.functions(forbidden)
    return all(
        _MULTIPLIES in ours[name] or not _has_other_operands(ours[name], theirs[name])
        for name in ours.keys() & theirs.keys()
    )


def with_parts(names: Collection[str]) -> set[str]:
    """Return the names, adding ``sin`` and ``cos`` where gcc merged them into ``sincos``."""
    return {*names, *(part for name in names for part in _MERGED.get(name, ()))}


def calls(content: bytes, names: set[str]) -> list[str]:
    """Return one of these names for each call to it in an object."""
    called = (symbol.name.partition("@")[0] for symbol in machine_code.references(content))
    return sorted(each for name in called for each in _MERGED.get(name, [name]) if each in names)


def _magnitudes(content: bytes) -> set[int]:
    """Return the words of the constants without signs, as a sign can move between factors."""
    words = machine_code.pooled_constants(content)
    return {0, *(int.from_bytes(each, "little") & 0x7FFFFFFF for each in words)}


def _data(content: bytes) -> list[bytes]:
    """Return the object's initialised data, because clang evaluates initialisers too."""
    return [each.read(content) for each in elf.sections(content) if each.name == ".data"]


def _has_other_operands(first: bytes, second: bytes) -> bool:
    """Whether two functions differ in anything but relative addresses.

    Those are ignored, as the distance to another function changes with the code in between.
    """
    if first == second or len(first) != len(second):
        return first != second
    import re

    distances = {
        at for found in re.finditer(_BEFORE_A_DISTANCE, first) for at in range(*found.span(1))
    }
    return any(first[at] != second[at] and at not in distances for at in range(len(first)))
