"""Keeping ``memcpy`` and ``memset`` as calls, where a profile would make gcc expand them.

On x86 it uses ``rep movsq`` for the sizes that it saw, which is slower than the C library.
"""

from __future__ import annotations

import os

from smartcc.commands.tools import Tools
from smartcc.toolchain.compiler import GCC
from smartcc.toolchain.unit import Unit

_FLAG = "-mstringop-strategy=libcall"
_DECIDING = (
    *("-mstringop-strategy", "-mmemcpy-strategy", "-mmemset-strategy"),
    *("-minline-all-stringops", "-minline-stringops", "-ffreestanding", "-fno-hosted"),
)


def flags(unit: Unit, tools: Tools) -> list[str]:
    """For a compile with a profile."""
    compiler = unit.compiler
    if compiler.family != GCC or any(word.startswith(_DECIDING) for word in unit.command.words):
        return []

    def is_accepted() -> bool:
        return not tools.scratch.run([compiler.path, _FLAG, "-E", "-x", "c", os.devnull]).status

    return [_FLAG] * tools.memo.recall(("takes", compiler.identity, _FLAG), is_accepted)
