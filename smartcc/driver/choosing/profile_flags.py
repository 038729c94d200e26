"""The flags that gcc needs with a profile, where they depend on the unit."""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools
from smartcc.toolchain import knobs
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

# On x86, gcc expands memcpy to ``rep movsq`` for the sizes that it saw. The C library is faster.
_STRING_CALLS = "-mstringop-strategy=libcall"
_DECIDING_STRING_CALLS = (
    *("-mstringop-strategy", "-mmemcpy-strategy", "-mmemset-strategy"),
    *("-minline-all-stringops", "-minline-stringops", "-ffreestanding", "-fno-hosted"),
)


def flags(unit: Unit, tools: Tools, is_busy: bool = True) -> list[str]:
    """Return the flags that gcc needs when it compiles this unit with a profile.

    Any profile makes gcc unroll and peel loops, which pays only if the counts are high enough to
    guide it. ``is_busy`` says whether they are.
    """
    if unit.compiler.family != GCC:
        return []
    found = _string_calls(unit, tools) + ([] if is_busy else ["-fno-unroll-loops"])
    if unit.command.level not in ("3", "fast"):
        found += [*knobs.AS_BELOW_LEVEL_3, *([] if is_busy else ["-fno-peel-loops"])]
    return found


def _string_calls(unit: Unit, tools: Tools) -> list[str]:
    if any(word.startswith(_DECIDING_STRING_CALLS) for word in unit.command.words):
        return []

    def is_accepted() -> bool:
        probe = [unit.compiler.path, _STRING_CALLS, "-E", "-x", "c", os.devnull]
        return not tools.scratch.run(probe).status

    key = ("takes", unit.compiler.identity, _STRING_CALLS)
    return [_STRING_CALLS] if tools.memo.recall(key, is_accepted) else []
